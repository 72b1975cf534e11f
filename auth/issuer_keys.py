"""An outside issuer's keys: fresh while it is reachable, and the last good ones while it is not."""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from joserfc.jwk import Key

from incident_log.auth.discovery import IssuerProblem, discover, fetch_key_set, new_client, signing_keys

if TYPE_CHECKING:
    from key_value.aio.protocols import AsyncKeyValue

FRESH_SECONDS = 120
KEPT_SECONDS = 24 * 3600
# Fetches are at least this far apart, whatever key ids strangers make up.
PAUSE_SECONDS = 3
_COLLECTION = "issuer-keys"

logger = logging.getLogger("incident_log")


class KeysUnavailable(Exception):
    """We cannot tell whether the token is good."""


class IssuerKeys:
    def __init__(self, issuer: str, jwks_uri: str | None, cache: Callable[[], "AsyncKeyValue"]) -> None:
        self.issuer = issuer
        self._jwks_uri = jwks_uri
        self._cache = cache
        self._cache_key = hashlib.sha256(f"{issuer} {jwks_uri}".encode()).hexdigest()
        self._keys: list[Key] = []
        self._fetched_at = -math.inf
        self._tried_at = -math.inf
        self._failed = False
        self._spare_fetch_at = -math.inf
        self._loaded = False
        self._fetch: asyncio.Task[None] | None = None

    def current(self) -> list[Key]:
        """The keys at hand, the same list until the next fetch. Old ones are renewed in the background."""
        age = time.time() - self._fetched_at
        if age > FRESH_SECONDS and self._loaded and time.monotonic() - self._tried_at > PAUSE_SECONDS:
            self._start_fetch(0)
        return self._keys if age < KEPT_SECONDS else []

    async def including(self, key_id: str | None) -> list[Key]:
        """The keys, fetched anew if this one is not among them."""
        await self._load()
        keys = self.current()
        if any(key_id in (None, key.kid) for key in keys):
            return keys
        return await self.renewed()

    async def renewed(self) -> list[Key]:
        """The keys as the issuer has them now. Waits for the next fetch, so that a new key is not refused."""
        now = time.monotonic()
        wait = max(0, self._tried_at + PAUSE_SECONDS - now)
        if wait and not self._failed and now - self._spare_fetch_at > FRESH_SECONDS:
            wait, self._spare_fetch_at = 0, now
        if not (wait and self._failed):
            await asyncio.shield(self._start_fetch(wait))
        if self._failed and not self.current():
            raise KeysUnavailable
        return self.current()

    async def keep_fresh(self) -> None:
        """While serving: an idle log must still have recent keys when the issuer goes down."""
        await self._load()
        try:
            while True:
                await asyncio.sleep(FRESH_SECONDS)
                self.current()
        finally:
            if self._fetch:
                self._fetch.cancel()

    def _start_fetch(self, delay: float) -> asyncio.Task[None]:
        if self._fetch is None or self._fetch.done():
            self._fetch = asyncio.create_task(self._fetch_after(delay))
        return self._fetch

    async def _fetch_after(self, delay: float) -> None:
        await asyncio.sleep(delay)
        try:
            async with await new_client() as client:
                jwks_uri = self._jwks_uri or (await discover(client, self.issuer))["jwks_uri"]
                key_set = await fetch_key_set(client, jwks_uri)
        except IssuerProblem as problem:
            if not self._failed:
                logger.warning("The issuer's keys cannot be fetched: %s", problem)
            self._failed = True
            return
        finally:
            self._tried_at = time.monotonic()
        self._keys, self._fetched_at, self._failed = signing_keys(key_set), time.time(), False
        with contextlib.suppress(Exception):  # A cache that is down must not keep anyone out.
            async with asyncio.timeout(1):
                kept = {"keys": key_set, "fetched_at": self._fetched_at}
                await self._cache().put(self._cache_key, kept, collection=_COLLECTION, ttl=KEPT_SECONDS)

    async def _load(self) -> None:
        if self._loaded:
            return
        with contextlib.suppress(Exception):
            async with asyncio.timeout(1):
                kept = await self._cache().get(self._cache_key, collection=_COLLECTION)
            if kept and kept["fetched_at"] > self._fetched_at:
                self._keys, self._fetched_at = signing_keys(kept["keys"]), kept["fetched_at"]
        self._loaded = True
