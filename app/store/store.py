"""The way into the database. A use case is a function of one transaction."""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from incident_log.app.domain.access.viewer import ANONYMOUS, Viewer, operator
from incident_log.app.domain.errors import IncidentLogError, OutcomeUnknown, Refusal, SetupError, Unavailable
from incident_log.app.domain.incidents.models import Actor
from incident_log.app.settings import Settings
from incident_log.app.store.engine import batching, migrate
from incident_log.app.store.engine.backend import TOO_SLOW
from incident_log.app.store.engine.choice import choose_backend
from incident_log.app.store.engine.jobs import Job, JobQueue
from incident_log.app.store.queries.incidents import incidents
from incident_log.app.store.queries.search import rebuild
from incident_log.app.store.transaction import Transaction

T = TypeVar("T")
READ_ONLY_MESSAGE = "This log is read-only (INCIDENTS_READ_ONLY), so nothing was changed."
_NO_ANSWER = "The database is busy or not answering. Try again in a few seconds."
_NOT_SAVED = "The database is busy or not answering. Nothing was saved. Try again in a few seconds."
_UNKNOWN = "The database did not confirm the write. It may or may not be saved. Try again as a repeat does no harm."
# How long a caller waits past its deadline for a commit that has already begun.
_COMMIT_GRACE_SECONDS = 2
# How long closing waits for a database server, which may hang.
_CLOSING_SECONDS = 2


