"""Counts and durations over a set of incidents."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from statistics import fmean, median, quantiles
from typing import Any, NamedTuple

from incident_log.app.domain.incidents.models import Incident
from incident_log.app.domain.times import minutes_between

DURATIONS = ("minutes_to_acknowledge", "minutes_to_mitigate", "minutes_to_resolve")
EXCLUSIONS = ("drill", "duplicate", "false_alarm", "cleared")


class Measurement(NamedTuple):
    """An incident without its long texts, since a period can hold many."""

    id: int
    title: str
    severity: str
    status: str
    outcome: str | None
    drill: bool
    services: tuple[str, ...]
    labels: tuple[str, ...]
    visible_to: tuple[str, ...]
    opened_at: datetime
    started_at: datetime
    acknowledged_at: datetime | None
    mitigated_at: datetime | None
    resolved_at: datetime | None
    opened_by_alert: bool


Measured = Incident | Measurement


def exclusion(incident: Measured) -> str | None:
    """Why the incident does not count, if it does not."""
    reason = "drill" if incident.drill else incident.outcome
    return reason if reason in EXCLUSIONS else None


def is_untimed(incident: Measured) -> bool:
    ended = incident.resolved_at
    return incident.status == "resolved" and (ended is None or ended <= incident.started_at)


def durations(incident: Measured) -> dict[str, float]:
    """The minutes that can be measured for one incident."""
    if is_untimed(incident):
        return {}
    starts = (incident.opened_at, incident.started_at, incident.started_at)
    ends = (incident.acknowledged_at, incident.mitigated_at, incident.resolved_at)
    # Work can begin before anyone makes the record. That is no wait, and not a negative one.
    return {
        name: max(0.0, minutes_between(start, end))
        for name, start, end in zip(DURATIONS, starts, ends, strict=True)
        if end
    }


def figures(incidents: Iterable[Measured]) -> dict[str, Any]:
    severities: Counter[str] = Counter()
    excluded: Counter[str] = Counter()
    minutes: defaultdict[str, list[float]] = defaultdict(list)
    untimed = 0
    for incident in incidents:
        if reason := exclusion(incident):
            excluded[reason] += 1
            continue
        severities[incident.severity] += 1
        untimed += is_untimed(incident)
        for name, value in durations(incident).items():
            minutes[name].append(value)
    result: dict[str, Any] = {"count": severities.total(), "by_severity": dict(sorted(severities.items()))}
    result |= {name: _summarise(minutes[name]) for name in DURATIONS if name in minutes}
    if untimed:
        result["untimed"] = untimed
    if excluded:
        result["excluded"] = {reason: excluded[reason] for reason in EXCLUSIONS if reason in excluded}
    return result


def _summarise(values: list[float]) -> dict[str, float]:
    p90 = quantiles(values, n=10, method="inclusive")[-1] if len(values) > 1 else values[0]
    return {
        "n": len(values),
        "median": round(median(values), 1),
        "p90": round(p90, 1),
        "mean": round(fmean(values), 1),
    }
