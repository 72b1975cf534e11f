"""Either end of a connection to PostgreSQL goes silent, and the other end carries on."""

import asyncio
import contextlib
import itertools
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from incident_log.app.domain.errors import OutcomeUnknown, Unavailable
from incident_log.app.store.engine import postgres, postgres_lock
from incident_log.app.store.store import Store
from incident_log.app.store.tables import leases
from tests.faults.silent_proxy import SilentProxy
from tests.support.databases import postgres_only
from tests.support.history import OPERATOR
from tests.support.processes import COMMAND, wait_until

pytestmark = postgres_only

LOCK_HOLDER_STATE = """
    SELECT state FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database() AND wait_event_type = 'Client'
"""


@pytest.fixture
def proxy(database_url):
    with contextlib.closing(SilentProxy(database_url)) as made:
        yield made


@pytest.fixture
def store(settings):
    with contextlib.closing(Store(settings)) as made:
        yield made


@pytest.fixture
def behind_proxy(settings, proxy):
    with contextlib.closing(Store(settings.model_copy(update={"database_url": proxy.url}))) as made:
        yield made


@pytest.fixture
def lock_holder_state(database_url):
    """The state of the session that holds the lock while it waits for its client, if there is one."""
    with psycopg.connect(database_url, autocommit=True) as observer:
        yield lambda: (observer.execute(LOCK_HOLDER_STATE).fetchone() or [None])[0]


@pytest.fixture
def impatient_waiters(monkeypatch):
    """This process ends a silent holder at once, so that a test can try many moments."""
    monkeypatch.setattr(postgres_lock, "SILENT_SECONDS", 0.05)
    monkeypatch.setattr(postgres_lock, "LOOK_EVERY_SECONDS", 0.05)


def write(name):
    """Every kind of exchange: a query, a statement with parameters, and one for many rows."""

    def work(tx):
        tx.add("incident")
        tx.insert(leases, [{"name": f"{name} {row}", "holder": name, "until": tx.now} for row in range(2)])

    return work


def written(tx):
    return set(tx.db.execute(leases.select().with_only_columns(leases.c.holder)).scalars())


@pytest.mark.usefixtures("impatient_waiters")
async def test_others_write_whichever_message_a_writer_goes_silent_at(store, behind_proxy, proxy, lock_holder_state):
    await behind_proxy.write(OPERATOR, write("connecting"))
    proxy.go_silent_at(None)
    await behind_proxy.write(OPERATOR, write("counting"))
    messages, states = len(proxy.messages), set()
    for number in range(messages):
        proxy.go_silent_at(None)
        await behind_proxy.write(OPERATOR, write(f"before {number}"))
        proxy.go_silent_at(number)
        silent = asyncio.ensure_future(behind_proxy.write(OPERATOR, write(f"silent {number}")))
        assert await asyncio.to_thread(proxy.went_silent.wait, 60)
        states.add(lock_holder_state())

        await store.write(OPERATOR, write(f"other {number}"))

        proxy.cut_connections()
        [outcome] = await asyncio.gather(silent, return_exceptions=True)
        assert outcome is None or isinstance(outcome, Unavailable)
        if not isinstance(outcome, OutcomeUnknown):
            assert (f"silent {number}" in await store.read(OPERATOR, written)) == (outcome is None)
    assert states >= {"active", "idle in transaction"}


@pytest.mark.usefixtures("impatient_waiters")
@pytest.mark.parametrize("unfinished", ["SELECT repeat('x', 50000000)", "COPY process_leases FROM STDIN"])
async def test_others_write_when_a_holder_neither_reads_nor_sends(store, database_url, lock_holder_state, unfinished):
    with contextlib.closing(psycopg.connect(database_url)) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(hashtext('incident-log'))")
        holder.pgconn.send_query(unfinished.encode())
        wait_until(lambda: lock_holder_state() == "active", "the server to wait for its client")
        assert await store.write(OPERATOR, written) == set()


@pytest.mark.usefixtures("impatient_waiters")
async def test_a_holder_that_is_busy_in_the_database_keeps_the_lock(store, behind_proxy, monkeypatch):
    monkeypatch.setattr(postgres_lock, "SILENT_SECONDS", 1)
    began = threading.Event()
    await store.write(OPERATOR, written)

    def long_statement(tx):
        write("long")(tx)
        began.set()
        tx.db.exec_driver_sql("SELECT pg_sleep(1.5)")
        monkeypatch.setattr(postgres_lock, "SILENT_SECONDS", 15)

    long = asyncio.ensure_future(behind_proxy.write(OPERATOR, long_statement))
    assert await asyncio.to_thread(began.wait, 60)
    assert await store.write(OPERATOR, written) == {"long"}
    await long


