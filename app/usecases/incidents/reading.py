"""Reading one incident, and the open ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from incident_log.app.domain.alerts.changes import Change
from incident_log.app.domain.commands import GetIncident
from incident_log.app.domain.cursors import Page, page_of, read_cursor
from incident_log.app.domain.errors import NextStep, NotFound
from incident_log.app.domain.incidents.links import Link, latest_links
from incident_log.app.domain.incidents.models import Entry, Incident
from incident_log.app.domain.review.models import FollowUp, Postmortem
from incident_log.app.domain.vocabulary import NOTE_KINDS
from incident_log.app.store.queries.incidents import incidents, timeline
from incident_log.app.store.queries.review import follow_ups, postmortems
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.alerts import changes
from incident_log.app.usecases.alerts import state as alert_state
from incident_log.app.usecases.use_case import reads

# Later than any entry, so that the first page has a sort key to start from.
_END_OF_TIME = (2**57, 0)
_MOST_LINKS, _MOST_MERGED_NOTES = 10, 10


@dataclass(frozen=True, kw_only=True)
class Details:
    incident: Incident
    # The incidents that were merged into it.
    merged: list[int]
    # Newest first.
    timeline: Page[Entry]
    # The open ones first, with those of the merged incidents.
    follow_ups: list[FollowUp]
    has_more_follow_ups: bool
    # The revision that was asked for, or else the latest.
    postmortem: Postmortem | None
    # Those from just before it started.
    changes: list[Change]
    # Those to its services while it lasted.
    changes_during: list[Change]
    # If it is open and all its alerts have cleared, when the last did.
    alerts_cleared_at: datetime | None
    links: list[Link]
    # The latest notes of the merged incidents, oldest first.
    merged_notes: list[Entry]
    now: datetime


@reads
def get_incident(
    tx: Transaction,
    command: GetIncident,
    *,
    most_entries: int = 25,
    most_follow_ups: int = 50,
    with_merged_entries: bool = False,
) -> Details:
    incident = incidents.get(tx, command.id)
    listing = ("timeline", incident.id)
    start = read_cursor(listing, command.cursor, NextStep.RESTART_TIMELINE, size=2) if command.cursor else _END_OF_TIME
    merged = incidents.merged_into(tx, incident.id)
    real = incidents.merged_into(tx, incident.id, with_drills=False) if merged else []
    entries = timeline.entries_from(tx, [incident.id, *(real if with_merged_entries else ())], start, most_entries + 1)
    items = follow_ups.of_incidents(tx, [incident.id, *real], most_follow_ups + 1)
    return Details(
        incident=incident,
        merged=merged,
        timeline=page_of([(timeline.sort_key(entry), entry) for entry in entries], most_entries, listing, start),
        follow_ups=items[:most_follow_ups],
        has_more_follow_ups=len(items) > most_follow_ups,
        postmortem=_postmortem(tx, incident, command.revision),
        changes=changes.before(tx, incident),
        changes_during=changes.during(tx, incident),
        alerts_cleared_at=alert_state.cleared_at(tx, incident),
        links=links_of(tx, [incident.id, *real]),
        merged_notes=timeline.latest_of_kinds(tx, real, NOTE_KINDS, _MOST_MERGED_NOTES)[::-1] if real else [],
        now=tx.now,
    )


def links_of(tx: Transaction, numbers: Sequence[int]) -> list[Link]:
    """The latest links of these incidents, oldest first."""
    entries = timeline.latest_of_kinds(tx, numbers, ["link"], 5 * _MOST_LINKS)  # Some may repeat a URL.
    return latest_links((entry.text for entry in entries), _MOST_LINKS)


def _postmortem(tx: Transaction, incident: Incident, revision: int | None) -> Postmortem | None:
    saved = postmortems.find(tx, incident.id, revision)
    if revision and not saved:
        latest = postmortems.find(tx, incident.id)
        known = f"Its latest is {latest.revision}" if latest else "It has no postmortem"
        raise NotFound(f"{incident.handle} has no postmortem revision {revision}. {known}.")
    return saved


@reads
def open_incidents(tx: Transaction, limit: int) -> tuple[list[Incident], int]:
    """The worst open incidents, and how many are open."""
    return incidents.worst_open(tx, limit)
