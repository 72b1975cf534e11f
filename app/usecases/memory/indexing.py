"""Keeping the vectors in step with the text: in a server's background, before a search, and by `index`."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.memory.embeddings import Embedding, ToEmbed
from incident_log.app.embedding.embedder import MOST_UNSAVED, Embedder
from incident_log.app.store.queries.erasure import retired
from incident_log.app.store.queries.memory import vector_queue, vectors
from incident_log.app.store.queries.memory.vector_queue import Waiting
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.imports.bulk import Progress
from incident_log.app.usecases.log import INDEXER, Log
from incident_log.app.usecases.use_case import reads, reads_slowly, writes
from incident_log.logs import log_event

if TYPE_CHECKING:  # They import numpy.
    from incident_log.app.embedding.sign_index import Neighbours, SignIndex

POLL_SECONDS = 1.0
_SECONDS_BETWEEN_MODEL_CHECKS = 600
_STOPPING_SECONDS = 2
_BATCH = 16
# A search embeds what is waiting, up to this many incidents. Of a longer backlog, it takes only the latest changes.
_MOST_BEFORE_A_SEARCH, _MOST_OF_A_BACKLOG = 50, 8
_SIGNS_AT_ONCE = 5_000

_add_outdated = writes(vector_queue.add_outdated)
count_waiting = reads_slowly(vector_queue.size)
_has_outdated = reads(vector_queue.has_outdated)
_read_jobs = reads(vectors.jobs)
_read_purged = reads(retired.numbers)
_read_signs = reads(vectors.signs_after)
_read_unclaimed = reads(vector_queue.unclaimed)


@dataclass(frozen=True, slots=True)
class Meaning:
    """What one viewer needs to compare by meaning."""

    embedder: Embedder
    # Vectors of incidents that the viewer sees, which are newer than the stored ones.
    unsaved: dict[int, Embedding]
    unsaved_index: "SignIndex"
    # How far the stored vectors reached at that moment.
    serial: int

    def neighbours(self, vector: bytes) -> "Neighbours":
        return self.embedder.index.neighbours(vector, self.unsaved_index)

    def vectors_of(self, tx: Transaction, numbers: Collection[int]) -> dict[int, bytes]:
        """Each incident's vectors, end to end."""
        new = {number: self.unsaved[number].packed for number in numbers if number in self.unsaved}
        return new | vectors.of_incidents(tx, self.embedder.model.id, [each for each in numbers if each not in new])

    def passages_of(self, tx: Transaction, number: int) -> dict[str, bytes]:
        """One incident's vectors, by passage key."""
        new = self.unsaved.get(number)
        return new.vectors if new else vectors.by_passage(tx, self.embedder.model.id, number)


async def catch_up(log: Log, viewer: Viewer, skip: int | None = None) -> Meaning | None:
    """Embed what was just written, but for the incident `skip` and those still `arriving`. None without a model.

    It stores nothing, so it never waits for the writer.
    """
    if not (embedder := await log.model.load()):
        return None

    async def work() -> Meaning:
        skipped = {skip, *embedder.arriving}
        ready, jobs, serial = await _read_backlog(log, viewer, embedder.model.id, embedder.unsaved(), skipped)
        ready += await embedder.embed(jobs)
        return Meaning(embedder, {each.incident: each for each in ready}, embedder.index_of(ready), serial)

    return await embedder.shared.run((viewer.sees_all, frozenset(viewer.members), skip), work)


@reads
def _read_backlog(
    tx: Transaction, model: str, unsaved: Mapping[int, Embedding], skipped: Collection[int | None]
) -> tuple[list[Embedding], list[ToEmbed], int]:
    ready, missing = [], []
    for each in vector_queue.visible(tx, model, MOST_UNSAVED):
        if (embedding := unsaved.get(each.incident)) and embedding.stamp == each.stamp:
            ready.append(embedding)
        elif each.incident not in skipped:
            missing.append(each)
    if len(missing) > _MOST_BEFORE_A_SEARCH:
        missing = [each for each in missing[:_MOST_OF_A_BACKLOG] if each.priority]
    return ready, vectors.jobs(tx, model, missing), tx.count("vector")


