"""One log's use of the model: loading it when first needed, and running it off the event loop."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache

from incident_log.app.domain.memory.embeddings import Embedding, ToEmbed, passage_key
from incident_log.app.embedding import files
from incident_log.app.embedding.files import ExtraMissing, ModelNotDownloaded, ModelUnavailable
from incident_log.app.embedding.shared_work import SharedWork
from incident_log.logs import log_event

if TYPE_CHECKING:  # They import numpy, which most commands never need.
    from incident_log.app.embedding.model import Model
    from incident_log.app.embedding.sign_index import SignIndex

T = TypeVar("T")
_SECONDS_BETWEEN_LOADS, _SECONDS_BETWEEN_DOWNLOADS = 3, 600
MOST_UNSAVED, _RECENT_PASSAGES = 512, 4_096
# One thread for all logs in the process, so that the model never takes more than one core.
_thread = ThreadPoolExecutor(1, "incident-log-model")


async def _on_model_thread(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_thread, work)


def load_model(name: str) -> "Model":
    """The model from disk. Raises ModelUnavailable."""
    found = files.find(name)
    try:
        from incident_log.app.embedding import model

        return model.load(found)
    except ImportError as error:  # Such as a runtime that was built for another system.
        raise ExtraMissing(f"The extra `semantic` does not work here ({files.first_line(error)}).") from error
    except Exception as error:  # The runtime's errors have no base class of their own.
        advice = "Check INCIDENTS_EMBEDDING_MODEL." if files.is_folder(name) else "Run `incident-log index`."
        problem = f"The model {name} is damaged or is no embedding model ({files.first_line(error)})."
        raise ModelUnavailable(f"{problem} {advice}") from error


class Embedder:
    """A loaded model, with one log's index and the vectors that are not in its database yet."""

    def __init__(self, model: "Model") -> None:
        self.model = model
        self.index = self.index_of(())
        # The index has every change to the stored vectors up to this one.
        self.serial = 0
        # Callers who come together would each read and embed the same new incidents.
        self.shared = SharedWork()
        # New incidents that wait for the model. If each lookup waited for them all, a burst would use only one core.
        self.arriving: set[int] = set()
        self._unsaved: dict[int, Embedding] = {}
        # By passage key. A title is embedded once for its lookup and for the index, and a note once for many lookups.
        self._recent: LRUCache[str, bytes | None] = LRUCache(_RECENT_PASSAGES)
        self._lock = threading.Lock()  # For `_recent`, which the model's thread writes.

    def index_of(self, embeddings: Iterable[Embedding]) -> "SignIndex":
        from incident_log.app.embedding.sign_index import SignIndex

        return SignIndex.of({each.incident: each.signs for each in embeddings}, self.model.dimensions)

    def unsaved(self) -> dict[int, Embedding]:
        return dict(self._unsaved)

    def forget_unsaved(self, embeddings: Iterable[Embedding]) -> None:
        for embedding in embeddings:
            if self._unsaved.get(embedding.incident) is embedding:
                del self._unsaved[embedding.incident]

    async def embed(self, jobs: Sequence[ToEmbed]) -> list[Embedding]:
        new = await self.vectors_of(
            text for job in jobs for text in job.passages.texts if passage_key(text) not in job.known
        )
        return [self._keep(job, new) for job in jobs]

    def _keep(self, job: ToEmbed, new: Mapping[str, bytes]) -> Embedding:
        texts = {passage_key(text): text for text in job.passages.texts}
        made = {key: vector for key, text in texts.items() if (vector := job.known.get(key) or new.get(text))}
        cause = made.get(passage_key(job.passages.cause)) if job.passages.cause else None
        embedding = Embedding(job.incident, job.stamp, made, self.model.signs(b"".join(made.values())), cause)
        self._unsaved.pop(job.incident, None)
        self._unsaved[job.incident] = embedding
        if len(self._unsaved) > MOST_UNSAVED:  # The oldest is still in the queue.
            del self._unsaved[next(iter(self._unsaved))]
        return embedding

    async def vectors_of(self, passages: Iterable[str]) -> dict[str, bytes]:
        """The vectors of those passages that the model can read."""
        keys = {text: passage_key(text) for text in passages if text}
        with self._lock:
            found = {text: self._recent[key] for text, key in keys.items() if key in self._recent}
        if missing := [text for text in keys if text not in found]:
            found |= await _on_model_thread(lambda: {text: self._vector(text) for text in missing})
        return {text: vector for text, vector in found.items() if vector}

    def start_embedding(self, passage: str) -> Future[bytes | None]:
        """For a passage that will be asked for soon. The model then runs beside the caller's other work."""
        return _thread.submit(self._vector, passage)

    async def wait_for(self, started: Future[bytes | None], incident: int) -> None:
        """Wait for a new incident's first passage, and until then let other lookups find it by words alone."""
        self.arriving.add(incident)
        try:
            await asyncio.wrap_future(started)
        finally:
            self.arriving.discard(incident)

    def _vector(self, passage: str) -> bytes | None:
        key = passage_key(passage)
        with self._lock:
            if key in self._recent:
                return self._recent[key]
        vector = self.model.embed(passage)
        with self._lock:
            self._recent[key] = vector
        return vector

    async def update_index(self, signs: Mapping[int, bytes], *, after: int, up_to: int) -> None:
        """Take in the changes between two serial numbers, unless another caller has."""

        def update() -> None:
            if after <= self.serial < up_to:
                self.index, self.serial = self.index.replacing(signs), up_to

        await _on_model_thread(update)

    async def remove_from_index(self, numbers: Iterable[int]) -> None:
        def remove() -> None:
            self.index = self.index.replacing(dict.fromkeys(numbers, b""))

        await _on_model_thread(remove)


