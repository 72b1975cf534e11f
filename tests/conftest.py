import logging
import os
from datetime import datetime, timedelta

import pytest
from fastmcp import Client

import incident_log
from tests.support.calls import Tools
from tests.support.commands import Commands
from tests.support.peers import Issuer, Peer
from tests.support.postgres import Postgres
from tests.support.processes import Installation
from tests.support.redis import Redis


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's settings or data folder."""
    for name in [name for name in os.environ if name.startswith("INCIDENTS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("INCIDENTS_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.close()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """Runs a test on each database. None is the default: SQLite in the data folder."""
    if request.param == "sqlite":
        yield None
        return
    cluster = request.getfixturevalue("postgres")
    url = cluster.create_database()
    yield url
    cluster.drop_database(url)


@pytest.fixture
def settings(tmp_path, database_url):
    return incident_log.Settings(
        data_dir=tmp_path / "data", database_url=database_url, actor="tester", rate_limit="1000000/minute"
    )


@pytest.fixture
async def tools(settings):
    """An in-process client, on each database."""
    async with Client(incident_log.create_server(settings)) as client:
        yield Tools(client)


@pytest.fixture
def installation(tmp_path, database_url):
    """Real processes on each database: the same log that `settings` and `tools` see."""
    made = Installation(tmp_path, database_url=database_url, rate_limit="1000000/minute")
    yield made
    made.close()


@pytest.fixture
def local(tmp_path):
    """Real processes with default settings, for what does not depend on the database."""
    made = Installation(tmp_path)
    yield made
    made.close()


@pytest.fixture
def clock(monkeypatch):
    """`clock(minutes=11)` moves this process's time on."""
    ahead = timedelta()

    class Later(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + ahead

        @classmethod
        def fromisoformat(cls, text):
            return datetime.fromisoformat(text)

    def advance(**span):
        nonlocal ahead
        ahead += timedelta(**span)

    monkeypatch.setattr("incident_log.app.domain.times.datetime", Later)
    return advance


@pytest.fixture
def issuer():
    with Issuer() as made:
        yield made


@pytest.fixture
def receiver():
    with Peer() as made:
        yield made


@pytest.fixture
def cli(monkeypatch, capsys, caplog, database_url):
    """The command line in this process, on each database."""
    for name in ("fastmcp", "mcp", "incident_log"):
        caplog.set_level(logging.getLogger(name).level, name)  # So that the levels it sets are undone.
    if database_url:
        monkeypatch.setenv("INCIDENTS_DATABASE_URL", database_url)
    monkeypatch.setenv("INCIDENTS_ACTOR", "tester")
    return Commands(monkeypatch, capsys)


@pytest.fixture
def redis(tmp_path):
    made = Redis(tmp_path)
    yield made
    made.stop()
