"""Importing a CSV, while a running server is written to."""

import contextlib
import csv
import itertools
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import corpus
from tests.support.postgres import Postgres
from tests.support.processes import COMMAND, Installation


def _write_table(path: Path, count: int) -> None:
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, ["id", "start", "end", *next(corpus.invented(1))])
        table.writeheader()
        for number, fields in enumerate(itertools.islice(corpus.invented(1), count)):
            start = datetime(2010, 1, 1, tzinfo=UTC) + timedelta(hours=number)
            times = {"start": f"{start:%d/%m/%Y %H:%M}", "end": f"{start + timedelta(minutes=45):%d/%m/%Y %H:%M}"}
            table.writerow({"id": number, **times, **fields})


def _run(database: str, url: str | None, count: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Installation(Path(folder), database_url=url)) as site,
    ):
        _write_table(file := Path(folder, "history.csv"), count)
        server, token, waits = site.serve(), site.token(), []
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([COMMAND, "import", file], env=site.environment(), **quiet) as importing:
            while importing.poll() is None:
                asked = time.perf_counter()
                assert server.call(token, "open_incident", title=f"Live {len(waits)}")["created"]
                waits.append(time.perf_counter() - asked)
                time.sleep(0.25)
        assert importing.returncode == 0
        seconds = time.perf_counter() - started
        print(f"{database:10} {count:7,} rows in {seconds:.0f} s. The slowest live write took {max(waits):.2f} s.")


def measure() -> None:
    with contextlib.closing(Postgres(durable=True)) as postgres:
        for count in (25_000, 100_000):
            _run("SQLite", None, count)
            _run("PostgreSQL", postgres.create_database(), count)
