"""What the routes for alerts, changes and trackers share. Senders drop a 4xx, so a 4xx is what can never work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from incident_log.app.domain.errors import Refusal, SetupError, Unavailable
from incident_log.app.usecases.log import READ_ONLY_MESSAGE, Log
from incident_log.app.web.body_limits import KIB, HttpRefusal
from incident_log.app.web.metrics import Metrics
from incident_log.logs import log_event

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]

_SMALL_BODY = 64 * KIB
# Large bodies are parsed one at a time, which bounds their memory. Small ones do not queue behind them.
_LARGE_PARSER = ThreadPoolExecutor(1, "incident-log-parse-large")
_SMALL_PARSER = ThreadPoolExecutor(1, "incident-log-parse")


@dataclass(frozen=True, slots=True)
class Webhooks:
    """Makes routes that log and count each delivery, and answer each refusal in one shape."""

    # The name of their lines in the log.
    event: str
    metrics: Metrics

    def route(self, path: str, label: str, handler: Handler, methods: Sequence[str] = ("POST",)) -> Route:
        """A handler that has found the sender's alert key puts it in `request.state.key`."""

        async def answer(request: Request) -> Response:
            request.state.key = None
            try:
                response, outcome = await handler(request), "accepted"
                log_event(logging.INFO, self.event, route=label, outcome=outcome)
            except (HttpRefusal, Refusal, Unavailable, SetupError) as error:
                refusal, key = self._as_refusal(error, label), request.state.key
                response, outcome = _pagerduty_error(refusal), refusal.error
                log_event(
                    logging.WARNING, self.event, route=label, outcome=outcome, key=key and key.name, cause=str(refusal)
                )
            if not (request.state.key and request.state.key.visible_to):  # Every reader can see the counts.
                self.metrics.alerts.labels(label, outcome).inc()
            return response

        return Route(path, answer, methods=list(methods))

    def _as_refusal(self, error: Exception, label: str) -> HttpRefusal:
        if isinstance(error, HttpRefusal):
            return error
        if isinstance(error, Refusal):
            return HttpRefusal(400, "invalid", str(error))
        log_event(logging.ERROR, f"{self.event}_not_stored", route=label, cause=str(error))
        description = "It may not be stored, or only in part. Send it again: a repeat does no harm."
        return HttpRefusal(503, "unavailable", description, {"Retry-After": "5"})


async def parsed(request: Request, read: Callable[[bytes], T]) -> T:
    """Read the body off the event loop."""
    body = await request.body()
    parser = _SMALL_PARSER if len(body) <= _SMALL_BODY else _LARGE_PARSER
    return await asyncio.get_running_loop().run_in_executor(parser, read, body)


def require_writable(log: Log) -> None:
    if log.settings.read_only:
        raise HttpRefusal(403, "read_only", READ_ONLY_MESSAGE)


def _pagerduty_error(refusal: HttpRefusal) -> Response:
    """PagerDuty's shape, which its senders parse and the others just log."""
    status = "invalid event" if refusal.error == "invalid" else refusal.error
    body = {"status": status, "message": str(refusal), "errors": [str(refusal)]}
    return JSONResponse(body, refusal.status, refusal.headers)
