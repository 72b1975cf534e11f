"""Listing the incidents behind a figure of the statistics or the review."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.cursors import Page, page_of, read_cursor
from incident_log.app.domain.errors import NextStep
from incident_log.app.domain.incidents.models import Incident
from incident_log.app.domain.insights.period import SERIOUS, Period, worst_first
from incident_log.app.domain.insights.selections import ListFigure, selected
from incident_log.app.domain.insights.statistics import Measurement
from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.queries.incidents import incidents
from incident_log.app.store.queries.insights import measurements
from incident_log.app.store.queries.review import follow_ups
from incident_log.app.store.queries.search.filters import Filters
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.insights import statistics
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.memory import indexing, problems
from incident_log.app.usecases.use_case import reads_slowly


@dataclass(frozen=True, slots=True)
class Behind:
    # The latest to start first.
    page: Page[Incident]
    total: int


def as_outsider(viewer: Viewer) -> Viewer:
    """The same caller, in no audience."""
    return replace(viewer, sees_all=False, user=None, groups=frozenset())


async def list_figure(log: Log, viewer: Viewer, command: ListFigure, limit: int) -> Behind:
    viewer = as_outsider(viewer) if command.public else viewer
    is_of_problems = command.group_by == "problem" or command.figure in ("uncompared", "problem_follow_ups")
    meaning = await indexing.catch_up(log, viewer) if is_of_problems else None
    return await _list(log, viewer, command, meaning, limit)


@reads_slowly
def _list(tx: Transaction, command: ListFigure, meaning: indexing.Meaning | None, limit: int) -> Behind:
    listing = ("figure", command.figure, command.key)
    after = read_cursor(listing, command.cursor, NextStep.RESTART_SEARCH, size=2) if command.cursor else None
    behind = {(to_microseconds(each.started_at), each.id) for each in _behind(tx, command, meaning)}
    keys = sorted((key for key in behind if not after or key < after), reverse=True)[: limit + 1]
    found = incidents.by_ids(tx, [number for _, number in keys])
    return Behind(page_of([(key, found[key[1]]) for key in keys], limit, listing), len(behind))


def _behind(tx: Transaction, command: ListFigure, meaning: indexing.Meaning | None) -> Iterable[Measurement]:
    figure, key, zone = command.figure, command.key or "", command.timezone
    filters = statistics.with_span(Filters.of(command, tx.viewer), tx.now, statistics.DEFAULT_SPAN)
    if figure == "ever_overdue":
        overdue = follow_ups.listed(tx, "overdue", tx.count("follow_up"), label=command.label, zone=zone)
        return measurements.by_ids(tx, {item.incident_id for item in overdue})
    if figure == "uncompared":
        return measurements.by_ids(tx, problems.grouped(tx, filters, meaning).without_cause)
    if figure == "problem_follow_ups":
        undone = problems.grouped(tx, filters, meaning).open_follow_ups.get(key, ())
        return measurements.by_ids(tx, {item.incident_id for item in undone})

    period = statistics.read_period(tx, filters)
    if command.group_by == "problem":
        members = problems.grouped(tx, filters, meaning).members.get(key, frozenset())
        period = period.where(lambda each: each.id in members)
    elif command.group_by:
        period = period.group(command.group_by, key, zone)
    if figure == "no_postmortem":
        return without_postmortem(tx, period)
    if figure.startswith("follow_ups_"):
        numbers = set(statistics.follow_ups_by_state(tx, period, zone)[figure.removeprefix("follow_ups_")])
        return [each for each in period.incidents if each.id in numbers]
    return selected(period, figure)


def without_postmortem(tx: Transaction, period: Period) -> list[Measurement]:
    """The resolved, serious incidents that count and have not even a draft: the worst first, and then the longest."""
    due = {each.id: each for each in period.counted if each.severity in SERIOUS and each.status == "resolved"}
    missing = (due[number] for number in due.keys() - measurements.with_postmortem(tx, due))
    return sorted(missing, key=worst_first)
