"""Revoked tokens and logins, held in memory and reloaded often enough that every replica follows in seconds."""

import asyncio
import contextvars
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from incident_log.auth.caller import Caller
from incident_log.logs import log_event

# A list older than this is reloaded in the background.
_FRESH_SECONDS = 1.0
# A list older than this, as on a server that was idle, makes callers wait for the reload...
_STALE_SECONDS = 3.0
# ...but only for so long, since tokens must still work while the database hangs.
_LONGEST_WAIT_SECONDS = 2.0
_WAIT_WHILE_FAILING_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class RevocationList:
    # Of tokens and of board logins.
    ids: frozenset[str] = frozenset()
    # What a subject was issued up to this time is revoked.
    subjects: Mapping[str, float] = field(default_factory=dict)
    # Lets the store tell that nothing has changed.
    version: str = ""

    def covers(self, caller: Caller) -> bool:
        """A token that does not say when it was issued counts as older than any revocation."""
        return self.covers_token(caller.token_id, filter(None, (caller.subject, caller.user)), caller.issued_at or 0)

    def covers_token(self, token_id: str | None, names: Iterable[str], issued_at: float) -> bool:
        return token_id in self.ids or any(issued_at <= self.subjects.get(name, -1) for name in names)


@dataclass(frozen=True, slots=True)
class ListedLogin:
    """A board login, as far as revoking needs to know it. Nobody can sign in with this."""

    id: str
    subject: str
    # What else its holder is called: by the user claim, and on the board.
    names: tuple[str, ...]
    # Of the token that it was made with.
    token_id: str | None
    issued_at: datetime
    ends_at: datetime


class Revocations:
    """`load` is given the last list. While the store fails, the last list that it gave holds."""

    def __init__(self, load: Callable[[RevocationList], Awaitable[RevocationList]]) -> None:
        self._load = load
        self._list = RevocationList()
        self._loaded_at = -math.inf
        self._reload: asyncio.Task[None] | None = None
        self._reload_began_at = -math.inf
        self._is_failing = False

    async def current(self) -> RevocationList:
        """The list as it was a few seconds ago at most. A busy server never waits for it."""
        age = time.monotonic() - self._loaded_at
        if age > _STALE_SECONDS:
            return await self.latest()
        if age > _FRESH_SECONDS:
            self._start_reload()
        return self._list

    async def latest(self) -> RevocationList:
        """The list as it is in the store, if that answers in time."""
        reload = self._start_reload()
        longest = _WAIT_WHILE_FAILING_SECONDS if self._is_failing else _LONGEST_WAIT_SECONDS
        if (wait := self._reload_began_at + longest - time.monotonic()) > 0:
            await asyncio.wait([reload], timeout=wait)
        return self._list

    async def aclose(self) -> None:
        """Stop a reload that is under way, so that it does not open the database again."""
        if self._reload and not self._reload.done():
            self._reload.cancel()
            await asyncio.wait([self._reload])

    def _start_reload(self) -> asyncio.Task[None]:
        if self._reload is None or self._reload.done():
            self._reload_began_at = time.monotonic()
            # In an empty context, so that the task keeps no request alive.
            self._reload = asyncio.create_task(self._reload_list(self._reload_began_at), context=contextvars.Context())
        return self._reload

    async def _reload_list(self, began_at: float) -> None:
        try:
            self._list = await self._load(self._list)
        except Exception as error:
            if not self._is_failing:
                cause = type(error).__name__
                log_event(logging.WARNING, "revocations_not_read", cause=cause, effect="the last known ones hold")
            self._is_failing = True
        else:
            self._loaded_at, self._is_failing = began_at, False
