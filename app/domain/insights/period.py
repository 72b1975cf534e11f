"""The incidents of a span of time, and the figures that depend on where it begins and ends."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any, Literal, Self

from incident_log.app.domain.incidents.labels import label_matches
from incident_log.app.domain.insights.statistics import Measured, Measurement, exclusion, figures, is_untimed
from incident_log.app.domain.times import minutes_between, monday_of
from incident_log.app.domain.vocabulary import Grouping

# The group of the incidents that have no service, or no label.
NO_KEY = "(none)"
SERIOUS = ("sev1", "sev2")
# Serious alerts that cleared by themselves after this long were probably an outage that was worked on elsewhere.
UNREVIEWED_AFTER = timedelta(minutes=15)
# The review also looks for titles that came back.
Split = Grouping | Literal["title"]
_YEAR_ONE = datetime(1, 1, 2, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Period:
    since: datetime
    until: datetime
    now: datetime
    # Those that started in it, oldest first, whether they count or not.
    incidents: Sequence[Measurement]
    # Those that started before it and had not ended. They add impact, and nothing else.
    carried_over: Sequence[Measurement] = ()

    @property
    def counted(self) -> list[Measurement]:
        return [each for each in self.incidents if not exclusion(each)]

    @property
    def previous_since(self) -> datetime:
        """When the equal span before this one began."""
        return self.since - min(self.until - self.since, self.since - _YEAR_ONE)

    def where(self, test: Callable[[Measurement], bool]) -> Self:
        """The same span, with only the incidents that pass."""
        incidents, carried_over = (list(filter(test, each)) for each in (self.incidents, self.carried_over))
        return replace(self, incidents=incidents, carried_over=carried_over)

    def parts(self, members: Mapping[str, Collection[int]]) -> dict[str, Self]:
        """For each key, the same span with only the incidents that have these numbers."""
        by_number = {each.id: each for each in self.incidents}
        return {
            key: replace(self, incidents=[by_number[number] for number in sorted(numbers)], carried_over=())
            for key, numbers in members.items()
        }

    def totals(self) -> dict[str, Any]:
        """In the shape of `results.Figures`."""
        return figures(self.incidents) | {"minutes_of_impact": self.minutes_of_impact()}

    def impacts(self) -> dict[Measurement, tuple[datetime, datetime]]:
        """When each incident that counts had impact, as far as that lies within the span."""
        found = {}
        for incident in (*self.carried_over, *self.incidents):
            if not exclusion(incident) and not is_untimed(incident):
                ends = (incident.mitigated_at, incident.resolved_at, self.until, self.now)
                start, end = max(incident.started_at, self.since), min(filter(None, ends))
                if start < end:
                    found[incident] = start, end
        return found

    def minutes_of_impact(self) -> float:
        """Overlaps count once."""
        minutes, reached = 0.0, self.since
        for start, end in sorted(self.impacts().values()):
            if end > reached:
                minutes += minutes_between(max(start, reached), end)
                reached = end
        return round(minutes, 1)

    def unreviewed(self) -> list[Measurement]:
        return sorted(filter(is_unreviewed, self.incidents), key=worst_first)

    def split(self, by: Split, zone: tzinfo = UTC, label: str | None = None) -> dict[str, Self]:
        """Each group's part of the period, in the order of the keys. `label` limits the labels that are keys."""
        members: defaultdict[str, tuple[list[Measurement], list[Measurement]]] = defaultdict(lambda: ([], []))
        spelling: dict[str, str] = {}
        for side, incidents in enumerate((self.incidents, self.carried_over)):
            for incident in incidents:
                for key in self._keys(incident, by, zone, label):
                    members[spelling.setdefault(key.casefold(), key)][side].append(incident)
        return {key: replace(self, incidents=own, carried_over=older) for key, (own, older) in sorted(members.items())}

    def group(self, by: Split, key: str, zone: tzinfo) -> Self:
        """One part of `split`."""
        return self.where(lambda each: key.casefold() in map(str.casefold, self._keys(each, by, zone, None)))

    def _keys(self, incident: Measurement, by: Split, zone: tzinfo, label: str | None) -> Sequence[str]:
        if by == "service":
            return incident.services or [NO_KEY]
        if by == "label":
            return [each for each in incident.labels if not label or label_matches(label, each)] or [NO_KEY]
        if by == "severity":
            return [incident.severity]
        if by in ("alert", "title"):
            return [incident.title] if by == "title" or is_from_alert(incident) else []
        return [calendar_key(max(incident.started_at, self.since).astimezone(zone).date(), by)]

    def groups(self, by: Grouping, zone: tzinfo = UTC, label: str | None = None) -> list[dict[str, Any]]:
        """In the shape of `results.Group`. Services, labels and alerts come busiest first."""
        parts = {key: part for key, part in self.split(by, zone, label).items() if part.incidents}
        groups = [
            {"key": key, **(part.alert_counts() if by == "alert" else part.totals())} for key, part in parts.items()
        ]
        return sorted(groups, key=lambda group: -group["count"]) if by in ("service", "label", "alert") else groups

    def alert_counts(self) -> dict[str, Any]:
        """Here the incidents that were cleared, merged or false alarms count too."""
        outcomes = Counter(incident.outcome for incident in self.incidents)
        severities = Counter(sorted(incident.severity for incident in self.incidents))
        counts = {"count": len(self.incidents), "by_severity": dict(severities), "cleared": outcomes["cleared"]}
        return counts | {"false_alarm": outcomes["false_alarm"]} if outcomes["false_alarm"] else counts


def calendar_key(day: date, by: Split) -> str:
    """The key of the week, month or quarter that holds this day."""
    if by == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    return monday_of(day).isoformat() if by == "week" else day.isoformat()[:7]


def is_from_alert(incident: Measurement) -> bool:
    return incident.opened_by_alert and not incident.drill


def is_unreviewed(incident: Measured) -> bool:
    """Whether it is a serious outage that nobody has counted or dismissed."""
    return exclusion(incident) == "cleared" and incident.severity in SERIOUS and length(incident) >= UNREVIEWED_AFTER


def worst_first(incident: Measurement) -> tuple[str, timedelta, int]:
    """A sort key: by severity, and then the longest first."""
    return incident.severity, -length(incident), incident.id


def length(incident: Measured) -> timedelta:
    """How long a resolved incident lasted."""
    return (incident.resolved_at or incident.started_at) - incident.started_at
