"""What a similar incident's row shows beside its fields: its write-up, the passage that matched, and follow-ups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from incident_log.app.domain.memory.embeddings import passage_key
from incident_log.app.domain.memory.matches import SHOWN_PASSAGE, Match, hides_text, lacks_cause_or_fix, shown_text
from incident_log.app.domain.memory.passages import paragraphs, passages_of, sentences
from incident_log.app.domain.memory.ranking import Candidate, Scorer
from incident_log.app.domain.memory.wording import is_clue
from incident_log.app.domain.search.document import HAS_NOTES, HAS_POSTMORTEM
from incident_log.app.domain.search.terms import stored_terms
from incident_log.app.domain.text import cut
from incident_log.app.store.queries.incidents import incidents
from incident_log.app.store.queries.memory import write_ups
from incident_log.app.store.queries.memory.write_ups import Texts
from incident_log.app.store.queries.review import follow_ups
from incident_log.app.store.queries.search import excerpts
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.memory.indexing import Meaning

_MOST_FOLLOW_UPS = 3


class Hit(NamedTuple):
    """A candidate that is alike, with the query that it matches best."""

    candidate: Candidate
    scorer: Scorer
    vector: bytes | None


def matches_for(tx: Transaction, hits: Sequence[Hit], words: str, meaning: Meaning | None) -> list[Match]:
    """`words` are those that a search required. A row shows them rather than the passage that was alike."""
    if not (loaded := incidents.by_ids(tx, [hit.candidate.id for hit in hits])):
        return []
    # One that an earlier transaction found may have been purged or made private since.
    hits = [hit for hit in hits if hit.candidate.id in loaded]
    numbers = [hit.candidate.id for hit in hits]
    undone = follow_ups.by_survivor(tx, numbers, only_open=True)
    longer = [hit.candidate.id for hit in hits if hit.candidate.marks & {HAS_NOTES, HAS_POSTMORTEM}]
    texts = {number: Texts(incident, [], None) for number, incident in loaded.items()} | write_ups.texts(tx, longer)
    found = [
        Match(loaded[each], 1, tuple(undone.get(each, [])[:_MOST_FOLLOW_UPS]), write_up=_write_up(texts[each]))
        for each in numbers
    ]
    if words:
        snippets = excerpts.for_query(tx, words, list(loaded.values()))
        return [replace(each, snippet=snippets.get(each.incident.id)) for each in found]
    shown = {each.incident.id: shown_text(each) for each in found if each.incident.id in longer or hides_text(each)}
    partly_shown = [hit for hit in hits if hit.candidate.id in shown]
    wanted = {hit.candidate.id: _terms_to_show(hit, shown[hit.candidate.id]) for hit in partly_shown}
    snippets = excerpts.for_terms(tx, wanted, list(loaded.values()))
    for hit in partly_shown:
        if meaning and hit.vector and (number := hit.candidate.id) not in snippets:
            snippets[number] = _nearest_passage(tx, meaning, hit.vector, texts[number], shown[number])
    return [replace(each, snippet=snippets.get(each.incident.id) or None) for each in found]


def _write_up(texts: Texts) -> str | None:
    incident = texts.incident
    if incident.summary or not lacks_cause_or_fix(incident):
        return None
    clues = [each.text for each in texts.notes if is_clue(each.kind, each.text)]
    return " ".join(paragraphs(texts.postmortem or "") or sentences(clues)) or None


def _terms_to_show(hit: Hit, shown: str) -> frozenset[str]:
    """The terms that the incident shares with the query, unless the row already shows most of them, by weight."""
    shared = hit.scorer.shared(hit.candidate)
    unshown = shared.keys() - set(stored_terms(shown))
    if 2 * sum(shared[term] for term in unshown) <= sum(shared.values()):
        return frozenset()
    return frozenset(sorted(shared, key=lambda term: (-shared[term], term))[: excerpts.MOST_TERMS])


def _nearest_passage(tx: Transaction, meaning: Meaning, vector: bytes, texts: Texts, shown: str) -> str:
    """What the row does not show of the passage that is nearest in meaning."""
    passages = passages_of(texts.incident, [each.text for each in texts.notes], texts.postmortem).texts
    shown_sentences = sentences([shown])
    unshown = {passage_key(text): _without(text, shown_sentences) for text in passages}
    if not any(unshown.values()):
        return ""
    cosines = meaning.embedder.model.cosines(vector, meaning.passages_of(tx, texts.incident.id))
    return cut(unshown.get(max(cosines, key=cosines.__getitem__, default=""), ""), SHOWN_PASSAGE)


def _without(passage: str, shown: Sequence[str]) -> str:
    for sentence in shown:
        passage = passage.replace(sentence.removesuffix("…"), "", 1)
    return " ".join(passage.split())
