"""Timeline entries."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Row, select, tuple_, type_coerce

from incident_log.app.domain.cursors import SortKey
from incident_log.app.domain.incidents.models import Actor, Entry
from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.tables import timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

IS_VISIBLE = is_visible(timeline.c.incident_id) & (timeline.c.about.is_(None) | is_visible(timeline.c.about))
VISIBLE = select(timeline).where(IS_VISIBLE)
_REPEAT_WINDOW = timedelta(minutes=5)


def from_row(row: Row[Any]) -> Entry:
    return Entry(
        id=row.id,
        incident_id=row.incident_id,
        at=row.at,
        recorded_at=row.recorded_at,
        actor=Actor(row.actor, row.issuer, row.subject, row.client_id, row.via),
        kind=row.kind,
        text=row.text,
        about=row.about,
    )


def insert(tx: Transaction, entries: Sequence[Entry]) -> None:
    rows = [
        {
            "id": entry.id,
            "incident_id": entry.incident_id,
            "at": entry.at,
            "recorded_at": entry.recorded_at,
            "kind": entry.kind,
            "text": entry.text,
            "actor": entry.actor.name,
            "issuer": entry.actor.issuer,
            "subject": entry.actor.subject,
            "client_id": entry.actor.client_id,
            "via": entry.actor.via,
            "about": entry.about,
        }
        for entry in entries
    ]
    tx.insert(timeline, rows)


def sort_key(entry: Entry) -> SortKey:
    return to_microseconds(entry.at), entry.id


def entries_from(
    tx: Transaction, numbers: Sequence[int], start: SortKey | None, limit: int | None, *, forward: bool = False
) -> list[Entry]:
    """These incidents' entries by when they happened, the nearest to `start` first. Without it, from the end."""
    query = VISIBLE.where(timeline.c.incident_id.in_(numbers))
    key = (type_coerce(timeline.c.at, BigInteger), timeline.c.id)
    if start:
        query = query.where(tuple_(*key) > start if forward else tuple_(*key) < start)
    order = key if forward else [column.desc() for column in key]
    return [from_row(row) for row in tx.select(query.order_by(*order).limit(limit))]


def latest_of_kinds(tx: Transaction, numbers: Sequence[int], kinds: Sequence[str], limit: int) -> list[Entry]:
    """Newest first."""
    query = VISIBLE.where(timeline.c.incident_id.in_(numbers), timeline.c.kind.in_(kinds))
    return [from_row(row) for row in tx.select(query.order_by(timeline.c.at.desc(), timeline.c.id.desc()).limit(limit))]


def last_of_kind(tx: Transaction, number: int, kind: str) -> Entry | None:
    return next(iter(latest_of_kinds(tx, [number], [kind], 1)), None)


def just_written(
    tx: Transaction, number: int, actor: Actor, kind: str, text: str, at: datetime | None = None
) -> Entry | None:
    """The entry that this one would repeat. With `at`, the same words about another time are no repeat."""
    query = VISIBLE.where(
        timeline.c.incident_id == number,
        timeline.c.recorded_at > tx.now - _REPEAT_WINDOW,
        timeline.c.kind == kind,
        timeline.c.text == text,
    )
    for entry in map(from_row, tx.select(query).all()):
        # An age such as `10m` names a later time at each retry, by as much as the retry is later.
        drift = tx.now - entry.recorded_at + timedelta(seconds=1)
        is_same_client = (entry.actor.key, entry.actor.client_id) == (actor.key, actor.client_id)
        if is_same_client and (at is None or abs(at - entry.at) <= drift):
            return entry
    return None
