"""Queries that only the board needs."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from incident_log.app.domain.incidents.models import Entry, Incident
from incident_log.app.store import tables
from incident_log.app.store.queries.incidents import incidents, timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

_INCIDENT, _ENTRY = tables.incidents.c, tables.timeline.c


class Revision(NamedTuple):
    """A postmortem's revision, without its text."""

    revision: int
    final: bool
    saved_at: datetime
    saved_by: str


def has_incidents(tx: Transaction) -> bool:
    return bool(incidents.fetch(tx, incidents.VISIBLE.limit(1)))


def latest_resolved(tx: Transaction, limit: int) -> list[Incident]:
    query = incidents.VISIBLE.where(_INCIDENT.resolved_at.is_not(None))
    return incidents.fetch(tx, query.order_by(_INCIDENT.resolved_at.desc(), _INCIDENT.id.desc()).limit(limit))


def recurrences(tx: Transaction, number: int, limit: int) -> list[int]:
    """The incidents that are linked as recurrences of this one, newest first."""
    query = select(_INCIDENT.id).where(_INCIDENT.recurrence_of == number, is_visible(_INCIDENT.id))
    return list(tx.select(query.order_by(_INCIDENT.id.desc()).limit(limit)).scalars())


def entry(tx: Transaction, number: int, entry_id: int) -> Entry | None:
    row = tx.select(timeline.VISIBLE.where(_ENTRY.incident_id == number, _ENTRY.id == entry_id)).first()
    return timeline.from_row(row) if row else None


def revisions(tx: Transaction, number: int, limit: int) -> list[Revision]:
    """The latest first."""
    column = tables.postmortems.c
    query = select(*(column[name] for name in Revision._fields))
    query = query.where(column.incident_id == number, is_visible(column.incident_id))
    return [Revision(*row) for row in tx.select(query.order_by(column.revision.desc()).limit(limit))]