@pytest.mark.usefixtures("impatient_waiters")
def test_a_replica_that_is_frozen_at_random_moments_stops_nobody(installation, store, lock_holder_state):
    replica, token, chance = installation.serve_process(), installation.token(), random.Random(1)
    done, acknowledged = threading.Event(), set()

    def keep_opening():
        for title in map("Case {}".format, itertools.count()):
            if isinstance(replica.call(token, "open_incident", title=title), dict):
                acknowledged.add(title)
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        opening, frozen_as_holder = pool.submit(keep_opening), 0
        try:
            for number in range(500):
                time.sleep(chance.uniform(0, 0.05))
                replica.process.send_signal(signal.SIGSTOP)
                frozen_as_holder += lock_holder_state() is not None
                asyncio.run(store.write(OPERATOR, write(str(number))))
                replica.process.send_signal(signal.SIGCONT)
                if frozen_as_holder >= 10 and acknowledged:
                    break
        finally:
            done.set()
            replica.process.send_signal(signal.SIGCONT)
        opening.result()
    assert frozen_as_holder >= 10
    with store.reading(OPERATOR) as tx:
        assert set(tx.db.exec_driver_sql("SELECT title FROM incidents").scalars()) >= acknowledged


def test_writes_go_on_within_20_seconds_of_suspending_an_import(installation, tmp_path, lock_holder_state):
    (file := tmp_path / "history.csv").write_text(
        "title,start\n" + "".join(f"Case {number},2024-01-01\n" for number in range(20_000))
    )
    server, token = installation.serve(), installation.token()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([COMMAND, "import", file], env=installation.environment(), **quiet) as importing:

        def freeze_within_a_statement():
            """Here none of PostgreSQL's own timeouts runs."""
            importing.send_signal(signal.SIGCONT)
            # Polled without a pause, since the server waits within a statement only for moments.
            wait_until(lambda: any(lock_holder_state() == "active" for _ in range(2_000)), "the import to write")
            importing.send_signal(signal.SIGSTOP)
            time.sleep(0.5)  # The server works off what it was sent.
            return lock_holder_state() == "active"

        try:
            wait_until(freeze_within_a_statement, "the import to freeze")
            frozen_at = time.monotonic()
            wait_until(lambda: isinstance(server.call(token, "open_incident", title="Live"), dict), "a write")
            assert time.monotonic() - frozen_at < 20
            assert len(server.events("silent_writer_ended")) == 1
        finally:
            importing.kill()


async def test_silent_connections_in_the_pools_are_replaced(behind_proxy, proxy):
    together = threading.Barrier(behind_proxy.backend.reader_threads)
    reads = [behind_proxy.read(OPERATOR, lambda tx: together.wait(60)) for _ in range(together.parties)]
    await asyncio.gather(*reads, behind_proxy.write(OPERATOR, write("before")))
    proxy.silence_open_connections()

    # One deadline passes for each pool, not for each connection, and that is less than a caller's.
    await asyncio.gather(behind_proxy.read(OPERATOR, written), behind_proxy.write(OPERATOR, write("after")))
    assert await behind_proxy.read(OPERATOR, written) == {"before", "after"}


@pytest.mark.parametrize("kind", ["read", "write"])
async def test_a_connection_that_goes_silent_in_use_is_dropped(behind_proxy, proxy, monkeypatch, kind):
    monkeypatch.setattr(postgres_lock, "SILENT_SECONDS", 0.05)
    backend, run, used = behind_proxy.backend, getattr(behind_proxy, kind), []
    await run(OPERATOR, written)

    def going_silent(tx):
        used.append(tx.db.connection.driver_connection)
        tx.count("incident")  # So that the write goes silent amid the messages of many rows.
        proxy.silence_open_connections()
        (write("lost") if kind == "write" else written)(tx)

    with monkeypatch.context() as patch:
        patch.setattr(backend, f"{kind}_timeout", 1)
        patch.setattr(postgres, "_ANSWER_MARGIN_SECONDS", 0.1)
        with pytest.raises(Unavailable):
            await run(OPERATOR, going_silent)
    assert await run(OPERATOR, written) == set()
    await asyncio.to_thread(wait_until, lambda: used[0].closed, "the connection to be dropped")
