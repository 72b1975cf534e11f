"""The rows behind statistics. No query reads the history from before its span of time."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from sqlalchemy import BigInteger, bindparam, case, select, type_coerce

from incident_log.app.domain.insights.statistics import Measurement
from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.search.filters import NO_FILTERS, Filters, conditions
from incident_log.app.store.queries.search.scope import select_filtered
from incident_log.app.store.tables import IS_OPEN, incidents, postmortems, timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

_IS_VISIBLE = is_visible(incidents.c.id)

# An incident that a person opened can have alerts too, by a merge, so its first entry decides.
_OPENING = select(timeline.c.via).where(timeline.c.incident_id == incidents.c.id, timeline.c.kind == "opened").limit(1)
_OPENED_BY_ALERT = case(
    (incidents.c.alert_count == 0, False), (_OPENING.scalar_subquery() == "alert", True), else_=False
)
MEASURED = select(*(incidents.c[name] for name in Measurement._fields[:-1]), _OPENED_BY_ALERT).where(_IS_VISIBLE)
_IN_ORDER = MEASURED.order_by(incidents.c.started_at, incidents.c.id)
# `+ 0` keeps the planner off the index of starts, where these would be all of history.
_STARTED_BEFORE = type_coerce(incidents.c.started_at, BigInteger) + 0 < bindparam("moment")


def started_within(tx: Transaction, filters: Filters) -> list[Measurement]:
    """The incidents that pass the filters, oldest first."""
    return list(map(Measurement._make, select_filtered(tx, _IN_ORDER, filters)))


def open_at(tx: Transaction, moment: datetime, filters: Filters) -> list[Measurement]:
    """The incidents that had started and not ended at that moment, and pass the filters other than the times."""
    earlier = select(incidents.c.id).where(incidents.c.started_at < moment, _IS_VISIBLE)
    if not tx.select(earlier.order_by(incidents.c.started_at).limit(1)).first():
        return []  # A span of all time, where every incident would be read only to find none.
    numbers: list[int] = []
    for had_not_ended in (IS_OPEN, incidents.c.resolved_at > moment):
        query = select(incidents.c.id).where(had_not_ended, _STARTED_BEFORE, _IS_VISIBLE)
        numbers += tx.select(query, {"moment": to_microseconds(moment)}).scalars()
    return by_ids(tx, numbers, replace(filters, since=None, until=None))


def by_ids(tx: Transaction, numbers: Collection[int], filters: Filters = NO_FILTERS) -> list[Measurement]:
    query = MEASURED.where(is_listed(incidents.c.id), *conditions(filters.shape()))
    return list(map(Measurement._make, tx.select(query, filters.parameters() | {"ids": sorted(numbers)})))


def cleared_since(tx: Transaction, since: datetime) -> list[Measurement]:
    query = MEASURED.where(incidents.c.resolved_at >= since, incidents.c.outcome == "cleared")
    return list(map(Measurement._make, tx.select(query)))


def first_and_last_start(tx: Transaction) -> tuple[datetime | None, datetime | None]:
    """Of all the incidents that the viewer sees."""
    started = incidents.c.started_at
    query = select(started).where(_IS_VISIBLE).limit(1)
    return tx.select(query.order_by(started)).scalar(), tx.select(query.order_by(started.desc())).scalar()


def with_postmortem(tx: Transaction, numbers: Collection[int]) -> set[int]:
    number = postmortems.c.incident_id
    return set(tx.select(select(number).where(is_listed(number), is_visible(number)), {"ids": list(numbers)}).scalars())
