"""Where a chart's marks go. Across is in percent and down in pixels, so that labels keep their size on a phone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from incident_log.app.domain.times import show_minutes
from incident_log.app.domain.views import Json
from incident_log.app.domain.vocabulary import SEVERITIES

HEIGHT = 180
_MINUTE_TICKS = (1, 10, 60, 360, 1_440, 10_080, 43_200, 525_600)


@dataclass(frozen=True, slots=True)
class Mark:
    series: str
    x: float
    top: float
    bottom: float
    label: str


@dataclass(slots=True)
class Chart:
    # Each level's height on the page, and its label.
    levels: list[tuple[float, str]]
    marks: list[Mark] = field(default_factory=list)


def _across(place: int, count: int) -> float:
    return round(100 * (place + 0.5) / count, 2)


def week_labels(weeks: Sequence[Json]) -> list[tuple[float, str]]:
    """Four labels, which is what fits on a phone."""
    places = sorted({len(weeks) * eighth // 8 for eighth in (1, 3, 5, 7)})
    days = {place: date.fromisoformat(weeks[place]["key"]) for place in places}
    return [
        (_across(place, len(weeks)), f"{day:%b %Y}" if len(weeks) > 26 else f"{day.day} {day:%b}")
        for place, day in days.items()
    ]


def counts(weeks: Sequence[Json]) -> Chart:
    """Stacked bars, with the worst severity at the foot."""
    most = max(week["count"] for week in weeks) or 1
    step = next(size * 10**power for power in range(12) for size in (1, 2, 5) if size * 10**power * 4 >= most)
    top: int = step * math.ceil(most / step)

    def down(count: int) -> float:
        return round(HEIGHT * (1 - count / top), 1)

    chart = Chart([(down(count), f"{count:,}") for count in range(0, top + 1, step)])
    for place, week in enumerate(weeks):
        below = 0
        for severity in SEVERITIES:
            if count := week["by_severity"].get(severity):
                label = f"Week of {week['key']}: {count} {severity}"
                chart.marks.append(Mark(severity, _across(place, len(weeks)), down(below + count), down(below), label))
                below += count
    return chart


def times_to_resolve(weeks: Sequence[Json]) -> Chart | None:
    """A mark from the median up to p90. The scale is logarithmic, or one long incident would flatten the rest."""
    timed = {place: week["minutes_to_resolve"] for place, week in enumerate(weeks) if "minutes_to_resolve" in week}
    if not timed:
        return None
    least, most = min(each["median"] for each in timed.values()), max(each["p90"] for each in timed.values())
    low = max((tick for tick in _MINUTE_TICKS[:-1] if tick <= least), default=1)
    high = min((tick for tick in _MINUTE_TICKS if tick >= most and tick > low), default=_MINUTE_TICKS[-1])

    def down(minutes: float) -> float:
        return round(HEIGHT * (1 - math.log(min(max(minutes, low), high) / low) / math.log(high / low)), 1)

    chart = Chart([(down(tick), show_minutes(tick)) for tick in _MINUTE_TICKS if low <= tick <= high])
    for place, spread in timed.items():
        median, p90 = spread["median"], spread["p90"]
        label = f"Week of {weeks[place]['key']}: median {show_minutes(median)}, p90 {show_minutes(p90)}"
        chart.marks.append(Mark("spread", _across(place, len(weeks)), down(p90), down(median), label))
    return chart
