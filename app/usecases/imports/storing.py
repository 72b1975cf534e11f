"""Storing records: everything is checked first, and then written in short batches."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.imports.conversion import ConvertedRecord, add_updates, import_actor
from incident_log.app.domain.imports.record import ImportCounts, LooseUpdates, Origin, SourceRecord, identity_by_id
from incident_log.app.domain.incidents.changeset import Changeset
from incident_log.app.domain.text import plural
from incident_log.app.store.queries.imports import imports
from incident_log.app.store.queries.incidents import incidents, timeline
from incident_log.app.store.queries.review import postmortems
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.imports import bulk
from incident_log.app.usecases.imports.bulk import Progress
from incident_log.app.usecases.imports.hiding import Hiding
from incident_log.app.usecases.imports.matching import Matches
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.review.postmortems import add_revision

# A change to an incident, and the next revision of its postmortem if there is one.
_Write = tuple[Changeset, str | None]
# For what costs several statements each.
_SMALL_BATCH = 100
_SECONDS_A_BATCH = 0.4


@dataclass(frozen=True, kw_only=True)
class Import:
    # Oldest first, and each identity once.
    items: Sequence[SourceRecord]
    loose_updates: Sequence[LooseUpdates] = ()
    skip_duplicates: bool = False
    dry_run: bool = False


@dataclass(frozen=True, slots=True)
class _Plan:
    """What to write for one batch."""

    changesets: list[_Write]
    origins: list[Origin]
    # The batch's keys that the log has already.
    known: dict[str, Origin]


class _Tally(NamedTuple):
    counts: ImportCounts
    # The incidents that a record was matched to, and the records whose incident was made private.
    claimed: set[int]
    hidden: set[str]


def import_records(log: Log, viewer: Viewer, command: Import, counts: ImportCounts, progress: Progress) -> None:
    """Store the records, and add to `counts` what became of each."""
    matches = Matches(command.items)
    has_database = bool(log.store.revision())
    if has_database:
        log.store.open(upgrade=not command.dry_run)
        with log.store.reading(viewer) as tx:
            matches.find_in_log(tx)
    matches.find_among_files()
    hiding = Hiding()
    # First, so that a private record's new text is never public.
    private = [item for item in command.items if item.known_as and item.record.is_private]
    for batch in bulk.batches(private, _SMALL_BATCH):
        with log.store.reading(viewer) if command.dry_run else bulk.writing_batch(log, viewer) as tx:
            hiding.apply(tx, batch, dry_run=command.dry_run)
    counts.warnings += hiding.warnings()
    items = _to_store(command, matches, counts)
    tally = _Tally(counts, matches.claimed, hiding.hidden)
    if not command.dry_run:
        orphans = _store_all(log, viewer, items, command.loose_updates, tally, progress)
    elif has_database:
        with log.store.reading(viewer) as tx:
            for batch in bulk.batches(items):
                _plan(tx, batch, tally, dry_run=True)
            orphans = _loose_changesets(tx, command.loose_updates, counts)[1]
    else:
        counts.imported, orphans = len(items), len(command.loose_updates)
    if orphans:
        counts.warnings.append(
            f"The updates of {plural(orphans, 'incident')} are left out, because neither the files nor the log "
            "hold it. Import the incidents together with their updates."
        )


def _to_store(command: Import, matches: Matches, counts: ImportCounts) -> list[SourceRecord]:
    items, duplicates = [], matches.likely_duplicates() if command.skip_duplicates else set()
    if not command.skip_duplicates:
        counts.warnings += matches.warnings()
    for item in command.items:
        reason: str | None = "duplicates" if id(item) in duplicates else item.record.skipped
        # Maintenance that an earlier import took for an incident is corrected.
        if reason and not (reason == "maintenance" and item.known_as):
            counts.skipped[reason] += 1
        else:
            items.append(item)
    return items


def _store_all(
    log: Log,
    viewer: Viewer,
    items: Sequence[SourceRecord],
    loose_updates: Sequence[LooseUpdates],
    tally: _Tally,
    progress: Progress,
) -> int:
    """Return how many of the loose updates found no incident."""
    counts = tally.counts
    done = orphans = 0
    for batch in _even_batches(items):
        with bulk.writing_batch(log, viewer) as tx:
            _save(tx, _plan(tx, batch, tally, dry_run=False))
        done += len(batch)
        progress(done, len(items))
    for batch in bulk.batches([item for item in items if item.record.merged_into], _SMALL_BATCH):
        with bulk.writing_batch(log, viewer) as tx:
            _link_merged(tx, batch)
    for updates in bulk.batches(loose_updates, _SMALL_BATCH):
        with bulk.writing_batch(log, viewer) as tx:
            changesets, unknown = _loose_changesets(tx, updates, counts)
            incidents.save(tx, *changesets, announce=False)
        orphans += unknown
    if counts.imported > bulk.BATCH:
        bulk.finish(log)
    return orphans


def _even_batches(items: Sequence[SourceRecord]) -> Iterator[Sequence[SourceRecord]]:
    """Batches that each hold the writer's lock briefly, even with long records or on a busy machine."""
    start = work = 0
    limit = bulk.BATCH // 2
    for end, item in enumerate(items, start=1):
        record = item.record
        texts = (record.summary, record.cause, record.fix, record.postmortem, *(each.text for each in record.updates))
        work += 1 + len(record.updates) // 2 + sum(map(len, filter(None, texts))) // 500
        # These take statements of their own.
        work += (3 if item.known_as else 0) + (10 if record.postmortem else 0)
        if work >= limit or end == len(items):
            began = time.perf_counter()
            yield items[start:end]
            affordable = int(work * _SECONDS_A_BATCH / (time.perf_counter() - began))
            limit = max(_SMALL_BATCH, min(affordable, 2 * limit, bulk.BATCH))
            start, work = end, 0


