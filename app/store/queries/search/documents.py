"""Keeping the text index, and the figures behind ranking, in step with the incidents."""

from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import bindparam, select

from incident_log.app.domain.incidents.bundle import IncidentBundle
from incident_log.app.domain.incidents.changeset import Changeset
from incident_log.app.domain.review.models import Postmortem
from incident_log.app.domain.search.document import PRIVATE, Document, StoredDocument
from incident_log.app.domain.text import compact_json
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.memory import vector_queue
from incident_log.app.store.tables import documents, follow_ups, terms
from incident_log.app.store.transaction import Transaction

_STORED = select(*(documents.c[name] for name in ("incident_id", *StoredDocument._fields))).where(
    is_listed(documents.c.incident_id)
)
_FREQUENCIES = select(terms.c.term, terms.c.documents).where(is_listed(terms.c.term, "terms"))
_DELETE = documents.delete().where(documents.c.incident_id == bindparam("gone"))
_FOLLOW_UPS = (
    select(follow_ups.c.title, follow_ups.c.url, follow_ups.c.owner)
    .where(follow_ups.c.incident_id == bindparam("number"))
    .order_by(follow_ups.c.id)
)
_FORGET = terms.delete().where(terms.c.term == bindparam("gone"), terms.c.documents <= 0)


def stored(tx: Transaction, numbers: Collection[int]) -> dict[int, StoredDocument]:
    """The documents of incidents that the caller has already loaded for its viewer."""
    found = tx.db.execute(_STORED, {"ids": list(numbers)}) if numbers else ()
    return {number: StoredDocument(*values) for number, *values in found}


def frequencies(tx: Transaction, wanted: list[str]) -> dict[str, int]:
    """How many incidents have each of these terms, if any has. Private incidents do not count."""
    return dict(tx.db.execute(_FREQUENCIES, {"terms": wanted}).all()) if wanted else {}


def follow_ups_of(tx: Transaction, number: int) -> Sequence[tuple[str, str | None, str | None]]:
    """The title, URL and owner of each of an incident's follow-ups, oldest first."""
    return tx.db.execute(_FOLLOW_UPS, {"number": number}).all()


def update(tx: Transaction, changesets: Sequence[Changeset]) -> None:
    """Add what changed to the stored documents, so that a note costs the same on a long timeline."""
    changesets = [each for each in changesets if each.entries or each.before != each.incident]
    old = stored(tx, [changeset.incident.id for changeset in changesets if changeset.before])
    new: dict[int, Document] = {}
    for changeset in changesets:
        number = changeset.incident.id
        new[number] = Document.load(old[number]) if number in old else Document()
        new[number].update(changeset.incident, changeset.entries)
        if any(entry.kind == "follow_up" for entry in changeset.entries):
            new[number].set_follow_ups(follow_ups_of(tx, number))
    replace(tx, old, new)


def set_postmortem(tx: Transaction, latest: Postmortem) -> None:
    """An `update` must follow, as it does for the timeline entry that records the postmortem."""
    old = stored(tx, [latest.incident_id])
    document = Document.load(old[latest.incident_id])
    document.set_postmortem(latest)
    replace(tx, old, {latest.incident_id: document})


def insert(tx: Transaction, bundles: Sequence[IncidentBundle]) -> None:
    replace(tx, {}, {bundle.incident.id: Document.of(bundle) for bundle in bundles})


def delete(tx: Transaction, number: int) -> None:
    replace(tx, stored(tx, [number]), {})


def replace(tx: Transaction, old: dict[int, StoredDocument], new: dict[int, Document]) -> None:
    """Take out the `old` documents and put in the `new`, where they differ."""
    dumps = {number: document.dump() for number, document in new.items()}
    added = {number: document for number, document in new.items() if dumps[number] != old.get(number)}
    removed = {number: Document.load(dump) for number, dump in old.items() if dump != dumps.get(number)}
    tx.execute_each(_DELETE, [{"gone": number} for number in removed])
    tx.insert(documents, [{"incident_id": number, **dumps[number]._asdict()} for number in added])
    rows = ([(each.position, number, each.tokens()) for number, each in side.items()] for side in (removed, added))
    tx.backend.text_index.replace(tx.db, *rows)
    _recount(tx, removed.values(), added.values())
    if any(dump.reason != (old[number].reason if number in old else None) for number, dump in dumps.items()):
        tx.add("problem_change")
    vector_queue.add(tx, [number for number in added if number not in old or dumps[number].terms != old[number].terms])


def _recount(tx: Transaction, removed: Collection[Document], added: Collection[Document]) -> None:
    """Update the figures behind ranking. Private incidents stay out, or they would sway an outsider's results."""
    before: Counter[str] = Counter()
    after: Counter[str] = Counter()
    for sign, side, counts in ((-1, removed, before), (1, added, after)):
        for document in side:
            if PRIVATE not in document.marks:
                counts.update(document.terms)
                tx.add("documents", sign)
                tx.add("document_terms", sign * document.length)
    # Sorted, so that the database walks its index once.
    changed = sorted({term for term, _ in before.items() ^ after.items()})
    if difference := {term: after.get(term, 0) - before.get(term, 0) for term in changed}:
        tx.db.execute(tx.backend.text_index.add_to_frequencies, {"amounts": compact_json(difference)})
    tx.execute_each(_FORGET, [{"gone": term} for term, amount in difference.items() if amount < 0])
