"""SQLite: one file, in WAL mode, with every commit synced to disk."""

import functools
import glob
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, Table, create_engine, event
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import OperationalError
from sqlalchemy.pool import ConnectionPoolEntry

from incident_log.app.domain.errors import IncidentLogError, SetupError, Unavailable
from incident_log.app.store.engine.backend import DISK_FULL, TOO_SLOW
from incident_log.app.store.engine.text_index import SqliteIndex

_TIMEOUT_SECONDS = 60
# Larger files take too long to check at every start. `doctor` checks any size.
_LARGEST_CHECKED_AT_START = 8 * 2**20
_DAMAGED = "The database file is damaged, or is no SQLite database. Restore it from a backup."
# Made once for each table, since SQLAlchemy finds the SQL of a statement that it has seen before more quickly.
_plain_insert = functools.cache(Table.insert)


class _ExclusiveConnection(sqlite3.Connection):
    """Holds the whole file, and so needs no shared-memory file beside it."""


class Sqlite:
    is_shared = False
    reader_threads = 1  # A second one costs more in contention for the interpreter than it gains.
    read_timeout: float = 30
    write_timeout: float = _TIMEOUT_SECONDS
    text_index = SqliteIndex()

    def __init__(self, path: Path, read_only: bool) -> None:
        self.path = path
        self.location = str(path)
        self.readers = _engine(self._connect_to_read, "query_only = ON")
        event.listen(self.readers, "checkin", _close_if_exclusive)
        # SQLite's own waits grow to 100 ms, in which a busy process takes the lock again and again.
        # So writers wait briefly, and `begin_write` repeats.
        self.writers = _engine(
            self.connect,
            f"query_only = {int(read_only)}",
            "synchronous = FULL",
            "foreign_keys = ON",
            "busy_timeout = 8",
            "temp_store = MEMORY",  # Or each savepoint's journal is a new temporary file.
        )

    def connect(self, factory: type[sqlite3.Connection] = sqlite3.Connection) -> sqlite3.Connection:
        """A connection outside the pools. It never creates the file."""
        uri = f"{self.path.as_uri()}?mode=rw"
        return sqlite3.connect(
            uri, timeout=_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False, factory=factory, uri=True
        )

    def _connect_to_read(self) -> sqlite3.Connection:
        """A connection that can read even on a full disk, where SQLite cannot make its shared-memory file."""
        connection = self.connect()
        try:
            connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            connection.close()
            if error.sqlite_errorcode not in (sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMOPEN):
                raise
            connection = self.connect(_ExclusiveConnection)
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    def exists(self) -> bool:
        return self.path.exists()

    def table_names(self, db: Connection) -> set[str]:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
        names: set[str] = set(db.exec_driver_sql(query).scalars())
        if self.path.stat().st_size <= _LARGEST_CHECKED_AT_START:
            self.check_pages(db)
        return names

    def check_pages(self, db: Connection) -> None:
        if db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
            raise SetupError(_DAMAGED)

    def begin_read(self, db: Connection, timeout: float | None = None) -> None:
        db.exec_driver_sql("BEGIN")

    def interrupt(self, driver_connection: Any) -> None:
        driver_connection.interrupt()

    def may_have_committed(self, error: Exception) -> bool:
        # The commit is in the write-ahead log by then, and a recovery may find it there.
        after_writing = (sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_SHMSIZE, sqlite3.SQLITE_IOERR_SHMMAP)
        return _extended_code(error) in after_writing

    def begin_write(self, db: Connection, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or self.write_timeout)
        while True:
            try:
                db.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise

    def lock_holder(self, seconds: float) -> str | None:
        with self.writers.connect() as db:
            try:
                self.begin_write(db, seconds)
            except OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
                return _writing_process(self.path) or "another process"
        return None

    def _upgrade_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(f"{self.path}.lock", mode=0o600)

    @contextmanager
    def migrating(self, older: str | None) -> Iterator[Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Switching to WAL does not wait for SQLite's own lock, so that takes one of ours.
        with self._upgrade_lock():
            if not self.exists():
                self.path.touch(mode=0o600)
            self.use_wal()
            with self.writers.connect() as db:
                self.begin_write(db)
                if older and db.exec_driver_sql("SELECT * FROM incident_log_version").scalar() == older:
                    self.copy_to(self.path.with_name(f"{self.path.name}.before-upgrade-from-{older}"))
                yield db
                db.commit()

    def use_wal(self) -> None:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        with closing(self.connect()) as connection:
            while True:
                try:
                    connection.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:  # Another process is looking at the new file.
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)

    def copies(self) -> list[Path]:
        prefix = f"{self.path.name}.before-upgrade-"
        return sorted(path for path in self.path.parent.iterdir() if path.name.startswith(prefix))

    def remove_partial_copies(self) -> None:
        # Earlier releases hid theirs behind a dot. SQLite's journal may lie beside either.
        name = f"{glob.escape(self.path.name)}.before-upgrade-*.partial*"
        for partial in (*self.path.parent.glob(name), *self.path.parent.glob(f".{name}")):
            with self._upgrade_lock():  # A copy that is still being made has its final name by then.
                partial.unlink(missing_ok=True)

    def copy_to(self, target: Path) -> None:
        """A consistent copy, while others write. It appears whole or not at all."""
        partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
        partial.touch(mode=0o600)
        try:
            with closing(self._connect_to_read()) as source, closing(sqlite3.connect(partial)) as copy:
                source.backup(copy)
            partial.replace(target)
        except sqlite3.Error as error:
            if _code(error) != sqlite3.SQLITE_FULL:
                raise
            raise Unavailable(f"The disk of {target} is too full for a copy of the database.") from None
        finally:
            partial.unlink(missing_ok=True)

    def scrub(self) -> None:
        # Deleted text stays in the text index until it is merged, in free pages, and in the write-ahead log.
        with closing(self.connect()) as connection:
            try:
                connection.execute("INSERT INTO text_index (text_index) VALUES ('optimize')")
                connection.execute("VACUUM")
            except sqlite3.Error:
                with suppress(sqlite3.Error):  # Gives back the space that the failed attempt took.
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                raise
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable("A long read, such as an export, is still using the old pages.")
                time.sleep(0.05)

    def after_bulk_load(self) -> None:
        """Nothing: our queries are written for SQLite's planner as it is without statistics."""

    def insert(self, table: Table) -> Any:
        return insert(table)

    def insert_rows(self, db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        db.execute(_plain_insert(table), rows)

    def explain(self, error: Exception) -> IncidentLogError | None:
        match _code(error):
            case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
                return SetupError(_DAMAGED)
            case sqlite3.SQLITE_FULL:
                return Unavailable(DISK_FULL)
            case sqlite3.SQLITE_INTERRUPT:
                return Unavailable(TOO_SLOW)
            case sqlite3.SQLITE_IOERR:
                return Unavailable("The database's disk failed or is full. Try again when that is mended.")
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return Unavailable("The database is busy. Try again.")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return Unavailable("The database file cannot be opened or written. Check its permissions.")
        return None


def _engine(connect: Callable[[], sqlite3.Connection], *pragmas: str) -> Engine:
    def connect_and_configure() -> sqlite3.Connection:
        connection = connect()
        try:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()  # Left open on a full disk, it would lock the readers out.
            raise
        return connection

    return create_engine("sqlite://", creator=connect_and_configure, poolclass=QueuePool, hide_parameters=True)


def _close_if_exclusive(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    if isinstance(connection, _ExclusiveConnection):
        entry.close()  # Kept in the pool, it would lock everyone else out.


def _writing_process(database: Path) -> str | None:
    """Only Linux lists locks. SQLite's writer holds byte 120 of the shared-memory file."""
    with suppress(OSError):
        inode = Path(f"{database.resolve()}-shm").stat().st_ino
        if held := re.search(rf"WRITE (\d+) \w+:\w+:{inode} 120 ", Path("/proc/locks").read_text("ascii")):
            name = Path("/proc", held[1], "comm").read_text("utf-8", "replace").strip()
            return f"process {held[1]}, {name!r}"
    return None


def _extended_code(error: Exception) -> int:
    return int(getattr(getattr(error, "orig", error), "sqlite_errorcode", 0))


def _code(error: Exception) -> int:
    """SQLite's primary result code."""
    return _extended_code(error) & 0xFF
