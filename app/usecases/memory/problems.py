"""What keeps breaking: the problems that a viewer can see, for the statistics and for `times`."""

import asyncio
import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.memory.problems import Cause, Pair, Problem, SameMeaning, as_groups, find_problems
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.store.queries.memory import problems as queries
from incident_log.app.store.queries.review import follow_ups
from incident_log.app.store.queries.search.filters import Filters
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.memory.indexing import Meaning
from incident_log.app.usecases.use_case import reads

# Problems are made from this many of the latest causes and links. Comparing causes takes time by their square.
MOST_CAUSES, MOST_LINKS = 3_000, 5_000


class Grouped(NamedTuple):
    groups: list[dict[str, Any]]
    is_truncated: bool
    # By the group's key, the soonest due first.
    open_follow_ups: dict[str, list[FollowUp]]
    # By the group's key, its incidents within the filters.
    members: dict[str, frozenset[int]]
    # The incidents that count, and state no cause that could be compared.
    without_cause: list[int]

    @property
    def uncompared(self) -> int:
        return len(self.without_cause)


@dataclass(frozen=True, slots=True)
class _Evidence:
    counted: frozenset[int]
    links: tuple[Pair, ...]
    causes: tuple[Cause, ...]
    has_more_links: bool
    # The model's, if there is one.
    chance: float | None


def grouped(tx: Transaction, filters: Filters, meaning: Meaning | None) -> Grouped:
    """The problems that two or more of the incidents within the filters had, the most frequent first."""
    causes = _latest_causes(tx, filters, meaning, MOST_CAUSES + 1)
    evidence = _read_evidence.run(tx, meaning, also=causes[:MOST_CAUSES])
    within = {each.incident for each in causes[:MOST_CAUSES]}
    within.update(queries.counted(tx, {number for link in evidence.links for number in link}, filters))
    # Follow-ups are those of the whole problem, whatever the filters.
    whole_of = {part: problem for problem in _problems_in(evidence) if len(part := problem & within) > 1}
    undone = follow_ups.by_survivor(tx, frozenset[int]().union(*whole_of.values()), only_open=True)
    shown = [number for part in whole_of for number in part]
    tx.private_reads.update(queries.private_among(tx, {*shown, *undone}))
    is_truncated = len(causes) > MOST_CAUSES or evidence.has_more_links
    result = Grouped([], is_truncated, {}, {}, queries.without_cause(tx, filters))
    for part, group in as_groups(whole_of, queries.members(tx, shown), evidence.links):
        items = [item for number in whole_of[part] for item in undone.get(number, ())]
        result.open_follow_ups[group["key"]] = sorted(items, key=follow_ups.sort_key)
        result.members[group["key"]] = part
        result.groups.append(group | {"open_follow_ups": len(items)})
    return result


async def by_incident(log: Log, viewer: Viewer, meaning: Meaning | None, version: int) -> dict[int, Problem]:
    """The problem of each incident that is part of one. This is kept until a cause or a link changes."""
    unsaved = meaning and frozenset((each.incident, each.cause) for each in meaning.unsaved.values() if each.cause)
    key = (version, unsaved, viewer.sees_all or frozenset(viewer.members))
    if (found := log.known_problems.get(key)) is None:
        problems = await asyncio.to_thread(_problems_in, await _read_evidence(log, viewer, meaning))
        found = log.known_problems[key] = {number: problem for problem in problems for number in problem}
    return found


@reads
def _read_evidence(tx: Transaction, meaning: Meaning | None, also: Sequence[Cause] = ()) -> _Evidence:
    """The latest links and causes of the whole log, and `also` these older causes."""
    links = queries.links(tx, MOST_LINKS + 1)
    has_more_links = len(links) > MOST_LINKS
    del links[MOST_LINKS:]
    # A link to an incident that was later merged counts for the survivor.
    links += queries.merges(tx, {number for link in links for number in link})
    causes = dict.fromkeys([*_latest_causes(tx, Filters(), meaning, MOST_CAUSES), *also])
    counted = queries.counted(tx, {number for link in links for number in link}, Filters())
    counted += [each.incident for each in causes]
    chance = meaning.embedder.model.chance if meaning else None
    return _Evidence(frozenset(counted), tuple(links), tuple(reversed(causes)), has_more_links, chance)


def _latest_causes(tx: Transaction, filters: Filters, meaning: Meaning | None, limit: int) -> list[Cause]:
    causes = queries.latest_causes(tx, filters, meaning.embedder.model.id if meaning else None, limit)
    unsaved = meaning.unsaved if meaning else {}
    return [each._replace(vector=new.cause) if (new := unsaved.get(each.incident)) else each for each in causes]


# Most viewers see the same evidence, so one of them does the work. Only its hash is kept, and so no text.
@cached(LRUCache(8), key=hash, condition=threading.Condition())
def _problems_in(evidence: _Evidence) -> list[Problem]:
    same_meaning: SameMeaning | None = None
    if evidence.chance is not None:
        from incident_log.app.embedding import clustering  # It needs the extra `semantic`.

        same_meaning = functools.partial(clustering.same_meaning, chance=evidence.chance)
    return find_problems(evidence.counted, evidence.links, evidence.causes, same_meaning)