async def refresh_index(log: Log, embedder: Embedder) -> None:
    """Bring the index in memory up to date with the vectors that any process has stored."""
    while True:
        after = embedder.serial
        signs, up_to = await _read_signs(log, INDEXER, embedder.model.id, after, _SIGNS_AT_ONCE)
        if up_to > after:
            await embedder.update_index(signs, after=after, up_to=up_to)
        elif up_to < after:  # The database was put back to an earlier state. The next call starts afresh.
            log.model.reset()
        if len(signs) < _SIGNS_AT_ONCE:
            return


async def index_all(log: Log, embedder: Embedder, progress: Progress) -> int:
    """Embed until nothing is left. Gives how many incidents were waiting."""
    model = embedder.model.id
    total, done = await count_waiting(log, INDEXER, model), 0
    while left := await count_waiting(log, INDEXER, model):
        done = max(done, total - left)
        await _queue_outdated(log, embedder)
        async for count in _embed_queue(log, embedder):
            done += count
            progress(min(done, total), total)
        await asyncio.sleep(0.1)  # Another process may have claimed the rest.
    return total


@contextlib.asynccontextmanager
async def in_background(log: Log) -> AsyncIterator[None]:
    """For the life of a server: fetch and load the model, and embed what any process writes."""
    stop = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(_keep_up(log, stop))
    try:
        yield
    finally:
        # Asked first: a cancelled query would go on in its thread while the database is being closed.
        stop.set_result(None)
        await asyncio.wait([task], timeout=_STOPPING_SECONDS)
        task.cancel()
        await asyncio.wait([task])


async def _keep_up(log: Log, stop: asyncio.Future[None]) -> None:
    next_model_check, purged, failure = 0.0, set[int](), None
    while log.model.name:
        await asyncio.wait([stop], timeout=POLL_SECONDS)  # First, so that start-up does not wait for the model.
        if stop.done():
            return
        try:
            if not (embedder := await log.model.load()):
                log.model.start_download()
                continue
            if not log.settings.read_only:
                if time.monotonic() >= next_model_check:
                    await _queue_outdated(log, embedder)
                    next_model_check = time.monotonic() + _SECONDS_BETWEEN_MODEL_CHECKS
                async for _ in _embed_queue(log, embedder):
                    if stop.done():
                        return
            await refresh_index(log, embedder)
            if gone := (await _read_purged(log, INDEXER)) - purged:
                await embedder.remove_from_index(gone)
                purged |= gone
            failure = None
        except Exception as error:  # Such as a database that is down. The queue keeps the work for the next turn.
            if type(error) is not failure:
                log_event(logging.WARNING, "indexing_failed", cause=type(error).__name__)
            failure = type(error)


async def _embed_queue(log: Log, embedder: Embedder) -> AsyncIterator[int]:
    """Store what searches embedded, then embed and store what no other process has claimed. Yields batches' sizes."""
    model, made = embedder.model.id, list(embedder.unsaved().values())
    if not made and not await _read_unclaimed(log, INDEXER, 1):
        return
    while True:
        claimed = await _save_and_claim(log, INDEXER, model, made)
        embedder.forget_unsaved(made)
        yield len(made)
        if not claimed:
            return
        for job in await _read_jobs(log, INDEXER, model, claimed):  # One by one, so that a search waits for only one.
            await embedder.embed([job])
        made = list(embedder.unsaved().values())


@writes
def _save_and_claim(tx: Transaction, model: str, made: Sequence[Embedding]) -> list[Waiting]:
    vectors.save(tx, model, made)
    return vector_queue.claim(tx, _BATCH)


async def _queue_outdated(log: Log, embedder: Embedder) -> None:
    if await _has_outdated(log, INDEXER, embedder.model.id):
        await _add_outdated(log, INDEXER, embedder.model.id)
