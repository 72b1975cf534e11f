"""How alike an incident is to a query: the cosine of their words, plus that of their vectors where there is a model."""

import functools
import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from incident_log.app.domain.memory.query import TITLE_REPEATS, Query
from incident_log.app.domain.search.document import HAS_CAUSE, READABLE
from incident_log.app.domain.search.terms import STOP_WORDS

# A term weighs its inverse document frequency to this power, since rare words tell an error from its neighbours.
_RARITY = 1.5
_VAGUE_WEIGHT = 0.15
# Every log counts as this many incidents larger, and every text as this many terms longer. Otherwise any shared word
# would be common in a small log, and decisive in a short title.
_PRIOR = 20
# What the words are worth beside a cosine of vectors, and what the same words in the same order add to them.
_WORDS, _PHRASES = 2.5, 0.15
# For the same service, and again for a recorded cause or fix.
_BONUS = 1.05
# The share of its score by the title that is added to an incident's score by a note.
_AGREEING = 0.3

# The cosine that unrelated texts seldom reach with the default model. Each model measures its own.
USUAL_CHANCE = 0.3
# The threshold starts there, and rises by this much with `Corpus.growth`.
_RISE = 0.11
# Times the threshold: what makes an incident alike by words alone, nearly alike, alike to a note, and strongly so.
_BY_WORDS, NEARLY, FOR_A_NOTE, STRONGLY = 0.085, 0.7, 1.3, 2.65
# An incident that has this much of a query is alike whatever its score, which a long write-up keeps low.
_MOST = 0.6


@functools.cache
def stress(count: int) -> float:
    """What a term counts for in a text that repeats it."""
    return 1 + math.log(count)


class Corpus(NamedTuple):
    """The figures of a log that ranking needs. They count public incidents only, so private ones sway nothing."""

    incidents: int
    # Of all their texts, in terms.
    length: int
    # How many incidents have each of a query's terms.
    frequencies: Mapping[str, int]

    @property
    def growth(self) -> float:
        """The best of n scores by chance grows with the root of log n. Here n is about the number of passages."""
        return math.sqrt(math.log10(1 + (self.incidents + self.length / 100) / _PRIOR))


class Candidate:
    def __init__(self, id: int, document: str, position: int, services: Sequence[str] = ()) -> None:
        """`document` is as `Document.dump` gives it, and `position` is higher for a later start."""
        self.id, self.position, self.services = id, position, services
        body, _, marks = document.rpartition("\n")
        self.marks = frozenset(marks.split())
        self.terms, self._title = _telling(body), body.partition("\n")[0]

    @functools.cached_property
    def stresses(self) -> dict[str, float]:
        counts = Counter(self.terms + _telling(self._title) * (TITLE_REPEATS - 1))
        return dict(zip(counts, map(stress, counts.values()), strict=True))


def _telling(terms: str) -> list[str]:
    return list(itertools.filterfalse(STOP_WORDS.__contains__, terms.split()))


class Scored(NamedTuple):
    score: float
    position: int
    candidate: Candidate


