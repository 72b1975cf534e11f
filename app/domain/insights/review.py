"""The facts of a periodic review. `review_text.py` puts them into words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from incident_log.app.domain.insights.period import Period, calendar_key
from incident_log.app.domain.insights.statistics import Measurement
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.domain.times import show_time
from incident_log.app.domain.vocabulary import Grouping

# Overdue follow-ups pile up with a log's age, so they are counted only this far.
MOST_OVERDUE = 200
# The most days that each unit of a chart serves.
_UNITS: dict[Grouping, int] = {"week": 200, "month": 1_200, "quarter": 10_000}


class Recurring(NamedTuple):
    """A problem, with its incidents in the period."""

    key: str
    # Its cause, or else its first incident's title.
    name: str
    period: Period
    open_follow_ups: int


class Trend(NamedTuple):
    """Two periods as one, split by the calendar. `parts` has every key, also those without an incident."""

    period: Period
    unit: Grouping
    parts: dict[str, Period]


@dataclass(frozen=True, kw_only=True, slots=True)
class Review:
    period: Period
    previous: Period
    label: str | None
    zone: tzinfo
    # Of the whole log.
    first_start: datetime | None
    last_start: datetime | None
    # The most frequent first.
    problems: Sequence[Recurring]
    uncompared: int
    # There were too many causes or links, and problems were made from the latest.
    has_more_causes: bool
    # Of the counted incidents: how many are done, open and overdue.
    follow_ups: dict[str, int]
    # Of incidents of any time, the longest overdue first.
    overdue: Sequence[FollowUp]
    no_postmortem: Sequence[Measurement]

    def days(self, period: Period) -> tuple[date, date]:
        """Its first and last day."""
        last = max(period.since, period.until - timedelta.resolution)
        return period.since.astimezone(self.zone).date(), last.astimezone(self.zone).date()

    def link(self, figure: str, period: Period, **group: str) -> dict[str, str]:
        """The arguments of `ListFigure` for a figure of this period."""
        span = {"since": show_time(period.since), "until": show_time(period.until)}
        label = {"label": self.label} if self.label else {}
        return {"figure": figure, **span, **label, **group, "timezone": str(self.zone), "public": "yes"}

    def trend(self) -> Trend:
        """This period and the one before, without the time before the log began."""
        incidents = [*self.previous.incidents, *self.period.incidents]
        since = min(max(self.previous.since, self.first_start or self.period.since), self.period.since)
        both = replace(self.previous, since=since, until=self.period.until, incidents=incidents)
        first, last = self.days(both)
        length = (last - first).days
        unit: Grouping = next((unit for unit, most in _UNITS.items() if length <= most), "quarter")
        days = (last - timedelta(days=back) for back in reversed(range(min(length, _UNITS[unit]) + 1)))
        parts, empty = both.split(unit, self.zone), replace(both, incidents=(), carried_over=())
        keys = dict.fromkeys(calendar_key(day, unit) for day in days)
        return Trend(both, unit, {key: parts.get(key, empty) for key in keys})