class Store:
    """Touches nothing until it is opened or used, and can be used again after `close`."""

    def __init__(self, settings: Settings) -> None:
        self.backend = choose_backend(settings.database_url, settings.data_dir, settings.read_only)
        self._read_only = settings.read_only
        self._settings = settings
        self._is_open = False
        self._opening = threading.Lock()
        # Is told the time of the first write that is tried, and then 0 once one has got through.
        self.on_writes_waiting: Callable[[float], None] = lambda since: None
        self._writes_waiting_since = 0.0
        self._make_queues()

    def _make_queues(self) -> None:
        threads = self.backend.reader_threads
        read = functools.partial(batching.read_batch, reading=functools.partial(self.reading, ANONYMOUS))
        write = functools.partial(batching.commit_batch, writing=functools.partial(self.writing, ANONYMOUS))
        most = batching.LARGEST_BATCH if threads == 1 else 1
        self._queues = {
            "read": JobQueue("read", functools.partial(read, most=most), threads),
            "slow-read": JobQueue("slow-read", functools.partial(read, most=1)),
            "write": JobQueue("write", write),
        }

    def open(self, *, create: bool = True, upgrade: bool = True, upgrade_shared: bool = False) -> None:
        """Check the database, and set it up or upgrade it as far as the caller may."""
        with self._opening:
            if self._is_open:
                return
            found = self.revision()
            if upgrade and not self._read_only:
                with self._naming_the_database():
                    self.backend.remove_partial_copies()
            if found != migrate.revisions()[-1]:
                self._require_permission(found, create, upgrade, upgrade_shared)
                with self._naming_the_database():
                    migrate.upgrade(self.backend, found, finish=self._finish_upgrade)
            self._is_open = True

    def _finish_upgrade(self, db: Connection) -> None:
        tx = Transaction(db, self.backend, self._settings, operator(Actor("upgrade")))
        rebuild.fill_if_empty(tx)
        incidents.hide_merged_into_private(tx)
        tx.write_counters()

    def revision(self) -> str | None:
        """The format of the database, or None if there is none yet. Changes nothing."""
        with self._naming_the_database():
            return migrate.stored_revision(self.backend)

    def _require_permission(self, found: str | None, create: bool, upgrade: bool, shared: bool) -> None:
        where = self.backend.location
        if found is None and self._read_only:
            raise SetupError(f"There is no log at {where}, and read-only mode does not make one.")
        if found is None and not create:
            raise SetupError(f"There is no log at {where}. Check INCIDENTS_DATA_DIR and INCIDENTS_DATABASE_URL.")
        if found and (self._read_only or not upgrade or (self.backend.is_shared and not shared)):
            how = " without INCIDENTS_READ_ONLY" if self._read_only else ""
            raise SetupError(f"The log at {where} has an older format. Run `incident-log db upgrade`{how}.")

    def close(self) -> None:
        """Release threads and connections. Writes that were accepted still finish."""
        queues = self._queues.values()
        self._make_queues()

        def release() -> None:
            for queue in queues:
                queue.close()
            self.backend.readers.pool.dispose()
            self.backend.writers.pool.dispose()

        # On a thread that can be left behind, and that closes the connections of late jobs when they end.
        releasing = threading.Thread(target=release, name="incident-log-close", daemon=True)
        releasing.start()
        releasing.join(_CLOSING_SECONDS if self.backend.is_shared else None)
        self._is_open = False

    @contextmanager
    def reading(self, viewer: Viewer, timeout: float | None = None) -> Iterator[Transaction]:
        """One snapshot of the log."""
        if not self._is_open:
            self.open()
        with self.explaining(), self.backend.readers.connect() as db:
            self.backend.begin_read(db, timeout)
            migrate.require_current(db)
            yield Transaction(db, self.backend, self._settings, viewer)

    @contextmanager
    def writing(self, viewer: Viewer, timeout: float | None = None) -> Iterator[Transaction]:
        """The only writer's transaction, among all processes. It commits if the block ends well."""
        if self._read_only:
            raise Refusal(READ_ONLY_MESSAGE)
        self._note_waiting(self._writes_waiting_since or time.time())
        if not self._is_open:
            self.open()
        with self.explaining(), self.backend.writers.connect() as db:
            self.backend.begin_write(db, timeout)
            migrate.require_current(db)
            tx = Transaction(db, self.backend, self._settings, viewer)
            yield tx
            try:
                tx.commit()
            except DBAPIError as error:
                if self.backend.may_have_committed(error):
                    raise OutcomeUnknown(_UNKNOWN) from error
                raise
        self._note_waiting(0)

    def _note_waiting(self, since: float) -> None:
        self._writes_waiting_since = since
        self.on_writes_waiting(since)

    async def read(self, viewer: Viewer, work: Callable[[Transaction], T], *, slow: bool = False) -> T:
        """Run `work` on a snapshot. It may be stopped at any statement.

        `slow` work, which grows with the log, has its own thread. Cancelling the call stops the query.
        """
        queue, message = ("slow-read", TOO_SLOW) if slow else ("read", _NO_ANSWER)
        return await self._run(work, viewer, queue, self.backend.read_timeout, message)

    async def write(self, viewer: Viewer, work: Callable[[Transaction], T]) -> T:
        """Run `work` and commit it. It may be undone and run again, so it must change nothing but the database.

        After any error but `OutcomeUnknown`, nothing of it is stored, or ever will be.
        """
        return await self._run(work, viewer, "write", self.backend.write_timeout, _NOT_SAVED)

    async def _run(self, work: Callable[[Transaction], T], viewer: Viewer, queue: str, seconds: float, late: str) -> T:
        loop = asyncio.get_running_loop()
        result: asyncio.Future[T] = loop.create_future()
        job = Job(work, viewer, result, time.monotonic() + seconds)
        # A turn later, so that the calls which arrived with this one catch up and share a batch.
        loop.call_soon(lambda: self._queues[queue].submit(job))
        timer = loop.call_later(seconds, _expire, job, late)
        try:
            return await result
        except asyncio.CancelledError:
            job.abandon()
            raise
        finally:
            timer.cancel()

    async def ping(self) -> None:
        await self.read(ANONYMOUS, lambda tx: tx.count("incident"))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the driver's errors into ours, with the driver's as the cause."""
        try:
            yield
        except IncidentLogError:
            raise
        except Exception as error:
            if explained := self.backend.explain(error):
                raise explained from error
            raise

    @contextmanager
    def _naming_the_database(self) -> Iterator[None]:
        try:
            with self.explaining():
                yield
        except SetupError as error:
            raise SetupError(f"{self.backend.location}: {error} Nothing in it was changed.") from error
        except OSError as error:
            raise SetupError(f"{self.backend.location}: {error.strerror}.") from error


def _expire(job: Job, message: str) -> None:
    if job.abandon():
        job.fail(Unavailable(message))
    else:
        job.future.get_loop().call_later(_COMMIT_GRACE_SECONDS, job.fail, OutcomeUnknown(_UNKNOWN))
