"""Loading incidents, and saving a change with all that must commit together with it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, case, func, select, union_all

from incident_log.app.domain.access.viewer import ANONYMOUS
from incident_log.app.domain.errors import NextStep, NotFound
from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.incidents.changeset import Changeset
from incident_log.app.domain.incidents.fields import LINKS
from incident_log.app.domain.incidents.models import Actor, Headline, Incident
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.announcements import outbox
from incident_log.app.store.queries.erasure import retired
from incident_log.app.store.queries.incidents import timeline
from incident_log.app.store.queries.search import documents
from incident_log.app.store.tables import IS_OPEN, audiences, incidents, services
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

FIELDS = [field.name for field in fields(Incident)]


def _visible_link(link: ColumnElement[Any]) -> ColumnElement[Any]:
    """The link, or NULL if the incident at its other end is purged or hidden."""
    other = incidents.alias()
    found = select(other.c.id).where(other.c.id == link, is_visible(other.c.id)).correlate(incidents)
    return case((link.is_not(None), found.scalar_subquery()))


_COLUMNS = [_visible_link(incidents.c[name]).label(name) if name in LINKS else incidents.c[name] for name in FIELDS]
VISIBLE = select(*_COLUMNS).where(is_visible(incidents.c.id))

_BY_ID = VISIBLE.where(incidents.c.id == bindparam("id"))
_BY_IDS = VISIBLE.where(is_listed(incidents.c.id))
_OPEN_BY_KEY = VISIBLE.where(incidents.c.dedup_key == bindparam("key"), IS_OPEN)
_BY_FINGERPRINT = select(incidents.c.id).where(
    incidents.c.fingerprint == bindparam("fingerprint"),
    incidents.c.opened_at > bindparam("since"),
    is_visible(incidents.c.id),
)
_MERGED_BY_KEY = (
    VISIBLE.where(incidents.c.dedup_key == bindparam("key"), incidents.c.duplicate_of.is_not(None))
    .order_by(incidents.c.id.desc())
    .limit(bindparam("limit"))
)
_NEWEST_FIRST = (incidents.c.started_at.desc(), incidents.c.id.desc())
_LATEST_OPEN = (
    select(*(incidents.c[name] for name in (*Headline._fields, "visible_to")))
    # `|| ''` keeps the planner on the index by severity.
    .where(incidents.c.started_at >= bindparam("since"), incidents.c.status.concat("") != "resolved")
    .where(~incidents.c.drill, is_visible(incidents.c.id))
    .order_by(*_NEWEST_FIRST)
    .limit(bindparam("limit"))
)
# A part for each severity, so that each is a range of that index.
_SERIOUS_OPEN = union_all(
    *(select(_LATEST_OPEN.where(incidents.c.severity == each).subquery()) for each in ("sev1", "sev2"))
)
# The fields that decide which problem an incident is part of, and for whom.
_PROBLEM_FIELDS = frozenset({"cause", "recurrence_of", "duplicate_of", "outcome", "drill", "visible_to", "started_at"})
_MOST_MERGED_HOLDERS = 50
_MERGED = select(incidents.c.id, incidents.c.duplicate_of).where(
    is_listed(incidents.c.duplicate_of), is_visible(incidents.c.id)
)
_REAL_MERGED = _MERGED.where(~incidents.c.drill)
_UPDATE = incidents.update().where(incidents.c.id == bindparam("target"))
_DELETE_SERVICES = services.delete().where(services.c.incident_id == bindparam("target"))


def from_row(row: Sequence[Any]) -> Incident:
    return Incident(**dict(zip(FIELDS, row, strict=True)))


def fetch(tx: Transaction, query: Select[Any], **parameters: Any) -> list[Incident]:
    found = [from_row(row) for row in tx.select(query, parameters).all()]
    tx.private_reads.update(incident.id for incident in found if incident.visible_to)
    return found


def find(tx: Transaction, number: int) -> Incident | None:
    return next(iter(fetch(tx, _BY_ID, id=number)), None)


def get(tx: Transaction, number: int) -> Incident:
    if incident := find(tx, number):
        return incident
    handle = incident_handle(number)
    if retired.has(tx, number):
        raise NotFound(f"No incident {handle}: it was purged.", NextStep.SEARCH_FOR_ANOTHER)
    raise NotFound(f"No incident {handle}.", NextStep.SEARCH_FIRST)


def by_ids(tx: Transaction, numbers: Collection[int]) -> dict[int, Incident]:
    return {incident.id: incident for incident in fetch(tx, _BY_IDS, ids=list(numbers))} if numbers else {}


def batches(tx: Transaction, size: int) -> Iterator[list[Incident]]:
    """Every incident, by handle."""
    query, last = VISIBLE.where(incidents.c.id > bindparam("last")).order_by(incidents.c.id).limit(size), 0
    while batch := fetch(tx, query, last=last):
        yield batch
        last = batch[-1].id


def with_fingerprint(tx: Transaction, fingerprint: str, since: datetime) -> Incident | None:
    number = tx.select(_BY_FINGERPRINT, {"fingerprint": fingerprint, "since": since}).scalar()
    return find(tx, number) if number else None


def open_with_key(
    tx: Transaction, dedup_key: str, *, drill: bool = False, audience: tuple[str, ...] = ()
) -> Incident | None:
    """Drills and each audience have their own keys, so at most one open incident fits."""
    holders = fetch(tx, _OPEN_BY_KEY, key=dedup_key)
    return next((each for each in holders if each.drill == drill and each.has_audience(audience)), None)


def reached_by_key(tx: Transaction, dedup_key: str, *, drill: bool) -> list[Incident]:
    """The open incidents that have this key, and then those that a holder of it was merged into."""
    reached = fetch(tx, _OPEN_BY_KEY, key=dedup_key)
    for holder in fetch(tx, _MERGED_BY_KEY, key=dedup_key, limit=_MOST_MERGED_HOLDERS):
        if holder.drill == drill:
            reached.append(merge_chain(tx, holder)[-1])
    return [each for each in reached if each.is_open and each.drill == drill]


def merge_chain(tx: Transaction, incident: Incident) -> list[Incident]:
    """The incident, the one it was merged into, and so on. The last is the survivor."""
    chain = [incident]
    while (number := chain[-1].duplicate_of) and all(link.id != number for link in chain):
        if not (target := find(tx, number)):
            break
        chain.append(target)
    return chain


def merged_into(tx: Transaction, number: int, *, with_drills: bool = True) -> list[int]:
    """The incidents that were merged into this one, directly or not, by handle."""
    return sorted(survivors(tx, [number], with_drills=with_drills).keys() - {number})


def survivors(tx: Transaction, numbers: Collection[int], *, with_drills: bool) -> dict[int, int]:
    """For each of these incidents and each that was merged into them, which of these it is now part of."""
    found = {number: number for number in numbers}
    while numbers:
        rows = tx.select(_MERGED if with_drills else _REAL_MERGED, {"ids": list(numbers)})
        numbers = step = {number: found[target] for number, target in rows if number not in found}
        found |= step
    return found


def worst_open(tx: Transaction, limit: int) -> tuple[list[Incident], int]:
    """The worst open incidents, newest first within a severity and drills last, and how many are open."""
    # `|| ''` keeps the planner on the index of open incidents, and off the one by severity.
    order = (incidents.c.drill, incidents.c.severity.concat(""), *_NEWEST_FIRST)
    total = tx.select(
        select(func.count()).where(IS_OPEN, is_visible(incidents.c.id)).select_from(incidents)
    ).scalar_one()
    return fetch(tx, VISIBLE.where(IS_OPEN).order_by(*order).limit(limit)), total


def serious_open(tx: Transaction, since: datetime, limit: int) -> list[Headline]:
    """The open sev1 and sev2 incidents that are no drills and started since then, the worst and newest first."""
    rows = tx.select(_SERIOUS_OPEN, {"since": since, "limit": limit}).all()
    tx.private_reads.update(number for number, *_, audience in rows if audience)
    newest_first = sorted((Headline(*row[:-1]) for row in rows), key=attrgetter("started_at", "id"), reverse=True)
    return sorted(newest_first, key=attrgetter("severity"))[:limit]


def stored_recurrence(tx: Transaction, number: int) -> int | None:
    """The incident that this one is linked to, even if the viewer may not see that one."""
    other = incidents.alias()
    query = select(other.c.id).where(incidents.c.id == number, other.c.id == incidents.c.recurrence_of)
    return tx.db.execute(query).scalar_one_or_none()


def save(tx: Transaction, *changesets: Changeset, announce: bool = True) -> None:
    """Write the rows, their timeline entries, index entries and announcements. No incident may come twice."""
    changesets = _with_their_consequences(tx, changesets)
    insert(tx, [changeset.incident for changeset in changesets if changeset.before is None])
    for changeset in changesets:
        if changeset.before and changeset.before != changeset.incident:
            _update(tx, changeset)
        for entry in changeset.entries:
            entry.id, entry.incident_id = tx.add("entry"), changeset.incident.id
    timeline.insert(tx, [entry for changeset in changesets for entry in changeset.entries])
    documents.update(tx, changesets)
    if announce:
        for changeset in changesets:
            # Where its merges have led, as far as an outsider can follow them.
            _, *targets = merge_chain(tx.for_viewer(ANONYMOUS), changeset.incident)
            outbox.announce(tx, changeset, targets[-1].id if targets else None)


def _with_their_consequences(tx: Transaction, changesets: Sequence[Changeset]) -> tuple[Changeset, ...]:
    """The one path of every change of audience, by a tool, a page, an import or a restore."""
    by_number = {changeset.incident.id: changeset for changeset in changesets}
    for changeset in changesets:
        incident, before = changeset.incident, changeset.before
        if before and incident.is_open and any(map(changeset.altered, ("status", "drill", "visible_to"))):
            _give_up_taken_key(tx, changeset)
        if before and changeset.altered("visible_to"):
            # Those merged into it hold the same secrets. One that has an audience of its own keeps that.
            for number, merged in by_ids(tx, merged_into(tx, incident.id)).items():
                if not merged.private or merged.has_audience(before.visible_to):
                    follower = by_number.setdefault(number, Changeset(merged, changeset.actor, tx.now, changeset.at))
                    follower.set("visible_to", incident.visible_to)
                    follower.record_changes("changed")
    return tuple(by_number.values())


def _give_up_taken_key(tx: Transaction, changeset: Changeset) -> None:
    """Drop the incident's dedup key if another open incident of its kind and audience has taken it meanwhile."""
    incident = changeset.incident
    if not incident.dedup_key:
        return
    holder = open_with_key(tx, incident.dedup_key, drill=incident.drill, audience=incident.visible_to)
    if holder and holder.id != incident.id:
        changeset.set("dedup_key", None)
        changeset.record_changes("changed")