def _plan(tx: Transaction, batch: Sequence[SourceRecord], tally: _Tally, *, dry_run: bool) -> _Plan:
    """Count each record, and give what must be written for it."""
    counts = tally.counts
    known = imports.known(tx, {key for item in batch for key in (item.known_as, *item.stored_keys) if key})
    changesets: list[_Write] = []
    origins: list[Origin] = []
    for item in batch:
        origin = known.get(item.known_as or item.stored_keys[0])
        # A record that was not matched can still be known by now, through another import.
        if not origin or (not item.known_as and origin.incident_id in tally.claimed):
            counts.imported += 1
            if not dry_run:
                converted = ConvertedRecord(item.record, item.source)
                changeset = converted.create(tx.add("incident"), tx.now)
                changesets.append((changeset, converted.postmortem))
                origins += item.origins(changeset.incident.id)
        elif origin.frozen and item.identity in tally.hidden:
            counts.updated += 1
        elif origin.frozen:
            counts.skipped["purged or redacted here"] += 1
        elif item.record.is_older_than(origin.changed_at):
            counts.unchanged += 1
        else:
            current = item.origins(origin.incident_id)
            change = _amendment(tx, item, origin) if origin.content_hash != current[0].content_hash else None
            if change:
                changesets.append(change)
            is_updated = bool(change) or item.identity in tally.hidden
            counts.updated += is_updated
            counts.unchanged += not is_updated
            origins += [each for each in current if change or known.get(each.identity) != each]
    return _Plan(changesets, origins, known)


def _amendment(tx: Transaction, item: SourceRecord, origin: Origin) -> _Write | None:
    converted, number = ConvertedRecord(item.record, item.source), origin.incident_id
    # Without a later time of change, the record did not move on. It was corrected, or is read differently.
    is_correction = item.record.changed_at == origin.changed_at
    incident = incidents.get(tx, number)
    merged = incidents.by_ids(tx, incidents.merged_into(tx, number, with_drills=False))
    if any("duplicate_of" in each.set_by_people for each in merged.values()):
        converted.keep_inherited(incident)
    changeset = converted.amend(incident, tx.now, _written(tx, number), is_correction=is_correction)
    markdown = None if "postmortem" in changeset.incident.set_by_people else converted.postmortem
    if markdown and (current := postmortems.find(tx, number)) and current.markdown == markdown:
        markdown = None
    return (changeset, markdown) if changeset.entries or markdown else None


def _written(tx: Transaction, number: int) -> set[tuple[datetime, str]]:
    return {(entry.at, entry.text) for entry in timeline.entries_from(tx, [number], start=None, limit=None)}


def _save(tx: Transaction, plan: _Plan) -> None:
    changesets = plan.changesets
    incidents.save(tx, *(changeset for changeset, _ in changesets), announce=False)
    imports.forget_content(tx, [changeset.incident.id for changeset, _ in changesets if changeset.before])
    imports.put(tx, plan.origins, stored=plan.known)
    for saved, markdown in changesets:
        if markdown:
            changeset = Changeset(saved.incident, saved.actor, tx.now, saved.incident.resolved_at)
            add_revision(tx, changeset, postmortems.find(tx, saved.incident.id), markdown, final=True)
            incidents.save(tx, changeset, announce=False)


def _loose_changesets(
    tx: Transaction, batch: Sequence[LooseUpdates], counts: ImportCounts
) -> tuple[list[Changeset], int]:
    """The entries to add to incidents that an earlier import brought, and how many incidents are not known."""
    changesets, unknown = [], 0
    for loose in batch:
        identity = identity_by_id(loose.source, loose.source_id)
        if not (origin := imports.known(tx, [identity]).get(identity)):
            unknown += 1
        elif origin.frozen:
            counts.skipped["purged or redacted here"] += 1
        else:
            changeset = Changeset(incidents.get(tx, origin.incident_id), import_actor(loose.source), tx.now)
            add_updates(changeset, loose.updates, _written(tx, origin.incident_id))
            if changeset.entries:
                changesets.append(changeset)
            else:
                counts.unchanged += 1
    counts.updated += len(changesets)
    return changesets, unknown


def _link_merged(tx: Transaction, batch: Sequence[SourceRecord]) -> None:
    """Afterwards, because what a record was merged into can come later in the files."""
    for item in batch:
        other = identity_by_id(item.source, item.record.merged_into or "")
        known = imports.known(tx, [item.identity, other])
        pair = [incidents.find(tx, known[key].incident_id) if key in known else None for key in (item.identity, other)]
        incident, target = pair
        if not (incident and target) or incident.outcome != "duplicate" or incident.duplicate_of:
            continue
        # As in any merge, the audiences must be equal, or the link would show that a private incident exists.
        is_acyclic = all(link.id != incident.id for link in incidents.merge_chain(tx, target))
        if is_acyclic and incident.has_audience(target.visible_to):
            changeset = Changeset(incident, import_actor(item.source), tx.now, incident.resolved_at)
            changeset.set("duplicate_of", target.id)
            changeset.record_changes("merged")
            incidents.save(tx, changeset, announce=False)
