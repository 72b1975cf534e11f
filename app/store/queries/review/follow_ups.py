"""Follow-ups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import UTC, tzinfo
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, or_, select, tuple_, type_coerce

from incident_log.app.domain.cursors import SortKey
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.domain.review.tickets import Ticket
from incident_log.app.domain.times import start_of_day
from incident_log.app.store import tables
from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.incidents.incidents import survivors
from incident_log.app.store.queries.search.filters import Filters, conditions
from incident_log.app.store.tables import follow_ups
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

VISIBLE = select(*(column for column in follow_ups.c if column.name != "owner_key")).where(
    is_visible(follow_ups.c.incident_id)
)

_OF_LISTED = VISIBLE.where(is_listed(follow_ups.c.incident_id))
# The `|| ''` keeps the planner off the index by status.
_OPEN_OF_LISTED = _OF_LISTED.where(follow_ups.c.status.concat("") == "open")

_NEVER = 2**62
_DAY = 86_400_000_000
_DUE = type_coerce(follow_ups.c.due, BigInteger)


def find(tx: Transaction, number: int) -> FollowUp | None:
    return tx.fetch_one(FollowUp, VISIBLE.where(follow_ups.c.id == number))


def by_ids(tx: Transaction, numbers: Collection[int]) -> list[FollowUp]:
    return tx.fetch(FollowUp, VISIBLE.where(follow_ups.c.id.in_(numbers))) if numbers else []


def of_tickets(tx: Transaction, tickets: Sequence[Ticket]) -> list[FollowUp]:
    """Matched by their URLs as they are now, so that nothing needs to follow an edit, a redaction or a restore."""
    has_digits = or_(*(follow_ups.c.url.contains(ticket.number) for ticket in tickets))
    rows = tx.select(VISIBLE.with_only_columns(follow_ups.c.id, follow_ups.c.url).where(has_digits))
    # Most URLs hold the digits of ticket 1, and parsing them all would hold up other writes.
    whole_number = re.compile("|".join(rf"\D{re.escape(ticket.number)}(?!\d)" for ticket in tickets))
    likely = ((number, url) for number, url in rows if whole_number.search(url))
    return by_ids(tx, [number for number, url in likely if any(ticket.is_named_by(url) for ticket in tickets)])


def with_title(tx: Transaction, incident: int, title: str) -> list[FollowUp]:
    return tx.fetch(FollowUp, VISIBLE.where(follow_ups.c.incident_id == incident, follow_ups.c.title == title))


def of_incidents(tx: Transaction, numbers: Collection[int], limit: int | None = None) -> list[FollowUp]:
    """The open ones first."""
    query = _OF_LISTED.order_by(follow_ups.c.status != "open", follow_ups.c.id)
    return tx.fetch(FollowUp, query.limit(limit), ids=list(numbers))


def by_survivor(tx: Transaction, numbers: Collection[int], *, only_open: bool) -> dict[int, list[FollowUp]]:
    """Each incident's follow-ups, with those of the real incidents merged into it, the soonest due first.

    Its queries have no join, which a planner without statistics would get wrong for thousands of incidents.
    """
    survivor_of = survivors(tx, numbers, with_drills=False)
    items = tx.fetch(FollowUp, _OPEN_OF_LISTED if only_open else _OF_LISTED, ids=list(survivor_of))
    found: dict[int, list[FollowUp]] = {}
    for item in sorted(items, key=sort_key):
        found.setdefault(survivor_of[item.incident_id], []).append(item)
    return found


def sort_key(item: FollowUp) -> SortKey:
    return to_microseconds(item.due) if item.due else _NEVER, item.id


def listed(
    tx: Transaction,
    status: str,
    limit: int,
    *,
    incidents: Collection[int] = (),
    owner: str | None = None,
    unowned: bool = False,
    label: str | None = None,
    zone: tzinfo = UTC,
    after: SortKey | None = None,
) -> list[FollowUp]:
    """The soonest due first, and then those without a date. `status` may also be `overdue` or `any`."""
    query = VISIBLE
    if status == "overdue":
        query = query.where(follow_ups.c.status == "open", *_is_late(tx, zone))
    elif status != "any":
        query = query.where(follow_ups.c.status == status)
    if incidents:
        query = query.where(follow_ups.c.incident_id.in_(incidents))
    if owner or unowned:
        query = query.where(follow_ups.c.owner_key == (owner and owner.casefold()))
    filters = Filters(label=label)
    if label:
        query = query.join(tables.incidents, tables.incidents.c.id == follow_ups.c.incident_id)
        query = query.where(*conditions(filters.shape()))
    # Two queries, so that each is one range of an index on both databases.
    due, last_id = after or (-_NEVER, 0)
    dated = query.where(tuple_(_DUE, follow_ups.c.id) > (due, last_id))
    found = tx.fetch(FollowUp, dated.order_by(_DUE, follow_ups.c.id).limit(limit), **filters.parameters())
    if len(found) < limit and status != "overdue":
        undated = query.where(follow_ups.c.due.is_(None), follow_ups.c.id > (last_id if due == _NEVER else 0))
        found += tx.fetch(FollowUp, undated.order_by(follow_ups.c.id).limit(limit - len(found)), **filters.parameters())
    return found


def _is_late(tx: Transaction, zone: tzinfo) -> list[ColumnElement[bool]]:
    """As `FollowUp.is_overdue`. The first condition lets an index narrow it down."""
    today = start_of_day(tx.now.astimezone(zone).date())
    return [follow_ups.c.due <= tx.now, or_(_DUE % _DAY != 0, follow_ups.c.due < today)]


def insert(tx: Transaction, items: list[FollowUp]) -> None:
    tx.insert(follow_ups, [_values(item) for item in items])


def update(tx: Transaction, item: FollowUp) -> None:
    tx.db.execute(follow_ups.update().where(follow_ups.c.id == item.id).values(_values(item)))


def _values(item: FollowUp) -> dict[str, Any]:
    return asdict(item) | {"owner_key": item.owner and item.owner.casefold()}
