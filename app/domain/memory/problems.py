"""Problems: two or more incidents that `recurrence_of` links, or whose causes mean the same."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from incident_log.app.domain import views
from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.insights.statistics import Measurement, figures
from incident_log.app.domain.memory.causes import stated_cause, wording
from incident_log.app.domain.text import cut

Pair = tuple[int, int]
# The numbers of its incidents.
Problem = frozenset[int]
# Given causes' vectors and their texts' lengths, the pairs of places that mean the same.
SameMeaning = Callable[[Sequence[bytes], Sequence[int]], Iterable[Pair]]
_MOST_HANDLES, _SHOWN_CAUSE = 10, 200
_REMEMBERED_WORDINGS = 10_000


class Cause(NamedTuple):
    incident: int
    text: str
    vector: bytes | None


class Member(NamedTuple):
    incident: Measurement
    cause: str | None
    # The recorded cause if it says something, or else what the write-up states.
    reason: str | None


# Every new cause has the problems worked out again, and reading all the earlier ones would take most of that time.
# Only hashes are kept, and so no text.
@cached(LRUCache(_REMEMBERED_WORDINGS), key=hash, lock=threading.Lock())
def _wording(cause: str) -> int:
    """A hash of the words of a cause, in any order or form."""
    return hash(wording(stated_cause(cause)))


def find_problems(
    counted: Collection[int], links: Iterable[Pair], causes: Sequence[Cause], same_meaning: SameMeaning | None
) -> list[Problem]:
    """The problems among the `counted` incidents. Links may also pass through others."""
    groups = _DisjointSets(links)
    first_with: dict[int, Cause] = {}
    for cause in causes:
        words = _wording(cause.text)
        first = first_with.setdefault(words, cause)
        groups.join(first.incident, cause.incident)
        if cause.vector and not first.vector:
            first_with[words] = cause
    if same_meaning:
        embedded = [cause for cause in first_with.values() if cause.vector]
        vectors = [cause.vector for cause in embedded if cause.vector]
        for one, other in same_meaning(vectors, [len(cause.text) for cause in embedded]):
            groups.join(embedded[one].incident, embedded[other].incident)
    members = defaultdict(list)
    for number in counted:
        members[groups.find(number)].append(number)
    return [frozenset(numbers) for numbers in members.values() if len(numbers) > 1]


def as_groups(
    problems: Iterable[Problem], members: Iterable[Member], links: Iterable[Pair]
) -> list[tuple[Problem, dict[str, Any]]]:
    """Each problem with its group for the statistics: the most frequent first, and then the one that came back last."""
    in_order = sorted(members, key=lambda member: (member.incident.started_at, member.incident.id))
    place = {member.incident.id: place for place, member in enumerate(in_order)}
    linked, groups = _DisjointSets(links), []
    for problem in problems:
        places = sorted(place[number] for number in problem)
        group = _group([in_order[each] for each in places])
        if len(set(map(linked.find, problem))) > 1:
            group["inferred"] = True
        groups.append((len(places), places[-1], (problem, group)))
    return [pair for _, _, pair in sorted(groups, key=lambda each: each[:2], reverse=True)]


def _group(members: Sequence[Member]) -> dict[str, Any]:
    """`members` are in the order of their starts."""
    incidents = [member.incident for member in members]
    group: dict[str, Any] = {"key": incident_handle(incidents[0].id)}
    # The most usual wording, and among equals the earliest. One that was recorded beats one from a write-up.
    recorded = [member.cause for member in members if member.cause and member.cause == member.reason]
    for cause, _ in Counter(recorded or [member.reason for member in members if member.reason]).most_common(1):
        group["cause"] = cut(cause if len(cause) <= _SHOWN_CAUSE else stated_cause(cause), _SHOWN_CAUSE)
    spelling: dict[str, str] = {}
    services = Counter(spelling.setdefault(name.casefold(), name) for each in incidents for name in each.services)
    latest = [incident_handle(each.id) for each in incidents[::-1][:_MOST_HANDLES]]
    commonest = views.listed_names([name for name, _ in services.most_common()])
    return group | figures(incidents) | {"incidents": latest, "services": commonest}


class _DisjointSets:
    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._parents: dict[int, int] = {}
        for one, other in pairs:
            self.join(one, other)

    def find(self, item: int) -> int:
        path = []
        while item in self._parents:
            path.append(item)
            item = self._parents[item]
        for passed in path:
            self._parents[passed] = item
        return item

    def join(self, one: int, other: int) -> None:
        one, other = self.find(one), self.find(other)
        if one != other:
            self._parents[other] = one
