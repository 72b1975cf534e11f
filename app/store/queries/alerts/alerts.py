"""Which alerts each incident has had, and whether they still fire. Each query reads only what its answer needs."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Table, bindparam, func, or_, select

from incident_log.app.domain.alerts.models import LATE_WINDOW, Clear, Occurrence, upgraded
from incident_log.app.domain.times import CLOCK_SKEW
from incident_log.app.store.engine.backend import Backend
from incident_log.app.store.lists import is_listed
from incident_log.app.store.tables import IS_ACTIVE, alert_clears, alerts, timeline
from incident_log.app.store.transaction import Transaction

_OF_GROUP = select(alerts).where(alerts.c.group_hash == bindparam("group_hash"))
_LAST_HEARD = _OF_GROUP.order_by(alerts.c.heard_at.desc(), alerts.c.incident_id.desc()).limit(1)
_IS_NAMED = is_listed(alerts.c.fingerprint, "fingerprints")
_OF_INCIDENT = _OF_GROUP.where(alerts.c.incident_id == bindparam("number"), _IS_NAMED)
_FIRING = select(alerts).where(IS_ACTIVE, alerts.c.firing, _IS_NAMED)
_ANY_ACTIVE = select(alerts.c.incident_id).where(IS_ACTIVE, is_listed(alerts.c.incident_id)).limit(1)
_LAST_END = select(func.max(func.coalesce(alerts.c.ended_at, alerts.c.cleared_at))).where(
    is_listed(alerts.c.incident_id)
)
_CLEARS = select(alert_clears).where(
    alert_clears.c.group_hash == bindparam("group_hash"), is_listed(alert_clears.c.fingerprint, "fingerprints")
)


def last_heard(tx: Transaction, group_hash: str) -> Occurrence | None:
    return tx.fetch_one(Occurrence, _LAST_HEARD, group_hash=group_hash)


def of_incident(tx: Transaction, number: int, group_hash: str, fingerprints: Sequence[str]) -> list[Occurrence]:
    return tx.fetch(Occurrence, _OF_INCIDENT, number=number, group_hash=group_hash, fingerprints=fingerprints)


def firing(tx: Transaction, fingerprints: Sequence[str]) -> list[Occurrence]:
    return tx.fetch(Occurrence, _FIRING, fingerprints=fingerprints)


def put(tx: Transaction, occurrences: Sequence[Occurrence]) -> None:
    """Store each over what was there. Those from a version 1 export are brought up to date."""
    _upsert(tx, alerts, [upgraded(each, tx.now) for each in occurrences])


def end_group(
    tx: Transaction, group_hash: str, *, ended_at: datetime | None = None, started_by: datetime | None = None
) -> Counter[int]:
    """End the group's alerts, or those that had started by then. Gives how many were firing in each incident.

    Without `ended_at`, each ended when it was last heard of.
    """
    active: list[Any] = [alerts.c.group_hash == group_hash, IS_ACTIVE]
    if started_by:
        active.append(or_(alerts.c.starts_at <= started_by, alerts.c.starts_at > tx.now + CLOCK_SKEW))
    counts = select(alerts.c.incident_id, func.count().filter(alerts.c.firing)).group_by(alerts.c.incident_id)
    ended = Counter(dict(tx.db.execute(counts.where(*active)).all()))
    if ended:
        tx.db.execute(
            alerts.update().where(*active).values(firing=False, truncated=False, ended_at=ended_at or alerts.c.heard_at)
        )
    return ended


def any_active(tx: Transaction, numbers: Collection[int]) -> bool:
    """Whether an alert fires in these incidents, or may fire unseen because a list was truncated."""
    return tx.db.scalar(_ANY_ACTIVE, {"ids": list(numbers)}) is not None


def last_end(tx: Transaction, numbers: Collection[int]) -> datetime | None:
    ended: datetime | None = tx.db.scalar(_LAST_END, {"ids": list(numbers)})
    return ended


def count(tx: Transaction, numbers: Collection[int]) -> int:
    return tx.db.scalar(select(func.count()).where(alerts.c.incident_id.in_(numbers))) or 0


def entries_within(tx: Transaction, number: int, span: timedelta) -> int:
    """How many timeline entries alerts have just written."""
    query = select(func.count()).where(
        timeline.c.incident_id == number, timeline.c.at > tx.now - span, timeline.c.via == "alert"
    )
    return tx.db.scalar(query) or 0


def any_redacted(tx: Transaction, numbers: Collection[int]) -> bool:
    query = select(timeline.c.id).where(timeline.c.incident_id.in_(numbers), timeline.c.kind == "redacted")
    return tx.db.scalar(query.limit(1)) is not None


def recent_clears(tx: Transaction, group_hash: str, fingerprints: Sequence[str]) -> list[Clear]:
    rows = tx.db.execute(_CLEARS, {"group_hash": group_hash, "fingerprints": fingerprints})
    return [Clear(*row) for row in rows if tx.now - row.heard_at < LATE_WINDOW]


def remember_clears(tx: Transaction, clears: Sequence[Clear]) -> None:
    """Store these, and forget those that no late delivery can be about any more."""
    if clears:
        tx.db.execute(alert_clears.delete().where(alert_clears.c.heard_at < tx.now - LATE_WINDOW))
        _upsert(tx, alert_clears, clears)


def _upsert(tx: Transaction, table: Table, models: Sequence[object]) -> None:
    names = table.columns.keys()
    rows = [{name: getattr(model, name) for name in names} for model in models]
    tx.execute_each(_upsert_statement(tx.backend, table), rows)


@functools.lru_cache(maxsize=8)
def _upsert_statement(backend: Backend, table: Table) -> Any:
    insert = backend.insert(table)
    newer = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=newer)
