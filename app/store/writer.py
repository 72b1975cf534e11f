"""Group commit: writes that wait together share one sync to disk, and each still stands or fails alone."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from incident_log.app.domain.times import utc_now
from incident_log.app.store.transaction import Transaction

_LARGEST_GROUP = 32


@dataclass(slots=True)
class Job:
    work: Callable[[Transaction], Any]
    future: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


def commit_group(waiting: deque[Job], writing: Callable[[], AbstractContextManager[Transaction]]) -> None:
    """Run the jobs that are waiting. No caller hears back before the commit is on disk."""
    if not waiting:
        return
    group = [waiting.popleft()]
    try:
        with writing() as tx:
            while waiting and len(group) < _LARGEST_GROUP:
                group.append(waiting.popleft())
            # A caller who was told to try again must not find that the first try landed much later.
            wanted = [job for job in group if not job.future.cancelled()]
            if len(wanted) == 1:
                wanted[0].result = wanted[0].work(tx)
            else:
                for job in wanted:
                    _run_apart(job, tx)
    except Exception as error:
        for job in group:
            job.error = error
    for loop in {job.future.get_loop() for job in group}:
        with contextlib.suppress(RuntimeError):  # The loop has closed, and nobody is waiting.
            loop.call_soon_threadsafe(_answer, [job for job in group if job.future.get_loop() is loop])


def _run_apart(job: Job, tx: Transaction) -> None:
    tx.now = utc_now()
    counts = dict(tx.counts)
    tx.db.exec_driver_sql("SAVEPOINT job")  # The commit releases them all.
    try:
        job.result = job.work(tx)
    except Exception as error:
        if tx.backend.explain(error):  # The database failed, not the job: nothing in the group can be trusted.
            raise
        job.error = error
        tx.counts = counts
        tx.db.exec_driver_sql("ROLLBACK TO SAVEPOINT job")


def _answer(jobs: list[Job]) -> None:
    for job in jobs:
        if job.future.done():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.result)
