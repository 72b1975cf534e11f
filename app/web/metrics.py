"""`/metrics`, for Prometheus. Every label comes from a fixed set."""

import asyncio
import contextlib
import functools
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.responses import Response

from incident_log.app.domain.access.viewer import ANONYMOUS
from incident_log.app.domain.errors import IncidentLogError
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.operations.monitoring import Gauges, read_gauges, watch_writes

STALLED_AFTER_SECONDS = 30
_TIMEOUT_SECONDS = 3
_HEADERS = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8", "Cache-Control": "no-store"}
_WAITING_SINCE = "incident_log_writes_waiting_since"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_REFUSING_OUTCOMES = {"refused": "invalid", "denied": "denied", "rate_limited": "rate_limited"}
_REFUSING_STATUSES = {401: "unauthenticated", 403: "denied", 408: "too_slow", 413: "too_large", 421: "wrong_host"}


class Metrics:
    def __init__(self, log: Log) -> None:
        self._log = log
        own = CollectorRegistry()
        by_call = ("tool", "outcome")
        calls = Counter("incident_log_calls", "MCP calls.", by_call, registry=own)
        durations = Histogram(
            "incident_log_call_duration_seconds", "Time in a call.", by_call, buckets=_BUCKETS, registry=own
        )
        # `labels` takes a lock and checks its arguments, which is too much for every call.
        self._series = functools.cache(lambda *labels: (calls.labels(*labels), durations.labels(*labels)))
        self.alerts = Counter("incident_log_alerts", "Alert requests.", ["route", "outcome"], registry=own)
        self._refusals = Counter("incident_log_refusals", "Requests turned away.", ["reason"], registry=own)
        for reason in {*_REFUSING_OUTCOMES.values(), *_REFUSING_STATUSES.values()}:
            self._refusals.labels(reason)  # Starts at zero, so that a rate shows the first refusal.
        # Among workers the latest news counts, so that one's success ends another's wait.
        watch_writes(log, Gauge(_WAITING_SINCE, "", multiprocess_mode="mostrecent", registry=own).set)
        try:
            self._counts: Collector = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        except ValueError:  # There is no folder shared by workers, so this process is the only one.
            self._counts = own

    def observe_call(self, tool: str, outcome: str, seconds: float) -> None:
        calls, durations = self._series(tool, outcome)
        calls.inc()
        durations.observe(seconds)
        if reason := _REFUSING_OUTCOMES.get(outcome):
            self._refusals.labels(reason).inc()

    def observe_status(self, status: int) -> None:
        """Count an HTTP response, if it is a refusal."""
        if reason := _REFUSING_STATUSES.get(status):
            self._refusals.labels(reason).inc()

    async def page(self) -> Response:
        gauges = None
        with contextlib.suppress(IncidentLogError, TimeoutError):  # That is when the other metrics matter most.
            gauges = await asyncio.wait_for(read_gauges(self._log, ANONYMOUS), _TIMEOUT_SECONDS)
        text = await asyncio.to_thread(lambda: generate_latest(_Scrape(self._counts.collect(), gauges)))
        return Response(text, headers=_HEADERS)


@dataclass
class _Scrape(Collector):
    """What the workers have counted, and what the database holds now."""

    counts: Iterable[Metric]
    gauges: Gauges | None

    def collect(self) -> Iterator[Metric]:
        since = 0.0
        for metric in self.counts:
            if metric.name != _WAITING_SINCE:
                yield metric
            elif metric.samples:
                since = metric.samples[0].value
        is_stalled = 0 < since <= time.time() - STALLED_AFTER_SECONDS
        yield GaugeMetricFamily("incident_log_writes_stalled", "1 if writes do not get through.", int(is_stalled))
        yield GaugeMetricFamily("incident_log_database_up", "1 if it answered.", int(self.gauges is not None))
        if self.gauges:
            yield _gauge("open_incidents", "Incidents not resolved.", "severity", self.gauges.open_incidents)
            yield _gauge("outbox_backlog", "Announcements still to send.", "channel", self.gauges.backlog)


def _gauge(name: str, meaning: str, label: str, counts: dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"incident_log_{name}", meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
