"""The rules of `update_incident`. A refusal leaves the stored incident as it was."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from incident_log.app.domain import lifecycle
from incident_log.app.domain.change import Change
from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.models import Incident
from incident_log.app.domain.times import is_before, show_time
from incident_log.app.domain.vocabulary import Severity

CLEARABLE = ("summary", "commander", "services", "cause", "fix")
_PLAIN_FIELDS = ("title", "severity", "started_at", *CLEARABLE)


@dataclass(frozen=True, kw_only=True, slots=True)
class Edit:
    """None leaves a field as it is."""

    status: lifecycle.WorkingStatus | None = None
    severity: Severity | None = None
    title: str | None = None
    summary: str | None = None
    commander: str | None = None
    services: tuple[str, ...] | None = None
    cause: str | None = None
    fix: str | None = None
    started_at: datetime | None = None
    resolved_at: datetime | None = None
    duplicate_of: int | None = None
    mark: Literal["real", "drill", "false_alarm"] | None = None
    note: str | None = None
    at: datetime | None = None
    clear: tuple[str, ...] = ()
    expected_version: int | None = None


def apply(change: Change, edit: Edit, merge_into: Incident | None) -> None:
    """Apply all but the note."""
    if edit.status and edit.duplicate_of:
        raise Refusal("Give status or duplicate_of, not both: merging resolves the incident.")
    _set_fields(change, edit)
    if edit.commander:
        lifecycle.acknowledge(change)
    if edit.status:
        _set_status(change, edit.status, edit.at)
    if merge_into:
        change.tell("changed")
        lifecycle.merge(change, merge_into)
    if edit.resolved_at:
        _require_resolved(change.incident, "resolved_at")
        change.set("resolved_at", edit.resolved_at)
    if edit.mark:
        _mark(change, edit.mark)
    _check_order(change, edit)
    change.tell("changed")


def _set_fields(change: Change, edit: Edit) -> None:
    for field in _PLAIN_FIELDS:
        value = getattr(edit, field)
        if field in edit.clear:
            if value is not None:
                raise Refusal(f"{field} is both given and in clear. Leave out one of them.")
            change.set(field, () if field == "services" else None)
        elif value is not None:
            change.set(field, value)


def _set_status(change: Change, status: lifecycle.WorkingStatus, at: datetime | None) -> None:
    incident = change.incident
    dated_mitigation = at if status == "mitigated" else None
    lifecycle.require_after_start("at", dated_mitigation, incident)
    if incident.is_open:
        # Saying it again with a time corrects the time. After a relapse, the first time stands.
        first = incident.mitigated_at
        if dated_mitigation and first and dated_mitigation < first:
            change.set("mitigated_at", dated_mitigation)
        lifecycle.work_on(change, status)
    elif dated_mitigation and incident.resolved_at and is_before(dated_mitigation, incident.resolved_at):
        change.set("mitigated_at", dated_mitigation)
    else:
        change.tell("changed")
        lifecycle.reopen(change, status)


def _mark(change: Change, mark: str) -> None:
    incident = change.incident
    if mark == "drill":
        change.set("drill", True)
    elif mark == "real":
        change.set("drill", False)
        if incident.outcome in ("false_alarm", "cleared"):
            change.set("outcome", "fixed")
    else:
        _require_resolved(incident, "mark: false_alarm")
        change.set("outcome", "false_alarm")
        change.set("duplicate_of", None)


def _require_resolved(incident: Incident, argument: str) -> None:
    if incident.is_open:
        raise Refusal(
            f"{argument} only corrects a resolved incident, and {incident.handle} is open. "
            "To end it, call resolve_incident."
        )


def _check_order(change: Change, edit: Edit) -> None:
    """Only what this edit touched: an import may have left other times out of order."""
    incident = change.incident
    if edit.resolved_at:
        lifecycle.require_after_start("resolved_at", incident.resolved_at, incident)
        mitigated_at = incident.mitigated_at
        if change.altered("resolved_at") and mitigated_at and is_before(edit.resolved_at, mitigated_at):
            change.set("mitigated_at", edit.resolved_at)  # What has ended has been mitigated.
    for end in ("mitigated_at", "resolved_at") if change.altered("started_at") else ():
        moment = getattr(incident, end)
        if moment and is_before(moment, incident.started_at):
            raise Refusal(f"started_at must not be after {end} ({show_time(moment)}).")
