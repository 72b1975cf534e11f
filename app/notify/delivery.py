"""Delivering the outbox: at least once, in order for each incident, and to each URL by one process at a time.

Each URL has its own worker, so a slow one holds back no other. One poller wakes the workers that have messages.
"""

import asyncio
import contextlib
import contextvars
import json
import logging
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import timedelta

import httpx2

from incident_log.app.domain.access.viewer import SYSTEM
from incident_log.app.domain.errors import IncidentLogError
from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.views import Json
from incident_log.app.domain.vocabulary import ROUTE_PREFIX
from incident_log.app.notify.channels import Receiver, receivers
from incident_log.app.usecases.announcements import context, sending
from incident_log.app.usecases.announcements.sending import Failure, Message, Sender
from incident_log.app.usecases.log import Log
from incident_log.auth.tls import tls_context
from incident_log.logs import log_event, log_failure

_POLL_SECONDS = 0.25
_TIMEOUT_SECONDS = 10
_LEASE = timedelta(seconds=_TIMEOUT_SECONDS + 5)
_TIDY_EVERY_SECONDS = 600
# A command that has just written gets this long to announce it. What is left waits for the next process.
_LAST_ROUND_SECONDS = 3


@contextlib.asynccontextmanager
async def delivering(log: Log) -> AsyncIterator[None]:
    """Deliver in the background for as long as the block runs."""
    workers = [_Worker(receiver, log) for receiver in receivers(log.settings)]
    poller = asyncio.create_task(_poll(log, workers), context=contextvars.Context())
    tasks = [asyncio.create_task(worker.run(), context=contextvars.Context()) for worker in workers]
    try:
        yield
    finally:
        poller.cancel()
        for worker in workers:
            worker.finish()
        try:
            await asyncio.wait(tasks, timeout=_LAST_ROUND_SECONDS)
        finally:
            for task in tasks:
                task.cancel()
        await asyncio.wait([poller, *tasks], timeout=1)


async def _poll(log: Log, workers: Sequence["_Worker"]) -> None:
    by_channel = {channel: worker for worker in workers for channel in worker.receiver.channels}
    next_tidying = time.monotonic()
    while True:
        with _surviving_errors():
            waiting = await sending.waiting_channels(log, SYSTEM)
            for channel in by_channel.keys() & waiting:
                by_channel[channel].wake()
            if time.monotonic() >= next_tidying:
                next_tidying = time.monotonic() + _TIDY_EVERY_SECONDS
                await _give_up_removed_routes(log, [channel for channel in waiting if channel not in by_channel])
        await asyncio.sleep(_POLL_SECONDS)


async def _give_up_removed_routes(log: Log, channels: Sequence[str]) -> None:
    for channel in channels:
        if channel.startswith(ROUTE_PREFIX) and (count := await sending.give_up_unroutable(log, SYSTEM, channel)):
            log_event(logging.ERROR, "announcement_given_up", channel=channel, count=count, cause="no such route")


@contextlib.contextmanager
def _surviving_errors() -> Iterator[None]:
    try:
        yield
    except IncidentLogError:  # The outbox is still there when the database is back.
        pass
    except Exception as error:
        log_failure(error, during="announcements")


class _Worker:
    def __init__(self, receiver: Receiver, log: Log) -> None:
        self.receiver = receiver
        self._log = log
        self._sender = Sender(receiver.channels, receiver.lease, holder=uuid.uuid4().hex)
        self._awake = asyncio.Event()
        self._is_finishing = False
        self._client: httpx2.AsyncClient | None = None
        self._holds_lease = False

    def wake(self) -> None:
        self._awake.set()

    def finish(self) -> None:
        """Send what is due, and then return from `run`."""
        self._is_finishing = True
        self.wake()

    async def run(self) -> None:
        try:
            is_last_round = False
            while not is_last_round:
                await self._awake.wait()
                self._awake.clear()
                is_last_round = self._is_finishing
                with _surviving_errors():
                    while await self._deliver_next():
                        pass
        finally:
            if self._holds_lease:
                with _surviving_errors():
                    await sending.release(self._log, SYSTEM, self._sender)
            if self._client:
                await self._client.aclose()

    async def _deliver_next(self) -> bool:
        """Whether one was delivered."""
        log, sender = self._log, self._sender
        # Looking first spares the writer while there is nothing to send.
        if not (expected := await sending.next_message(log, SYSTEM, sender)):
            return False
        # Before the claim, so that a message is not sent if its incident became private during the lookup.
        more = await self._context(expected)
        self._holds_lease = True
        message = await sending.claim(log, SYSTEM, sender, _LEASE)
        if message is None:
            self._holds_lease = False
            return False
        failure = await self._send(message, more if message.id == expected.id else await self._context(message))
        is_kept = await sending.record(log, SYSTEM, sender, message, failure, self.receiver.pause_between)
        self._holds_lease = False
        if failure:
            level, name = (
                (logging.WARNING, "announcement_failed") if is_kept else (logging.ERROR, "announcement_given_up")
            )
            log_event(
                level, name, incident=incident_handle(message.incident_id), channel=message.channel, cause=failure.cause
            )
        return failure is None

    async def _context(self, message: Message) -> Json:
        """A route gets none, since it may lead to a customer's channel."""
        is_wanted = self._log.settings.announce_context and not message.channel.startswith(ROUTE_PREFIX)
        if is_wanted and json.loads(message.payload)["type"] == "incident.opened":
            return await context.for_announcement(self._log, message.incident_id)
        return {}

    async def _send(self, message: Message, more_data: Json) -> Failure | None:
        try:
            if not self._client:
                self._client = httpx2.AsyncClient(verify=await tls_context(), timeout=_TIMEOUT_SECONDS)
            event = json.loads(message.payload)
            body, headers = self.receiver.request(message.message_id, event | {"data": event["data"] | more_data})
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                self._client.stream("POST", self.receiver.url, content=body, headers=headers) as response,
            ):
                return await self.receiver.failure(response)
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            return Failure(f"no answer ({type(error).__name__})")  # Its text can hold the URL, which is a secret.
        except Exception as error:  # As a failure it backs off, and the other incidents' messages go on.
            log_failure(error, during="announcements")
            return Failure(f"it could not be sent ({type(error).__name__})")
