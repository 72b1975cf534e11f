"""Opening an incident, or joining the one that is already open. A retry does no harm."""

from dataclasses import dataclass, replace
from datetime import timedelta

from incident_log.app.domain.access.viewer import Viewer
from incident_log.app.domain.alerts.changes import Change
from incident_log.app.domain.commands import OpenIncident
from incident_log.app.domain.incidents import lifecycle
from incident_log.app.domain.incidents.changeset import Changeset
from incident_log.app.domain.incidents.models import Headline, Incident
from incident_log.app.domain.memory.matches import Match
from incident_log.app.domain.memory.passages import first_passage_of_report
from incident_log.app.domain.text import digest, distinct_names
from incident_log.app.domain.vocabulary import DEFAULT_SEVERITY
from incident_log.app.store.queries.incidents import incidents, timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.alerts import changes
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.memory import similar
from incident_log.app.usecases.use_case import appends
from incident_log.auth.scopes import APPEND

_RETRY_WINDOW = timedelta(minutes=10)
MOST_SIMILAR, _MOST_ALSO_OPEN = 3, 3
_ALSO_OPEN_SINCE = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Opened:
    incident: Incident
    created: bool
    # None if the lookup failed. The incident is stored all the same.
    similar: list[Match] | None
    changes: list[Change]
    # Serious incidents that may be the same outage, seen from elsewhere.
    also_open: list[Headline]


async def open_incident(log: Log, viewer: Viewer, command: OpenIncident) -> Opened:
    """Similar incidents are looked up after the commit, so that this can neither hold the writer nor lose the open."""
    viewer.require(APPEND)
    embedder = log.model.embedder
    started = embedder.start_embedding(first_passage_of_report(command.title, command.summary)) if embedder else None
    opened = await _store_and_look_around(log, viewer, command)
    incident = opened.incident

    async def look_up() -> list[Match]:
        if embedder and started and opened.created:
            await embedder.wait_for(started, incident.id)
        return await similar.most_alike(log, viewer, incident, MOST_SIMILAR)

    alike = await similar.in_time(look_up())
    shown = {incident.id, *(match.incident.id for match in alike or ())}
    others = [other for other in opened.also_open if other.id not in shown]
    return replace(opened, similar=alike, also_open=others[:_MOST_ALSO_OPEN])


@appends
def _store_and_look_around(tx: Transaction, command: OpenIncident) -> Opened:
    """These reads cost less than another transaction would."""
    incident, created = store_report.run(tx, command)
    serious = incidents.serious_open(tx, tx.now - _ALSO_OPEN_SINCE, 1 + MOST_SIMILAR + _MOST_ALSO_OPEN)
    return Opened(incident, created, None, changes.before(tx, incident), serious)


@appends
def store_report(tx: Transaction, command: OpenIncident, *, is_new: bool = False) -> tuple[Incident, bool]:
    """The incident, and whether this call made it. With `is_new`, the caller knows that this is no retry."""
    fingerprint = _fingerprint(tx.viewer, command)
    if not is_new and (retried := incidents.with_fingerprint(tx, fingerprint, since=tx.now - _RETRY_WINDOW)):
        return retried, False
    report = lifecycle.Report(
        title=command.title,
        severity=command.severity,
        summary=command.summary,
        services=command.services,
        started_at=command.started_at.at if command.started_at else None,
        dedup_key=command.dedup_key,
        drill=command.drill,
        labels=command.labels,
        visible_to=tx.viewer.added_to(command.visible_to),
    )
    if holder := _open_for_key(tx, report):
        _report_again(tx, Changeset(holder, tx.viewer.actor, tx.now), report)
        return holder, False
    changeset = lifecycle.begin(tx.add("incident"), report, tx.viewer.actor, tx.now)
    changeset.incident.fingerprint = fingerprint
    incidents.save(tx, changeset)
    return changeset.incident, True


def _fingerprint(viewer: Viewer, command: OpenIncident) -> str:
    """A hash of the caller and the arguments. It is stored, so a retry across an upgrade needs the same one."""
    start = command.started_at and command.started_at.as_sent
    severity = command.severity or DEFAULT_SEVERITY
    arguments = (command.title, severity, command.summary, command.services, start, command.dedup_key, command.drill)
    caller = (viewer.actor.issuer, viewer.actor.subject or viewer.actor.name, viewer.actor.client_id)
    if command.labels or command.visible_to:
        return digest(caller, arguments, command.labels, command.visible_to)
    return digest(caller, arguments)


def _open_for_key(tx: Transaction, report: lifecycle.Report) -> Incident | None:
    """The open incident that the report's key leads to. A private report joins only one with the same audience."""
    reached = incidents.reached_by_key(tx, report.dedup_key, drill=report.drill) if report.dedup_key else []
    same_audience = [each for each in reached if each.has_audience(report.visible_to)]
    return next(iter(same_audience if same_audience or report.visible_to else reached), None)


def _report_again(tx: Transaction, changeset: Changeset, report: lifecycle.Report) -> None:
    """Put whatever the report says that the incident does not on its timeline."""
    incident = changeset.incident
    news = [
        report.title if report.title != incident.title else None,
        report.summary if report.summary != incident.summary else None,
        _other_names("Services", report.services, incident.services),
        _other_names("Labels", report.labels, incident.labels),
    ]
    text = "\n".join(filter(None, news))
    if text and not timeline.just_written(tx, incident.id, changeset.actor, "report", text):
        changeset.add("report", text)
    lifecycle.escalate(changeset, report.severity)
    changeset.record_changes("changed")
    incidents.save(tx, changeset)


def _other_names(heading: str, reported: tuple[str, ...], known: tuple[str, ...]) -> str | None:
    others = distinct_names([*known, *reported])[len(known) :]
    return f"{heading}: {', '.join(others)}" if others else None
