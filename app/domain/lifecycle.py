"""The steps of an incident's life. Tools, alerts and imports all take these."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from incident_log.app.domain.change import Change
from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.models import Actor, Incident
from incident_log.app.domain.times import is_before, show_time
from incident_log.app.domain.vocabulary import DEFAULT_SEVERITY, Outcome, Severity

WorkingStatus = Literal["investigating", "mitigated"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Report:
    """What someone knows when they open an incident."""

    title: str
    severity: Severity | None = None
    summary: str | None = None
    services: tuple[str, ...] = ()
    started_at: datetime | None = None
    dedup_key: str | None = None
    drill: bool = False


def begin(number: int, report: Report, actor: Actor, now: datetime, at: datetime | None = None) -> Change:
    opened_at = at or now
    severity = report.severity or DEFAULT_SEVERITY
    incident = Incident(
        id=number,
        title=report.title,
        severity=severity,
        worst_severity=severity,
        summary=report.summary,
        services=report.services,
        opened_at=opened_at,
        started_at=report.started_at or opened_at,
        updated_at=now,
        dedup_key=report.dedup_key,
        drill=report.drill,
    )
    change = Change(incident, actor, now, opened_at, new=True)
    change.add("opened", f"{severity}: {report.title}")
    return change


def escalate(change: Change, severity: Severity | None) -> None:
    """Take a worse severity, and never a milder one."""
    if severity and severity < change.incident.severity:
        change.set("severity", severity)


def acknowledge(change: Change) -> None:
    incident = change.incident
    if incident.acknowledged_at is None and incident.is_open:
        change.set("acknowledged_at", change.at, told=False)


def work_on(change: Change, status: WorkingStatus) -> None:
    change.set("status", status)
    acknowledge(change)
    if status == "mitigated" and change.incident.mitigated_at is None:
        change.set("mitigated_at", change.at, told=False)


def reopen(change: Change, status: WorkingStatus | Literal["new"]) -> None:
    """The cause and fix stay: they are what was believed, until someone knows better."""
    if status == "new":
        change.set("status", status)
    else:
        work_on(change, status)
    for field in ("outcome", "resolved_at", "duplicate_of"):
        change.set(field, None)
    change.tell("reopened")


def close(change: Change, outcome: Outcome, kind: str = "resolved", ended: datetime | None = None) -> None:
    """Resolve with this outcome. An incident that had ended keeps its time."""
    if change.incident.is_open:
        change.set("status", "resolved")
        change.incident.fingerprint = None  # The same call again now means a new incident.
        change.set("resolved_at", max(ended or change.at, change.incident.started_at), told=False)
    change.set("outcome", outcome)
    change.tell(kind)


def resolve(change: Change, cause: str, fix: str | None, false_alarm: bool) -> None:
    incident = change.incident
    if incident.is_open:
        require_after_start("at", change.at if change.at != change.now else None, incident)
    elif incident.outcome == "duplicate":
        other = f"INC-{incident.duplicate_of}" if incident.duplicate_of else "another incident"
        raise Refusal(
            f"{incident.handle} was merged into {other}. Resolve that one, or reopen this one with update_incident."
        )
    elif incident.cause == cause:
        if incident.outcome != "cleared":
            return
    elif incident.outcome != "cleared":
        raise Refusal(
            f"{incident.handle} is already resolved, with {'another' if incident.cause else 'no'} cause. "
            "To correct its cause or fix, or to reopen it, call update_incident."
        )
    change.set("cause", cause)
    if fix:
        change.set("fix", fix)
    close(change, "false_alarm" if false_alarm else "fixed")


def merge(change: Change, into: Incident) -> None:
    if change.incident.is_open and change.at != change.now:
        require_after_start("at", change.at, change.incident)
    change.set("duplicate_of", into.id)
    close(change, "duplicate", kind="merged")


def require_after_start(argument: str, moment: datetime | None, incident: Incident) -> None:
    if moment and is_before(moment, incident.started_at):
        raise Refusal(
            f"{argument} ({show_time(moment)}) is before {incident.handle} started "
            f"({show_time(incident.started_at)}). Give a later time, or correct started_at with update_incident."
        )