def hide_merged_into_private(tx: Transaction) -> None:
    """An import by 0.2.0 could make an incident private and leave those merged into it public."""
    survivor = incidents.alias()
    query = VISIBLE.add_columns(survivor.c.visible_to).where(incidents.c.duplicate_of == survivor.c.id)
    query = query.where(incidents.c.visible_to == (), survivor.c.visible_to != ()).limit(1)
    while row := tx.select(query).first():
        changeset = Changeset(from_row(row[:-1]), Actor("upgrade", via="import"), tx.now)
        changeset.set("visible_to", row[-1])
        changeset.record_changes("changed")
        save(tx, changeset, announce=False)


def insert(tx: Transaction, new: Sequence[Incident]) -> None:
    """The rows alone."""
    tx.insert(incidents, [_values(incident) for incident in new])
    _insert_services(tx, new)
    _insert_audiences(tx, new)
    if any(incident.cause or incident.recurrence_of for incident in new):
        tx.add("problem_change")


def _update(tx: Transaction, changeset: Changeset) -> None:
    incident = changeset.incident
    names = [name for name in FIELDS if changeset.altered(name)]
    values = _values(incident)
    if not _PROBLEM_FIELDS.isdisjoint(names):
        tx.add("problem_change")
    if "commander" in names:
        names.append("commander_key")
    tx.db.execute(_UPDATE, {"target": incident.id, **{name: values[name] for name in names}})
    if "services" in names or "started_at" in names:
        tx.db.execute(_DELETE_SERVICES, {"target": incident.id})
        _insert_services(tx, [incident])
    if "visible_to" in names:
        tx.db.execute(audiences.delete().where(audiences.c.incident_id == incident.id))
        _insert_audiences(tx, [incident])
        outbox.drop(tx, incident.id)


def _values(incident: Incident) -> dict[str, Any]:
    values = {name: getattr(incident, name) for name in FIELDS}
    return values | {"commander_key": incident.commander and incident.commander.casefold()}


def _insert_services(tx: Transaction, of: Sequence[Incident]) -> None:
    rows = [
        {"incident_id": incident.id, "name_key": key, "started_at": incident.started_at}
        for incident in of
        for key in {name.casefold() for name in incident.services}
    ]
    tx.insert(services, rows)


def _insert_audiences(tx: Transaction, of: Sequence[Incident]) -> None:
    rows = [{"incident_id": incident.id, "member": member} for incident in of for member in set(incident.visible_to)]
    tx.insert(audiences, rows)
