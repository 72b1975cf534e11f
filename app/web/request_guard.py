"""The outermost HTTP layer, for every route: Host, Origin, the body's size and pace, and masking."""

import asyncio
import functools
import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from incident_log.app.web.body_limits import KIB, MIB, BodyLimit, HttpRefusal, LimitedBody
from incident_log.auth.urls import is_loopback
from incident_log.logs import log_failure

ALERTMANAGER_PATH, FLUX_PATH = "/alerts/alertmanager", "/alerts/flux"
EVENTS_PATH, CHANGES_PATH = "/v2/enqueue", "/v2/change/enqueue"
GITHUB_PATH, JIRA_PATH, LINEAR_PATH = "/trackers/github", "/trackers/jira", "/trackers/linear"
_SENDER_PATHS = {ALERTMANAGER_PATH, FLUX_PATH, EVENTS_PATH, CHANGES_PATH, GITHUB_PATH, JIRA_PATH, LINEAR_PATH}
# Probes and senders call by whatever name their network or tunnel has for us, and no browser holds their keys.
_ANY_HOST = _SENDER_PATHS | {"/slack/events", "/healthz", "/readyz", "/metrics"}


class RequestGuard:
    def __init__(self, app: ASGIApp, public_url: str | None, mcp_path: str, observe: Callable[[int], None]) -> None:
        self._app = app
        self._public_url = public_url
        self._mcp_paths = {path + end for path in (mcp_path, urlsplit(public_url or "").path) for end in ("", "/")}
        self._mcp_paths -= {"", "/"}
        self._mcp_path = mcp_path
        self._observe = observe
        # These two check the caller before they read the body, so strangers cannot take their slots.
        self._body_limits = {
            mcp_path: BodyLimit(2 * MIB, small_bytes=128 * KIB, slots=asyncio.Semaphore(16)),
            ALERTMANAGER_PATH: BodyLimit(16 * MIB, small_bytes=256 * KIB, slots=asyncio.Semaphore(2)),
        }
        self._other_body_limit = BodyLimit(2 * MIB, small_bytes=64 * KIB, slots=asyncio.Semaphore(8))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["method"] == "POST" and scope["path"] in self._mcp_paths:
            scope["path"] = self._mcp_path
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), Headers(scope=scope)
        limit, declared_bytes = self._body_limits.get(path, self._other_body_limit), _content_length(headers)
        body = LimitedBody(receive, limit, declared_bytes)
        answered = False

        async def watched_send(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                body.release()  # The answer may be a stream that stays open.
                self._observe(message["status"])
            await send(message)

        try:
            if path not in _ANY_HOST:
                self._check_host(scope, headers)
            self._check_origin(path, headers)
            if path not in _SENDER_PATHS:  # Those meet the limit when they read, and log the refusal.
                limit.check(declared_bytes)
            return await self._app(scope, body.receive, watched_send)
        except ClientDisconnect:
            return None
        except HttpRefusal as refusal:
            response = refusal.response()
        except Exception as error:
            response = HttpRefusal(500, "failed", f"The request failed. Reference: {log_failure(error)}").response()
        finally:
            body.release()
        return None if answered else await response(scope, receive, watched_send)

    def _check_host(self, scope: Scope, headers: Headers) -> None:
        local_address = (scope.get("server") or ("", None))[0]
        if not self._public_url and _is_outside_address(local_address):
            raise HttpRefusal(421, "wrong_host", "Set INCIDENTS_PUBLIC_URL to serve on this address")
        if not _is_our_host(headers.get("host", ""), self._public_url):
            raise HttpRefusal(421, "wrong_host", "The Host header is not the host of INCIDENTS_PUBLIC_URL")

    def _check_origin(self, path: str, headers: Headers) -> None:
        origin = headers.get("origin")
        if origin is None or _is_our_origin(origin, self._public_url):
            return
        # What a browser sends for the board's own form when a proxy adds `Referrer-Policy: no-referrer`.
        if origin == "null" and headers.get("sec-fetch-site") == "same-origin" and path not in self._mcp_paths:
            return
        raise HttpRefusal(403, "foreign_origin", "Requests from this Origin are not allowed")


def _content_length(headers: Headers) -> int:
    length = headers.get("content-length", "")
    return int(length[:20]) if length.isdecimal() else 0


@functools.lru_cache(maxsize=64)
def _is_outside_address(address: str) -> bool:
    return _is_address(address) and not is_loopback(address)


def _is_address(name: str | None) -> bool:
    try:
        return bool(ipaddress.ip_address(name or ""))
    except ValueError:
        return False


@functools.lru_cache(maxsize=64)
def _is_our_host(host: str, public_url: str | None) -> bool:
    """Whether the Host header is ours. An IP address passes too: proxies send one, and DNS rebinding needs a name."""
    name = _origin(f"http://{host}")[1]
    ours = urlsplit(public_url or "http://localhost").hostname
    return name == ours or is_loopback(name) or (_is_address(name) and not is_loopback(ours))


def _is_our_origin(origin: str, public_url: str | None) -> bool:
    ours, theirs = _origin(public_url or "http://localhost"), _origin(origin)
    return theirs == ours or (is_loopback(ours[1]) and is_loopback(theirs[1]))


def _origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return "", None, None
