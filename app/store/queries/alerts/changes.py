"""Changes. Each read is a range of an index, so its cost does not grow with their number."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, func, select, tuple_

from incident_log.app.domain.alerts.changes import TEXT_FIELDS, Change
from incident_log.app.domain.text import digest
from incident_log.app.store.tables import change_audiences, changes
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_change_visible

_FIELDS = [field.name for field in fields(Change)]
_VISIBLE = select(*(changes.c[name] for name in _FIELDS)).where(is_change_visible())
_BETWEEN = (
    _VISIBLE.where(changes.c.at >= bindparam("since"), changes.c.at <= bindparam("until"))
    .order_by(changes.c.at.desc(), changes.c.fingerprint.desc())
    .limit(bindparam("limit"))
)
_OF_SERVICE = _BETWEEN.where(changes.c.service_key == bindparam("service_key"))
_AFTER = (
    _VISIBLE.where(changes.c.service_key == bindparam("service_key"))
    .where(changes.c.at > bindparam("after"), changes.c.at <= bindparam("until"))
    .order_by(changes.c.at, changes.c.fingerprint)
    .limit(bindparam("limit"))
)
_BATCH = 2_000


def as_row(change: Change) -> dict[str, Any]:
    values = {name: getattr(change, name) for name in _FIELDS}
    values["service_key"] = change.service and change.service.casefold()
    values["audience_hash"] = digest(change.visible_to) if change.visible_to else None
    return values


def latest(
    tx: Transaction, *, since: datetime, until: datetime, limit: int, service: str | None = None
) -> list[Change]:
    """Newest first."""
    query, key = _OF_SERVICE if service else _BETWEEN, service and service.casefold()
    return tx.fetch(Change, query, since=since, until=until, limit=limit, service_key=key)


def earliest(tx: Transaction, *, after: datetime, until: datetime, limit: int, service: str) -> list[Change]:
    """Oldest first."""
    return tx.fetch(Change, _AFTER, after=after, until=until, limit=limit, service_key=service.casefold())


def count(tx: Transaction, *, since: datetime, until: datetime) -> int:
    query = select(func.count()).select_from(changes).where(is_change_visible(), changes.c.at.between(since, until))
    total: int = tx.select(query).scalar_one()
    return total


def last_time(tx: Transaction, fingerprint: str) -> datetime | None:
    at: datetime | None = tx.db.scalar(select(func.max(changes.c.at)).where(changes.c.fingerprint == fingerprint))
    return at


def every(tx: Transaction) -> Iterator[Change]:
    """Oldest first, a batch at a time."""
    query = first = _VISIBLE.order_by(changes.c.at, changes.c.fingerprint).limit(_BATCH)
    while batch := tx.fetch(Change, query):
        yield from batch
        query = first.where(tuple_(changes.c.at, changes.c.fingerprint) > (batch[-1].at, batch[-1].fingerprint))


def insert_missing(tx: Transaction, new: Sequence[Change]) -> None:
    audiences = {change.visible_to for change in new}
    members = [{"audience_hash": digest(each), "member": member} for each in audiences for member in each]
    tx.insert_missing(change_audiences, members)
    tx.insert_missing(changes, list(map(as_row, new)))


def rewrite(tx: Transaction, change: Change) -> None:
    values = as_row(change)
    update = changes.update().where(changes.c.fingerprint == change.fingerprint, changes.c.at == change.at)
    tx.db.execute(update.values({name: values[name] for name in (*TEXT_FIELDS, "service_key")}))
