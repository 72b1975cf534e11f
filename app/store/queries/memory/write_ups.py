"""What people wrote about an incident, beside its fields: its notes and its postmortem."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, func, or_, select

from incident_log.app.domain.incidents.models import Incident
from incident_log.app.domain.memory.passages import MOST_READ
from incident_log.app.domain.search.document import SEARCHED_KINDS
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.incidents import incidents
from incident_log.app.store.tables import audiences, postmortems, timeline
from incident_log.app.store.tables import incidents as table
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

# Of a long timeline, this many notes are read from each end.
_NOTES = 50

# The other two hold only ids and addresses.
_IS_NOTE = or_(*(timeline.c.kind == kind for kind in sorted(SEARCHED_KINDS - {"imported", "link"})))
_ALL_NOTES = (
    select(timeline.c.id, timeline.c.kind, func.substr(timeline.c.text, 1, MOST_READ))
    .where(timeline.c.incident_id == bindparam("id"), _IS_NOTE, is_visible(timeline.c.incident_id))
    .limit(_NOTES)
)
_FIRST_NOTES = _ALL_NOTES.order_by(timeline.c.at, timeline.c.id)
_LAST_NOTES = _ALL_NOTES.order_by(timeline.c.at.desc(), timeline.c.id.desc())
_POSTMORTEM = (
    select(func.substr(postmortems.c.markdown, 1, MOST_READ))
    .where(postmortems.c.incident_id == table.c.id)
    .order_by(postmortems.c.revision.desc())
    .limit(1)
    .scalar_subquery()
)
_A_NOTE = select(timeline.c.id).where(timeline.c.incident_id == table.c.id, _IS_NOTE).limit(1).scalar_subquery()
_TEXTS = incidents.VISIBLE.add_columns(_POSTMORTEM, _A_NOTE).where(is_listed(table.c.id))


class Note(NamedTuple):
    id: int
    kind: str
    text: str


class Texts(NamedTuple):
    """Each text is cut at `MOST_READ`."""

    incident: Incident
    notes: list[Note]
    postmortem: str | None


def notes(tx: Transaction, number: int) -> list[Note]:
    """The first and the last notes of an incident, in order."""
    found = [*tx.select(_FIRST_NOTES, {"id": number})]
    if len(found) == _NOTES:
        found += reversed(tx.select(_LAST_NOTES, {"id": number}).all())
    return list(dict.fromkeys(map(Note._make, found)))


def texts(tx: Transaction, numbers: Collection[int]) -> dict[int, Texts]:
    """This shows them to nobody, so it does not record that the viewer read a private incident."""
    found = {}
    for *fields, postmortem, a_note in tx.select(_TEXTS, {"ids": list(numbers)}).all() if numbers else ():
        incident = incidents.from_row(fields)
        found[incident.id] = Texts(incident, notes(tx, incident.id) if a_note else [], postmortem)
    return found


def without_cause(tx: Transaction, before: int | None, limit: int) -> list[Incident]:
    """The real, resolved and public incidents that have a summary or a postmortem but no cause, the highest first."""
    query = incidents.VISIBLE.where(
        table.c.status == "resolved",
        table.c.cause.is_(None),
        ~table.c.drill,
        or_(table.c.outcome.is_(None), table.c.outcome == "fixed"),
        or_(table.c.summary.is_not(None), _POSTMORTEM.is_not(None)),
        ~select(audiences).where(audiences.c.incident_id == table.c.id).exists(),
    )
    if before:
        query = query.where(table.c.id < before)
    return incidents.fetch(tx, query.order_by(table.c.id.desc()).limit(limit))
