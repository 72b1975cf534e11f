"""The periodic review in words: five questions, and the figures that answer each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime

from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.insights.comparison import Compared, Value, compare, listed, verdict
from incident_log.app.domain.insights.document import Document, Piece, Section, Sentence, Table, sentence, stored
from incident_log.app.domain.insights.period import NO_KEY, SERIOUS, Period, Split, length
from incident_log.app.domain.insights.review import MOST_OVERDUE, Review
from incident_log.app.domain.insights.selections import selected
from incident_log.app.domain.insights.statistics import Measurement
from incident_log.app.domain.review.models import FollowUp
from incident_log.app.domain.text import plural
from incident_log.app.domain.times import is_whole_day, minutes_between, show_minutes

Blocks = Iterator[Sentence | Table]
_MOST_RANKED, _MOST_LISTED = 5, 10
_NOT_COUNTED = {"cleared": "cleared alert", "duplicate": "duplicate", "false_alarm": "false alarm", "drill": "drill"}
_NOTHING = Piece("-")


def as_document(review: Review) -> Document:
    questions = {
        "Are we getting better?": _progress,
        "What cost the most time?": _costs,
        "What keeps breaking?": _problems,
        "What was left undone?": _undone,
        "Which alerts are only noise?": _noise,
    }
    introduction = (
        f"Compared with {_dates(review, review.previous)}. Dates are in {review.zone}, and private incidents are left "
        "out. Impact lasts until mitigation, or else resolution, and overlaps count once."
    )
    sections = [Section(question, list(answer(review))) for question, answer in questions.items()]
    return Document(_title(review), introduction, sections)


def as_message(review: Review) -> str:
    """The short form, in plain text for a chat."""
    rows = compare(review.period, review.previous)
    lines = [_title(review), _verdict(review, rows)]
    lines += [f"{row.name}: {row.now} (before: {row.before or 'too few'})" for row in rows if row.is_judged and row.now]
    for incident, minutes in list(_minutes_each(review.period).items())[:1]:
        lines.append(f"Longest: {incident_handle(incident.id)}, {show_minutes(minutes)}: {stored(incident.title).text}")
    for problem in review.problems[:1]:
        lines.append(f"Most frequent: {len(problem.period.incidents)} times: {stored(problem.name).text}")
    if review.overdue:
        lines.append(f"Overdue: {_overdue_count(review)}")
    counts = {
        "Missing postmortems": review.no_postmortem,
        "Outages to count or dismiss": review.period.unreviewed(),
        "Incidents that were only noise": selected(review.period, "noise"),
    }
    return "\n".join([*lines, *(f"{name}: {len(items):,}" for name, items in counts.items() if items)])


def _verdict(review: Review, rows: list[Compared]) -> str:
    previous, first = review.previous, review.first_start
    is_late = first and first - previous.since > (previous.until - previous.since) / 4
    return verdict(rows, _day(review, first) if first and is_late else None)


def _progress(review: Review) -> Blocks:
    period, previous = review.period, review.previous

    def cell(value: Value | None, of: Period) -> Piece:
        if value is None:
            return _NOTHING
        narrowed = {"severity": value.severity} if value.severity else {}
        return Piece(str(value), review.link(value.figure, of, **narrowed) if value.incidents else None)

    rows = compare(period, previous)
    yield sentence(_verdict(review, rows))
    if review.last_start and review.last_start < previous.since:
        yield sentence(f"The log's latest incident started on {_day(review, review.last_start)}.")
    if any(row.before and row.before.amount for row in rows):
        cells = [
            (Piece(row.name), cell(row.now, period), cell(row.before, previous), Piece(row.change())) for row in rows
        ]
        yield Table(("Figure", "This period", "Before", "Change"), cells)
    elif any(row.now and row.now.amount for row in rows):
        yield Table(("Figure", "This period"), [(Piece(row.name), cell(row.now, period)) for row in rows])
    if any(row.name == "Untimed" for row in rows):
        yield sentence("An untimed incident has no length on record, so its impact is missing here.")
    if left_out := [_count(review, figure, noun) for figure, noun in _NOT_COUNTED.items() if selected(period, figure)]:
        yield sentence(f"Not counted: {listed(['{}'] * len(left_out))}.", *left_out)


def _costs(review: Review) -> Blocks:
    minutes = _minutes_each(review.period)
    if not minutes:
        untimed = selected(review.period, "untimed")
        yield sentence("No incident has both a start and an end." if untimed else "No incident had any impact.")
        return
    # A short sev1 matters more than a long sev4.
    severest = sorted((each for each in minutes if each.severity in SERIOUS), key=lambda each: each.severity)
    worst = {*list(minutes)[:_MOST_RANKED], *severest[:_MOST_RANKED]}
    if len(worst) < len(minutes):
        yield sentence(
            "These are the longest and the most severe of {} with impact.", _count(review, "impact", "incident")
        )
    yield _incidents(review, [each for each in minutes if each in worst], "Impact", minutes)
    yield from _ranking(review, "Service", "service", review.period.split("service"))
    yield from _ranking(review, "Team", "label", review.period.split("label", label="team:*"))


def _ranking(review: Review, heading: str, by: Split, parts: dict[str, Period]) -> Blocks:
    costs = {key: minutes for key, part in parts.items() if key != NO_KEY and (minutes := part.minutes_of_impact())}
    if len(costs) > 1:
        keys = sorted(costs, key=lambda key: -costs[key])[:_MOST_RANKED]
        rows = []
        for key in keys:
            count, impact = _count_and_impact(review, parts[key], by, key)
            rows.append((count, replace(impact, share=costs[key] / costs[keys[0]]), stored(key)))
        yield sentence(f"By {heading.lower()}, where an incident counts for each one that it names:")
        yield Table(("Incidents", "Impact", heading), rows)


def _problems(review: Review) -> Blocks:
    if problems := review.problems:
        if len(problems) > _MOST_RANKED:
            yield sentence(f"These are the most frequent of {len(problems):,} problems that came back.")
        rows = []
        for key, name, part, undone in problems[:_MOST_RANKED]:
            link = review.link("problem_follow_ups", part, group_by="problem", key=key) if undone else None
            rows.append((*_count_and_impact(review, part, "problem", key), Piece(f"{undone:,}", link), stored(name)))
        yield Table(("Incidents", "Impact", "Open follow-ups", "Cause"), rows)
    counted = len(review.period.counted)
    all_of_them = _count(review, "count", "incident")
    if not problems and review.uncompared == counted > 1:
        yield sentence("None of the {} has a cause on record that could be compared.", all_of_them)
    else:
        if not problems:
            yield sentence("No two incidents are known to share a cause.")
        if review.uncompared and counted > 1:
            count = Piece(f"{review.uncompared:,}", review.link("uncompared", review.period))
            yield sentence("Of {}, the log has no cause to compare for {}.", all_of_them, count)
    # Where most causes are missing, as in a status page's history, titles are the best that there is.
    if review.uncompared > counted / 2 and (titles := _repeated(review.period.split("title"), "count")):
        yield sentence("These titles came back most often:")
        cells = [(*_count_and_impact(review, part, "title", key), stored(key)) for key, part in titles[:_MOST_RANKED]]
        yield Table(("Incidents", "Impact", "Title"), cells)
    if review.has_more_causes:
        yield sentence("There are too many causes to compare them all, so these come from the latest.")


def _undone(review: Review) -> Blocks:
    period, unreviewed, still_open = review.period, review.period.unreviewed(), selected(review.period, "open")
    if still_open:
        yield sentence("Still open: {}.", _count(review, "open", "incident"))
    if any(review.follow_ups.values()):
        counts = (
            Piece(f"{count:,} {state}", review.link(f"follow_ups_{state}", period) if count else None)
            for state, count in review.follow_ups.items()
        )
        yield sentence("Follow-ups of this period's incidents: {} and {}, with {}.", *counts)
    if overdue := review.overdue:
        count = Piece(_overdue_count(review), review.link("ever_overdue", period))
        yield sentence(f"Overdue today, from incidents of any time: {{}}.{_only_some(overdue, 'oldest')}", count)
        rows = [_follow_up(review, item) for item in overdue[:_MOST_LISTED]]
        yield Table(("Incident", "Due", "Owner", "Follow-up"), rows)
    if missing := review.no_postmortem:
        count = Piece(plural(len(missing), "resolved incident"), review.link("no_postmortem", period))
        yield sentence(f"No postmortem yet: {{}} of sev1 or sev2.{_only_some(missing, 'worst')}", count)
        yield _incidents(review, missing[:_MOST_LISTED], "Lasted", _lengths(missing))
    if unreviewed:
        yield sentence(
            "Not reviewed: {} of sev1 or sev2 that lasted 15 minutes or more and cleared with nobody's work on record. "
            f"Mark each as real to count it, or as a false alarm.{_only_some(unreviewed, 'worst')}",
            _count(review, "unreviewed", "alert"),
        )
        yield _incidents(review, unreviewed[:_MOST_LISTED], "Lasted", _lengths(unreviewed))
    if not (still_open or overdue or missing or unreviewed):
        yield sentence("No follow-up is overdue, and this period left no incident open and no postmortem missing.")


def _noise(review: Review) -> Blocks:
    if not selected(review.period, "alerts"):
        yield sentence("No alert opened an incident.")
        return
    opened = _count(review, "alerts", "incident")
    if not selected(review.period, "noise"):
        yield sentence("Alerts opened {}, and none was noise.", opened)
        return
    yield sentence(
        "Alerts opened {}. Those that cleared by themselves or were false alarms are noise: {}.",
        opened,
        _count(review, "noise"),
    )
    if noisy := _repeated(review.period.split("alert"), "noise")[:_MOST_LISTED]:
        rows, most = [], len(selected(noisy[0][1], "noise"))
        for key, part in noisy:
            total, noise = (
                _count(review, figure, part=part, group_by="alert", key=key) for figure in ("alerts", "noise")
            )
            rows.append((total, replace(noise, share=len(selected(part, "noise")) / most), stored(key)))
        yield Table(("Incidents", "Noise", "Alert"), rows)
    else:
        yield sentence("No alert was noise twice.")


def _repeated(parts: dict[str, Period], figure: str) -> list[tuple[str, Period]]:
    """The parts in which a figure counts more than one incident, the highest first."""
    counts = {key: len(selected(part, figure)) for key, part in parts.items()}
    return sorted(((key, part) for key, part in parts.items() if counts[key] > 1), key=lambda pair: -counts[pair[0]])


def _count(review: Review, figure: str, noun: str = "", part: Period | None = None, **group: str) -> Piece:
    count = len(selected(part or review.period, figure))
    text = plural(count, noun) if noun else f"{count:,}"
    return Piece(text, review.link(figure, review.period, **group) if count else None)


def _count_and_impact(review: Review, part: Period, by: Split, key: str) -> tuple[Piece, Piece]:
    minutes = part.minutes_of_impact()
    impact = Piece(show_minutes(minutes), review.link("impact", part, group_by=by, key=key)) if minutes else _NOTHING
    return _count(review, "count", part=part, group_by=by, key=key), impact


def _minutes_each(period: Period) -> dict[Measurement, float]:
    """Each incident's minutes of impact, the most first."""
    pairs = ((incident, minutes_between(*span)) for incident, span in period.impacts().items())
    return dict(sorted(pairs, key=lambda pair: -pair[1]))


