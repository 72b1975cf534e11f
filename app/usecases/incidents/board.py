"""Reads that only the board needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from incident_log.app.domain.commands import GetIncident, ListFollowUps
from incident_log.app.domain.cursors import Page, make_cursor, read_cursor
from incident_log.app.domain.errors import NextStep
from incident_log.app.domain.incidents.models import Entry, Incident
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.store.queries.incidents import board, incidents, timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.incidents.reading import Details, get_incident
from incident_log.app.usecases.insights.statistics import list_unreviewed
from incident_log.app.usecases.review.follow_ups import list_follow_ups
from incident_log.app.usecases.use_case import reads

_LISTING = "board timeline"
_MOST_OPEN, _MOST_RESOLVED, _MOST_OVERDUE = 200, 8, 20
_ENTRIES_A_PAGE, _MOST_FOLLOW_UPS, _MOST_LINKED, _MOST_ALSO_OPEN = 100, 100, 20, 5
_MOST_KEPT_ENTRIES, _MOST_REVISIONS = 300, 100


@dataclass(frozen=True, kw_only=True, slots=True)
class Overview:
    # Worst first, and drills last.
    open: list[Incident]
    open_total: int
    # By when they ended.
    resolved: list[Incident]
    overdue: Page[FollowUp]
    # Outages that cleared by themselves, and that nobody has counted or dismissed.
    unreviewed: list[Incident]
    is_empty: bool


@reads
def get_overview(tx: Transaction, zone: tzinfo) -> Overview:
    worst, total = incidents.worst_open(tx, _MOST_OPEN)
    return Overview(
        open=worst,
        open_total=total,
        resolved=board.latest_resolved(tx, _MOST_RESOLVED),
        overdue=list_follow_ups.run(tx, ListFollowUps(status="overdue", limit=_MOST_OVERDUE), zone=zone),
        unreviewed=list_unreviewed.run(tx),
        is_empty=not board.has_incidents(tx),
    )


@dataclass(frozen=True, kw_only=True)
class FullIncident(Details):
    """An incident with all that belongs to it. Entries and follow-ups include those of the incidents merged into it."""

    # Oldest first, with the cursors of the pages on either side.
    entries: list[Entry]
    older: str | None
    newer: str | None
    # The cursor for `keep`, if this page moves on with new entries.
    first: str | None
    latest_update: Entry | None
    recurrences: list[int]
    also_open: list[Incident]


@reads
def get_record(
    tx: Transaction, number: int, *, before: str | None = None, after: str | None = None, keep: str | None = None
) -> FullIncident:
    """The timeline's latest page, or the one `before` or `after` a cursor.

    `keep` is the first entry of a latest page that someone is reading. That page then grows, and drops none.
    """
    details = get_incident.run(tx, GetIncident(id=number), most_entries=0, most_follow_ups=_MOST_FOLLOW_UPS)
    incident = details.incident
    family = [number, *incidents.merged_into(tx, number, with_drills=False)]
    entries, older, newer = _timeline_page(tx, family, before, after, keep)
    others = incidents.worst_open(tx, _MOST_ALSO_OPEN + 1)[0] if incident.is_open else []
    return FullIncident(
        **vars(details),
        entries=entries,
        older=older,
        newer=newer,
        first=_cursor(number, entries[0]) if entries and not (before or after) else None,
        latest_update=timeline.last_of_kind(tx, number, "update"),
        recurrences=board.recurrences(tx, number, _MOST_LINKED),
        also_open=[other for other in others if other.id != number][:_MOST_ALSO_OPEN],
    )


def _timeline_page(
    tx: Transaction, family: Sequence[int], before: str | None, after: str | None, keep: str | None
) -> tuple[list[Entry], str | None, str | None]:
    number, cursor = family[0], keep or after or before
    key = read_cursor((_LISTING, number), cursor, NextStep.RESTART_TIMELINE, size=2) if cursor else None
    start = (key[0], key[1] - 1) if key and keep else key
    limit = _MOST_KEPT_ENTRIES if keep else _ENTRIES_A_PAGE
    entries = timeline.entries_from(tx, family, start, limit, forward=bool(keep or after))
    entries.sort(key=timeline.sort_key)
    if not entries:
        return [], None, None

    def cursor_beyond(entry: Entry, *, forward: bool) -> str | None:
        has_more = timeline.entries_from(tx, family, timeline.sort_key(entry), 1, forward=forward)
        return _cursor(number, entry) if has_more else None

    return entries, cursor_beyond(entries[0], forward=False), cursor_beyond(entries[-1], forward=True)


def _cursor(number: int, entry: Entry) -> str:
    return make_cursor((_LISTING, number), *timeline.sort_key(entry))


@reads
def list_revisions(tx: Transaction, number: int) -> list[board.Revision]:
    return board.revisions(tx, number, _MOST_REVISIONS)


find_entry = reads(board.entry)
find_incidents = reads(incidents.by_ids)
