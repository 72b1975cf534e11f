"""Counts and durations over a span of time."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.commands import GetStatistics
from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.incidents.models import Incident
from incident_log.app.domain.insights.period import Period, is_from_alert, is_unreviewed, worst_first
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.store.queries.incidents import incidents
from incident_log.app.store.queries.insights import measurements
from incident_log.app.store.queries.review import follow_ups
from incident_log.app.store.queries.search.filters import Filters
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.memory import indexing, problems
from incident_log.app.usecases.use_case import reads, reads_slowly

DEFAULT_SPAN = timedelta(days=90)
_MOST_UNREVIEWED, _RECENT = 10, timedelta(days=7)
_COMPARED = ("count", "by_severity", "minutes_of_impact", "minutes_to_resolve")


@dataclass(frozen=True, slots=True)
class Statistics:
    """In the shapes of `results.Statistics` and `results.Group`. `groups` is None unless they were asked for."""

    total: dict[str, Any]
    groups: list[dict[str, Any]] | None
    # There were too many causes or links, and problems were made from the latest.
    is_truncated: bool = False
    # Of each problem, by its key.
    open_follow_ups: dict[str, list[FollowUp]] = field(default_factory=dict)


async def get_statistics(log: Log, viewer: Viewer, command: GetStatistics) -> Statistics:
    meaning = await indexing.catch_up(log, viewer) if command.group_by == "problem" else None
    return await _compute(log, viewer, command, meaning)


@reads_slowly
def _compute(tx: Transaction, command: GetStatistics, meaning: indexing.Meaning | None) -> Statistics:
    filters = with_span(Filters.of(command, tx.viewer), tx.now, DEFAULT_SPAN)
    period = read_period(tx, filters)
    total = _totals(tx, period, filters)
    if command.group_by == "problem":
        found = problems.grouped(tx, filters, meaning)
        parts = period.parts(found.members)
        groups = [group | {"minutes_of_impact": parts[group["key"]].minutes_of_impact()} for group in found.groups]
        return Statistics(total | {"uncompared": found.uncompared}, groups, found.is_truncated, found.open_follow_ups)
    if command.group_by == "alert":
        return Statistics(total, _by_alert(tx, period))
    return Statistics(
        total, period.groups(command.group_by, command.timezone, command.label) if command.group_by else None
    )


@dataclass(frozen=True, slots=True)
class Breakdown:
    """The figures and groups of `get_statistics`."""

    total: dict[str, Any]
    by_week: list[dict[str, Any]]
    by_service: list[dict[str, Any]]
    by_label: list[dict[str, Any]]
    by_alert: list[dict[str, Any]]
    previous_since: datetime


@reads_slowly
def get_breakdown(tx: Transaction, command: GetStatistics) -> Breakdown:
    """Several groupings from one reading of the period's incidents, for the board."""
    filters = with_span(Filters.of(command, tx.viewer), tx.now, DEFAULT_SPAN)
    period = read_period(tx, filters)
    return Breakdown(
        total=_totals(tx, period, filters, command.timezone),
        by_week=period.groups("week", command.timezone),
        by_service=period.groups("service"),
        by_label=period.groups("label", label=command.label),
        by_alert=_by_alert(tx, period),
        previous_since=period.previous_since,
    )


@reads
def list_unreviewed(tx: Transaction) -> list[Incident]:
    """The past week's serious outages that cleared by themselves, for someone to count or dismiss. Worst first."""
    recent = filter(is_unreviewed, measurements.cleared_since(tx, tx.now - _RECENT))
    numbers = [each.id for each in sorted(recent, key=worst_first)[:_MOST_UNREVIEWED]]
    found = incidents.by_ids(tx, numbers)
    return [found[number] for number in numbers]


def with_span(filters: Filters, now: datetime, default: timedelta) -> Filters:
    """The filters, with a `since` that is not after their `until`."""
    since = filters.since or now - default
    if filters.until and filters.until < since:
        remark = "" if filters.since else f", which is {default.days}d by default"
        raise Refusal(f"until must not be before since{remark}.", field="until")
    return replace(filters, since=since)


def read_period(tx: Transaction, filters: Filters) -> Period:
    assert filters.since
    rows, carried_over = measurements.started_within(tx, filters), measurements.open_at(tx, filters.since, filters)
    return Period(filters.since, filters.until or max(tx.now, filters.since), tx.now, rows, carried_over)


def read_previous(tx: Transaction, period: Period, filters: Filters) -> Period:
    return read_period(tx, replace(filters, since=period.previous_since, until=period.since))


def follow_ups_by_state(tx: Transaction, period: Period, zone: tzinfo = UTC) -> dict[str, list[int]]:
    """For each follow-up of the counted incidents, its incident. The overdue are among the open."""
    items = follow_ups.by_survivor(tx, [each.id for each in period.counted], only_open=False)
    found = [(number, item) for number in items for item in items[number]]
    return {
        "done": [number for number, item in found if item.status == "done"],
        "open": [number for number, item in found if item.status == "open"],
        "overdue": [number for number, item in found if item.is_overdue(tx.now, zone)],
    }


def _by_alert(tx: Transaction, period: Period) -> list[dict[str, Any]]:
    # Unlike the other groups, these show incidents' titles.
    tx.private_reads.update(each.id for each in period.incidents if is_from_alert(each) and each.visible_to)
    return period.groups("alert")


def _totals(tx: Transaction, period: Period, filters: Filters, zone: tzinfo = UTC) -> dict[str, Any]:
    previous = read_previous(tx, period, filters).totals()
    total = period.totals() | {
        "previous": {name: previous[name] for name in _COMPARED if name in previous},
        "follow_ups": {state: len(found) for state, found in follow_ups_by_state(tx, period, zone).items()},
    }
    if listed := period.unreviewed()[:_MOST_UNREVIEWED]:
        tx.private_reads.update(each.id for each in listed if each.visible_to)
        total["unreviewed"] = [incident_handle(each.id) for each in listed]
    return total