class ModelLoader:
    """Gives the embedder once the model is on disk. Until then, it says once in the log why there is none."""

    def __init__(self, setting: str) -> None:
        self.name = None if setting.lower() == "off" else setting
        self.embedder: Embedder | None = None
        self._problem: ModelUnavailable | None = None
        self._next_load = 0.0 if self.name else math.inf
        self._next_download = 0.0
        self._has_warned = False

    async def load(self) -> Embedder | None:
        """This never waits for a download."""
        if not self.embedder and time.monotonic() >= self._next_load:
            await _on_model_thread(self._load)
        return self.embedder

    def _load(self) -> None:
        if self.embedder or not self.name or time.monotonic() < self._next_load:
            return
        try:
            self.embedder = Embedder(load_model(self.name))
        except ModelUnavailable as problem:
            self._problem, self._next_load = problem, time.monotonic() + _SECONDS_BETWEEN_LOADS
            if not isinstance(problem, ModelNotDownloaded):
                self._warn(problem)
        else:
            log_event(logging.INFO, "model_loaded", model=self.name)

    def fetch(self, on_download: Callable[[], None] = lambda: None) -> Embedder:
        """Load the model, after downloading it if it is missing or damaged. Raises ModelUnavailable."""
        if not (name := self.name):
            raise ModelUnavailable("INCIDENTS_EMBEDDING_MODEL is off. Unset it to use the default model.")
        try:
            model = load_model(name)
        except ModelUnavailable as problem:
            if files.is_folder(name) or isinstance(problem, ExtraMissing):
                raise
            on_download()
            files.download(name, again=not isinstance(problem, ModelNotDownloaded))
            model = load_model(name)
        return Embedder(model)

    def start_download(self) -> None:
        """Fetch a missing model in the background. After a failure, it is some minutes until the next try."""
        if self.name and isinstance(self._problem, ModelNotDownloaded) and time.monotonic() >= self._next_download:
            self._next_download = math.inf
            # A daemon, so that a download that hangs cannot keep the process from ending.
            threading.Thread(target=self._download, args=[self.name], name="incident-log-download", daemon=True).start()

    def _download(self, name: str) -> None:
        if not self._has_warned:
            log_event(logging.INFO, "model_downloading", model=name, meanwhile="incidents are compared by words alone")
        try:
            files.download(name)
            self._next_load = 0
        except ModelUnavailable as problem:
            self._warn(problem)
        self._next_download = time.monotonic() + _SECONDS_BETWEEN_DOWNLOADS

    def _warn(self, problem: ModelUnavailable) -> None:
        if not self._has_warned:
            self._has_warned = True
            log_event(logging.WARNING, "similar_by_words_alone", cause=str(problem))

    def reset(self) -> None:
        """Forget what was read from the database."""
        if self.embedder:
            self.embedder = Embedder(self.embedder.model)