class Scorer:
    """A query, weighed against one log. `chance` is the cosine that the model gives unrelated texts at most."""

    def __init__(self, query: Query, corpus: Corpus, chance: float = USUAL_CHANCE) -> None:
        self.query = query
        is_counted = bool(query.source and not query.source.private)
        # How many other incidents have each term.
        self.others = {term: corpus.frequencies.get(term, 0) - is_counted for term in query.terms}
        rarity = {
            term: math.log((corpus.incidents + _PRIOR) / (max(others, 1) + 0.5)) ** _RARITY
            * (_VAGUE_WEIGHT if term in query.vague else 1)
            for term, others in self.others.items()
        }
        self.weights = {term: rarity[term] * stress(count) for term, count in query.terms.items()}
        self._norm, self._total = math.hypot(*self.weights.values()), math.fsum(self.weights.values())
        self._phrases = {pair: min(rarity[pair[0]], rarity[pair[1]]) for pair in query.phrases}
        self._all_phrases = math.fsum(self._phrases.values())
        self._threshold = chance + _RISE * corpus.growth

    @property
    def promise(self) -> float:
        """The weight of the query's rarest few terms that other incidents have too."""
        return sum(heapq.nlargest(5, (weight for term, weight in self.weights.items() if self.others[term] > 0)))

    def shared(self, candidate: Candidate) -> dict[str, float]:
        """The terms that both have, with their weights. None count if all are vague, unless they are both titles."""
        terms = self.weights.keys() & candidate.terms
        if terms <= self.query.vague and self.query.exact_title not in candidate.marks:
            return {}
        return {term: self.weights[term] for term in terms}

    def rank(self, candidates: Iterable[Candidate], cosines: Mapping[int, float], times: float = 1) -> list[Scored]:
        """Those that reach `times` the threshold: the best first, and among equals the latest."""
        itself = self.query.source and self.query.source.id
        scores = ((self._score(each, cosines.get(each.id), times), each) for each in candidates if each.id != itself)
        return sorted((Scored(score, each.position, each) for score, each in scores if score is not None), reverse=True)

    def _score(self, candidate: Candidate, cosine: float | None, times: float) -> float | None:
        """None unless the incident is alike."""
        shared, parts = self.shared(candidate), {}
        if shared:
            scale = self._norm * math.hypot(math.sqrt(_PRIOR), *candidate.stresses.values())
            parts = {term: weight * candidate.stresses[term] / scale for term, weight in shared.items()}
        phrases = self._share_of_phrases(candidate) if len(parts) > 1 else 0
        # Any one word may be shared by chance, so the strongest counts half.
        strongest = max(parts.values(), default=0)
        words = math.fsum(parts.values()) - strongest / 2 + _PHRASES * phrases
        # The words stand in for the meaning of a text that has no vector.
        score = _WORDS * words + (_WORDS * words if cosine is None else cosine)

        telling = [part for term, part in parts.items() if term not in self.query.vague]
        if self.query.is_note:
            is_alike = score >= times * self._threshold or (phrases > _MOST and len(telling) > 2)
        elif math.fsum(shared.values()) > _MOST * self._total:
            is_alike = True
        elif cosine is None:  # With no meaning to back it, the strongest word hardly counts.
            is_alike = math.fsum(telling) - 0.8 * strongest + _PHRASES * phrases >= _BY_WORDS * self._threshold
        else:
            is_alike = score >= times * self._threshold
        if not is_alike:
            return None
        same_service = not self.query.services.isdisjoint(map(str.casefold, candidate.services))
        return score * _BONUS ** (same_service + (HAS_CAUSE in candidate.marks))

    def _share_of_phrases(self, candidate: Candidate) -> float:
        """How much of the query the incident has word for word, however long it is: a pasted error, for one."""
        found = self._phrases.keys() & itertools.pairwise(candidate.terms)
        return math.fsum(self._phrases[pair] for pair in found) / self._all_phrases if found else 0


def merged(rankings: Sequence[Sequence[Scored]]) -> dict[Candidate, int]:
    """The rankings by an incident's fields and then by its notes as one, with the place of each one's best query.

    The best score decides, so a clue lifts an incident however vague the title. A title that agrees adds a little.
    """
    by_title = {each.candidate: each.score for each in rankings[0]}
    scored = [
        (score + (_AGREEING * by_title.get(candidate, 0) if place else 0), position, place, candidate)
        for place, ranking in enumerate(rankings)
        for score, position, candidate in ranking
    ]
    best_query: dict[Candidate, int] = {}
    for *_, place, candidate in sorted(scored, reverse=True):
        best_query.setdefault(candidate, place)
    return best_query


def readable_first(ranked: Sequence[Candidate], shown: int) -> list[Candidate]:
    """Those with something to read, and then those with only a title.

    If the best of the latter was among the first `shown`, it keeps the last of those places: it may be going on now.
    """
    bare = [each for each in ranked if each.marks.isdisjoint(READABLE)]
    readable = [each for each in ranked if not each.marks.isdisjoint(READABLE)]
    if bare and bare[0] in ranked[:shown]:
        readable.insert(shown - 1, bare.pop(0))
    return readable + bare
