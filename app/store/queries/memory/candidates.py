"""Gathering a bounded set of candidates from all history, for `domain.memory.ranking` to rank.

They are real incidents only: no drills, duplicates or cleared alerts. Every limit here applies after the viewer's
predicate and the filters.
"""

import functools
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Float, Select, bindparam, func, or_, select, union_all

from incident_log.app.domain.memory.probes import THOROUGH, Effort, probes_for
from incident_log.app.domain.memory.query import Query
from incident_log.app.domain.memory.ranking import Candidate, Corpus, Scorer
from incident_log.app.domain.search.document import ANYWHERE, NOT_REAL
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.search import documents
from incident_log.app.store.queries.search.filters import Filters, Shape, conditions
from incident_log.app.store.queries.search.scope import Scope, ScopeShape, matching, select_filtered
from incident_log.app.store.tables import documents as documents_table
from incident_log.app.store.tables import incidents
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

if TYPE_CHECKING:  # It imports numpy.
    from incident_log.app.embedding.sign_index import Neighbours

# Of the incidents that have some required words, this many of the latest are compared by meaning.
_MOST_WITH_WORDS = 5_000
# If several filters together pass no more than this many incidents, all of those are candidates.
_MOST_UNPROBED = 200
# The nearest incidents are tested first: a few more than are wanted, and then many times as many.
_SPARE, _WIDER = 6, 8

_IS_REAL = ~incidents.c.drill & or_(incidents.c.outcome.is_(None), incidents.c.outcome.not_in(["duplicate", "cleared"]))
_REAL: Select[Any] = select(incidents.c.id).where(_IS_REAL, is_visible(incidents.c.id))
_IS_LISTED = is_listed(incidents.c.id)
_DOCUMENTS = select(documents_table.c.incident_id, documents_table.c.terms, documents_table.c.position)
_WITH_SERVICES = _DOCUMENTS.add_columns(incidents.c.services).join_from(documents_table, incidents)
_LISTED_CANDIDATES = _WITH_SERVICES.where(_IS_LISTED, is_visible(incidents.c.id))


def corpus_for(tx: Transaction, queries: Sequence[Query]) -> Corpus:
    terms = list({term for query in queries for term in query.terms})
    return Corpus(tx.count("documents"), tx.count("document_terms"), documents.frequencies(tx, terms))


def ranked(tx: Transaction, query: Query, filters: Filters) -> list[int]:
    """The incidents that share enough words with the query, the most alike first."""
    scorer = Scorer(query, corpus_for(tx, [query]))
    return [each.candidate.id for each in scorer.rank(by_words(tx, scorer, THOROUGH, filters), {})]


def by_words(
    tx: Transaction, scorer: Scorer, effort: Effort, filters: Filters, required_terms: Sequence[str] = ()
) -> list[Candidate]:
    if not (probes := probes_for(scorer, effort)):
        return []
    scope = Scope.of(tx, filters)
    required = [[ANYWHERE + term] for term in required_terms]
    # Filters that seldom meet take a pass over the index, which each probe would repeat.
    if len(filters.clauses()) > 1:
        words = {"words": scope.expression(required, unless=[[NOT_REAL]]), "limit": _MOST_UNPROBED + 1}
        if len(passing := tx.select(_matching_query(scope.shape), scope.parameters | words).all()) <= _MOST_UNPROBED:
            return by_ids(tx, [row[0] for row in passing])
    # One more, since the query's own incident is found too.
    parameters = scope.parameters | {"limit": effort.depth + 1, "pool": effort.pool + 1}
    for place, probe in enumerate(probes):
        parameters[f"words{place}"] = scope.expression(probe.clauses + required)
        parameters[f"worth{place}"] = probe.worth
    query = _probing_query(scope.shape, len(probes), with_services=bool(scorer.query.services))
    return [Candidate(*row) for row in tx.select(query, parameters).all()]


@functools.cache
def _matching_query(shape: ScopeShape) -> Select[Any]:
    return matching(shape, "words")


@functools.lru_cache(maxsize=256)
def _probing_query(shape: ScopeShape, probes: int, *, with_services: bool) -> Select[*tuple[Any, ...]]:
    found = [matching(shape, f"words{place}", many=True).subquery() for place in range(probes)]
    worths = [bindparam(f"worth{place}", type_=Float).label("worth") for place in range(probes)]
    parts = (select(part.c.id, part.c.position, worth) for part, worth in zip(found, worths, strict=True))
    hits = union_all(*parts).subquery()
    order = (func.sum(hits.c.worth).desc(), func.max(hits.c.position).desc())
    pool = select(hits.c.id).group_by(hits.c.id).order_by(*order).limit(bindparam("pool"))
    return (_WITH_SERVICES if with_services else _DOCUMENTS).where(documents_table.c.incident_id.in_(pool))


def nearest(
    tx: Transaction, ordering: "Neighbours", count: int, filters: Filters, required_terms: Sequence[str] = ()
) -> list[Candidate]:
    """The first `count` incidents of the ordering that the viewer sees and the filters pass."""
    if required_terms:
        scope = Scope.of(tx, filters)
        words = scope.expression([[ANYWHERE + term] for term in required_terms])
        rows = tx.select(_matching_query(scope.shape), scope.parameters | {"words": words, "limit": _MOST_WITH_WORDS})
        return by_ids(tx, ordering.among([row.id for row in rows]).nearest(count))
    for size in (count + _SPARE, count * _WIDER):
        window = ordering.nearest(size)
        rows = tx.select(_passing_query(filters.shape()), filters.parameters() | {"ids": window})
        passing = {row[0]: row for row in rows.all()}
        if len(passing) >= count or len(window) < size:
            return [Candidate(*row) for row in [passing[each] for each in window if each in passing][:count]]
    # Few pass, so it is quicker to list them all than to go on testing. The result is the same.
    return by_ids(tx, ordering.among(select_filtered(tx, _REAL, filters).scalars().all()).nearest(count))


@functools.cache
def _passing_query(shape: Shape) -> Select[*tuple[Any, ...]]:
    return _LISTED_CANDIDATES.where(_IS_REAL, *conditions(shape))


def by_ids(tx: Transaction, numbers: Collection[int]) -> list[Candidate]:
    rows = tx.select(_LISTED_CANDIDATES, {"ids": list(numbers)}).all() if numbers else ()
    return [Candidate(*row) for row in rows]
