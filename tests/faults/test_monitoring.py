"""What the probes and `/metrics` say, and the tables of docs/monitoring.md."""

import contextlib
import re
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from incident_log.app.store.store import Store
from incident_log.app.web import metrics
from tests.support.history import OPERATOR
from tests.support.outside import ROOT
from tests.support.ports import free_port
from tests.support.processes import COMMAND, Server, wait_until

PAGE = (ROOT / "docs/monitoring.md").read_text("utf-8")


def is_stalled(server, token):
    return re.search(r"^incident_log_writes_stalled (\d)", server.get("/metrics", token).text, re.MULTILINE)[1] == "1"


@contextlib.contextmanager
def lock_held(settings):
    with contextlib.closing(Store(settings)) as store, store.writing(OPERATOR):
        yield


def test_the_documented_metrics_are_those_that_are_served(local):
    server = local.serve()
    assert [server.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
    served = re.findall(r"^# TYPE (\w+)", server.get("/metrics", local.token()).text, re.MULTILINE)
    assert {name for name in served if not name.endswith("_created")} == set(re.findall(r"`(incident_log_\w+)`", PAGE))


def test_the_documented_deadlines_are_the_real_ones(settings):
    backend = Store(settings).backend
    rows = re.findall(r"\| a (?:read|write) \| (\d+) seconds \| (\d+) seconds \|", PAGE)
    assert [int(row[backend.is_shared]) for row in rows] == [backend.read_timeout, backend.write_timeout]


def test_metrics_say_when_writes_are_tried_and_none_gets_through(installation, settings, monkeypatch):
    server, token = installation.serve(), installation.token()
    server.call(token, "open_incident", title="Before")
    monkeypatch.setattr(metrics, "STALLED_AFTER_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool, lock_held(settings):
        assert not is_stalled(server, token)
        pool.submit(server.call, token, "open_incident", title="During")
        wait_until(lambda: is_stalled(server, token), "the gauge to rise")
        assert server.get("/readyz").status_code == 200
        with monkeypatch.context() as patch:
            patch.setattr(metrics, "STALLED_AFTER_SECONDS", 30)
            assert not is_stalled(server, token)
    server.call(token, "open_incident", title="After")
    assert not is_stalled(server, token)


@pytest.mark.slow
def test_workers_that_are_slow_to_start_are_left_to_finish(local):
    port = free_port()
    server = Server([COMMAND, "serve", "--port", port, "--workers", 2], port, local.environment(), local.folder / "log")

    def workers():
        found = [
            child for child in psutil.Process(server.process.pid).children() if "spawn_main" in str(child.cmdline())
        ]
        return len(found) == 2 and found

    try:
        started = wait_until(workers, "both workers")
        for worker in started:
            worker.suspend()
        time.sleep(7)  # Longer than Uvicorn waits by default.
        for worker in started:
            worker.resume()
        wait_until(server.answers, "the server")
        assert workers() == started
    finally:
        server.kill()