def _lengths(incidents: Sequence[Measurement]) -> dict[Measurement, float]:
    return {each: length(each).total_seconds() / 60 for each in incidents}


def _incidents(
    review: Review, incidents: Sequence[Measurement], heading: str, minutes: dict[Measurement, float]
) -> Table:
    rows = [
        (
            Piece(incident_handle(each.id), incident=each.id),
            Piece(each.severity),
            Piece(_day(review, each.started_at)),
            Piece(show_minutes(minutes[each])) if minutes[each] > 0 else _NOTHING,
            stored(each.title),
        )
        for each in incidents
    ]
    return Table(("Incident", "Severity", "Started", heading, "Title"), rows)


def _follow_up(review: Review, item: FollowUp) -> Sequence[Piece]:
    assert item.due
    due = _named(item.due.date()) if is_whole_day(item.due) else _day(review, item.due)
    owner = stored(item.owner, 30) if item.owner else _NOTHING
    return (
        Piece(incident_handle(item.incident_id), incident=item.incident_id),
        Piece(due),
        owner,
        stored(f"{item.handle} {item.title}"),
    )


def _overdue_count(review: Review) -> str:
    count = len(review.overdue)
    return f"{'more than ' * (count > MOST_OVERDUE)}{plural(min(count, MOST_OVERDUE), 'follow-up')}"


def _only_some(items: Sequence[object], which: str) -> str:
    return f" These are the {_MOST_LISTED} {which}." if len(items) > _MOST_LISTED else ""


def _title(review: Review) -> str:
    scope = f" for {stored(review.label).text}" if review.label else ""
    return f"Incident review{scope}, {_dates(review, review.period)}"


def _dates(review: Review, period: Period) -> str:
    return " to ".join(dict.fromkeys(map(_named, review.days(period))))


def _day(review: Review, moment: datetime) -> str:
    return _named(moment.astimezone(review.zone).date())


def _named(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
