"""The links and causes that problems are made from."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, select

from incident_log.app.domain.insights.statistics import Measurement
from incident_log.app.domain.memory.problems import Cause, Member, Pair
from incident_log.app.domain.search.position import AFTER_ALL, end_position, first_position
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.insights.measurements import MEASURED
from incident_log.app.store.queries.search.filters import Filters, conditions
from incident_log.app.store.queries.search.scope import select_filtered
from incident_log.app.store.tables import audiences, documents, incidents, vectors
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

_IS_VISIBLE = is_visible(incidents.c.id)
# As in the statistics.
_COUNTS = ~incidents.c.drill & or_(
    incidents.c.outcome.is_(None), incidents.c.outcome.not_in(["duplicate", "false_alarm", "cleared"])
)
_IS_LISTED = is_listed(incidents.c.id)
_REASON = select(documents.c.reason).where(documents.c.incident_id == incidents.c.id).scalar_subquery()
_MEMBERS = MEASURED.add_columns(incidents.c.cause, _REASON).where(_IS_LISTED)
_PRIVATE = select(audiences.c.incident_id).where(is_listed(audiences.c.incident_id))


def _leads_to_visible(link: ColumnElement[Any]) -> ColumnElement[bool]:
    """A link outlives a purge, and the audience of its target does not, so the target must exist too."""
    other = incidents.alias()
    return select(other.c.id).where(other.c.id == link, is_visible(other.c.id)).scalar_subquery().is_not(None)


def links(tx: Transaction, limit: int) -> list[Pair]:
    """The latest `recurrence_of` links that the viewer sees both ends of."""
    earlier = incidents.c.recurrence_of
    query = select(incidents.c.id, earlier).where(earlier.is_not(None), _IS_VISIBLE, _leads_to_visible(earlier))
    # `+ 0` keeps the planner on the index of links.
    return [(row[0], row[1]) for row in tx.select(query.order_by((incidents.c.id + 0).desc()).limit(limit))]


def merges(tx: Transaction, numbers: Collection[int]) -> list[Pair]:
    """Each of these that was merged with its target, and so on to the survivors."""
    target = incidents.c.duplicate_of
    query = select(incidents.c.id, target).where(
        _IS_LISTED, target.is_not(None), _IS_VISIBLE, _leads_to_visible(target)
    )
    found: dict[int, int] = {}
    while numbers:
        step = {row[0]: row[1] for row in tx.select(query, {"ids": list(numbers)})}
        found |= step
        numbers = set(step.values()) - found.keys()
    return list(found.items())


def counted(tx: Transaction, numbers: Collection[int], filters: Filters) -> list[int]:
    """Those of the incidents that count in statistics with these filters."""
    if not numbers:
        return []
    query = select(incidents.c.id).where(_IS_LISTED, _COUNTS, _IS_VISIBLE, *conditions(filters.shape()))
    return list(tx.select(query, filters.parameters() | {"ids": list(numbers)}).scalars())


def latest_causes(tx: Transaction, filters: Filters, model: str | None, limit: int) -> list[Cause]:
    """The causes of the incidents that count, recorded or stated, the latest to start first."""
    number = documents.c.incident_id
    # Subqueries that give a value cannot become joins, so the index of reasons is read only until the limit.
    vector = select(vectors.c.cause).where(vectors.c.incident_id == number, vectors.c.model.concat("") == (model or ""))
    passes = select(and_(_COUNTS, _IS_VISIBLE, *conditions(filters.shape()))).where(incidents.c.id == number)
    first = first_position(filters.since) if filters.since else 0
    end = end_position(filters.until) if filters.until else AFTER_ALL
    query = (
        select(number, documents.c.reason, vector.scalar_subquery())
        .where(documents.c.reason.is_not(None), documents.c.position.between(first, end))
        .where(passes.correlate(documents).scalar_subquery())
        .order_by(documents.c.position.desc())
    )
    return [Cause._make(row) for row in tx.select(query.limit(limit), filters.parameters()).all()]


def without_cause(tx: Transaction, filters: Filters) -> list[int]:
    """The incidents that count and have no cause, recorded or stated."""
    query = select(incidents.c.id).where(_REASON.is_(None), _COUNTS, _IS_VISIBLE)
    return list(select_filtered(tx, query, filters).scalars())


def members(tx: Transaction, numbers: Collection[int]) -> list[Member]:
    rows = tx.select(_MEMBERS, {"ids": list(numbers)})
    return [Member(Measurement._make(fields), cause, reason) for *fields, cause, reason in rows]


def private_among(tx: Transaction, numbers: Collection[int]) -> list[int]:
    """Of incidents that the caller has already loaded for its viewer."""
    return list(tx.db.scalars(_PRIVATE, {"ids": list(numbers)}))
