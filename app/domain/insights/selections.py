"""Which incidents stand behind each figure. A page's count and the list that it links to both come from here."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from typing import Annotated, get_args

from incident_log.app.domain import readers as read
from incident_log.app.domain.commands import Command
from incident_log.app.domain.insights.period import SERIOUS, Period, Split, is_from_alert, is_unreviewed
from incident_log.app.domain.insights.statistics import (
    DURATIONS,
    EXCLUSIONS,
    Measurement,
    durations,
    exclusion,
    is_untimed,
)
from incident_log.app.domain.vocabulary import Grouping, Severity

# Each figure's name, and what its incidents have in common.
FIGURES = {
    "count": "counted",
    "impact": "with impact",
    "serious_impact": "of sev1 or sev2, with impact",
    "minutes_to_acknowledge": "with a time to acknowledge",
    "minutes_to_mitigate": "with a time to mitigate",
    "minutes_to_resolve": "with a time to resolve",
    "untimed": "untimed",
    "open": "still open",
    "drill": "marked as a drill",
    "duplicate": "merged into another",
    "false_alarm": "marked as a false alarm",
    "cleared": "cleared without anyone's work",
    "unreviewed": "to be counted or dismissed",
    "alerts": "opened by an alert",
    "noise": "opened by an alert for nothing",
    # These need more than the period's rows: see `usecases.insights.figures`.
    "no_postmortem": "of sev1 or sev2, without a postmortem",
    "follow_ups_done": "with a follow-up that is done",
    "follow_ups_open": "with an open follow-up",
    "follow_ups_overdue": "with an overdue follow-up",
    "problem_follow_ups": "of any time, with an open follow-up",
    "uncompared": "without a cause to compare",
    "ever_overdue": "of any time, with an overdue follow-up",
}


class ListFigure(Command):
    """The incidents behind a figure of the statistics, or of the group with this `key`."""

    figure: Annotated[str, read.choice(*FIGURES)]
    since: Annotated[datetime | None, read.TIME] = None
    until: Annotated[datetime | None, read.TIME] = None
    service: Annotated[str | None, read.NAME] = None
    severity: Annotated[Severity | None, read.severity("any")] = None
    label: Annotated[str | None, read.LABEL] = None
    group_by: Annotated[Split | None, read.choice(*get_args(Grouping), "title")] = None
    key: Annotated[str | None, read.TITLE] = None
    timezone: Annotated[tzinfo, read.ZONE] = UTC
    # As the review, which leaves private incidents out.
    public: Annotated[bool, read.FLAG] = False
    cursor: Annotated[str | None, read.CURSOR] = None


def _is_still_open(incident: Measurement) -> bool:
    return incident.status != "resolved" and not exclusion(incident)


def _is_noise(incident: Measurement) -> bool:
    """An unreviewed outage may yet be counted, so it is no noise."""
    return is_from_alert(incident) and incident.outcome in ("cleared", "false_alarm") and not is_unreviewed(incident)


_SELECTIONS: dict[str, Callable[[Period], Iterable[Measurement]]] = {
    "count": lambda period: period.counted,
    "impact": Period.impacts,
    "serious_impact": lambda period: (each for each in period.impacts() if each.severity in SERIOUS),
    "untimed": lambda period: filter(is_untimed, period.counted),
    "open": lambda period: filter(_is_still_open, (*period.carried_over, *period.incidents)),
    "unreviewed": Period.unreviewed,
    "alerts": lambda period: filter(is_from_alert, period.incidents),
    "noise": lambda period: filter(_is_noise, period.incidents),
}


def selected(period: Period, figure: str) -> list[Measurement]:
    if figure in DURATIONS:
        return [each for each in period.counted if figure in durations(each)]
    if figure in EXCLUSIONS:
        return [each for each in period.incidents if exclusion(each) == figure]
    return list(_SELECTIONS[figure](period))
