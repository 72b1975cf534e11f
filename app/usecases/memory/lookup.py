"""One lookup of similar incidents: gather candidates for each of its queries, rank them, and load the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.memory.matches import Match
from incident_log.app.domain.memory.probes import QUICK, Effort
from incident_log.app.domain.memory.query import Query
from incident_log.app.domain.memory.ranking import (
    FOR_A_NOTE,
    NEARLY,
    USUAL_CHANCE,
    Candidate,
    Scorer,
    merged,
    readable_first,
)
from incident_log.app.domain.search.terms import query_terms
from incident_log.app.store.queries.memory import candidates
from incident_log.app.store.queries.search.filters import NO_FILTERS, Filters
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.memory import indexing
from incident_log.app.usecases.memory.indexing import Meaning
from incident_log.app.usecases.memory.rows import Hit, matches_for
from incident_log.app.usecases.use_case import reads

# How many similar incidents a responder is shown.
SHOWN = 3


@dataclass(frozen=True, slots=True)
class Lookup:
    queries: Sequence[Query]
    # For an incident's fields or a description. A note must match well, and a quick search finds those that do.
    effort: Effort
    # The places in the ranking that are wanted.
    page: slice = field(default_factory=lambda: slice(SHOWN))
    # Near misses may fill the result up to this many.
    room: int = 0
    filters: Filters = NO_FILTERS
    # Words that every match must have.
    words: str = ""
    notes_reach: float = FOR_A_NOTE
    meaning: Meaning | None = None
    # By passage, for the queries that the model can read.
    vectors: dict[str, bytes] = field(default_factory=dict)


class _Comparison(NamedTuple):
    scorer: Scorer
    vector: bytes | None
    cosines: dict[int, float]


class Compared(NamedTuple):
    """The candidates of all queries together, and each query's means of scoring them."""

    pool: list[Candidate]
    comparisons: list[_Comparison]


async def with_vectors(log: Log, viewer: Viewer, lookup: Lookup, skip: int | None) -> Lookup:
    """The lookup, ready to compare by meaning if there is a model. The incident `skip` need not be embedded for it."""
    if not (meaning := await indexing.catch_up(log, viewer, skip)):
        return lookup
    if meaning.serial > meaning.embedder.serial:
        await meaning.embedder.shared.run("index", lambda: indexing.refresh_index(log, meaning.embedder))
    made = await meaning.embedder.vectors_of([query.passage for query in lookup.queries])
    return replace(lookup, meaning=meaning, vectors=made)


@reads
def read_matches(tx: Transaction, lookup: Lookup) -> tuple[list[Match], Compared, int]:
    """The matches, what they were chosen from, and the version of the problems for their `times`."""
    compared = _compare(tx, lookup)
    best = _merged(*compared, lookup)[lookup.page]
    return matches_for(tx, best, lookup.words, lookup.meaning), compared, tx.count("problem_change")


@reads
def read_near_misses(tx: Transaction, lookup: Lookup, compared: Compared, among: set[int], most: int) -> list[Match]:
    """Those of the given incidents that are nearly alike."""
    pool = [each for each in compared.pool if each.id in among]
    return matches_for(tx, _merged(pool, compared.comparisons, lookup, NEARLY)[:most], lookup.words, lookup.meaning)


@reads
def read_found(tx: Transaction, lookup: Lookup) -> set[int]:
    """The incidents that any one of the queries would show."""
    pool, comparisons = _compare(tx, lookup)
    return {hit.candidate.id for each in comparisons for hit in _merged(pool, [each], lookup)[:SHOWN]}


def _compare(tx: Transaction, lookup: Lookup) -> Compared:
    meaning, filters, required = lookup.meaning, lookup.filters, query_terms(lookup.words)
    corpus = candidates.corpus_for(tx, lookup.queries)
    chance = meaning.embedder.model.chance if meaning else USUAL_CHANCE
    scorers = [Scorer(query, corpus, chance) for query in lookup.queries]
    pool: dict[int, Candidate] = {}
    for scorer in scorers:
        effort = QUICK if scorer.query.is_note else lookup.effort
        found = candidates.by_words(tx, scorer, effort, filters, required)
        if meaning and (vector := lookup.vectors.get(scorer.query.passage)):
            found += candidates.nearest(tx, meaning.neighbours(vector), effort.nearest, filters, required)
        pool |= {each.id: each for each in found}
    packed = meaning.vectors_of(tx, pool) if meaning and lookup.vectors else {}
    comparisons = []
    for scorer in scorers:
        vector = lookup.vectors.get(scorer.query.passage)
        cosines = meaning.embedder.model.cosines(vector, packed) if meaning and vector else {}
        comparisons.append(_Comparison(scorer, vector, cosines))
    return Compared(list(pool.values()), comparisons)


def _merged(pool: list[Candidate], comparisons: list[_Comparison], lookup: Lookup, leniency: float = 1) -> list[Hit]:
    """Each incident that is alike, with the query that it matches best."""
    rankings = [
        scorer.rank(pool, cosines, lookup.notes_reach if scorer.query.is_note else leniency)
        for scorer, _, cosines in comparisons
    ]
    best_query = merged(rankings)
    return [Hit(each, *comparisons[best_query[each]][:2]) for each in readable_first(list(best_query), SHOWN)]
