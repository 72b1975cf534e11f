"""Models as callers see them. Unset fields are left out."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from incident_log.app.domain.handles import incident_handle
from incident_log.app.domain.models import Entry, FollowUp, Incident
from incident_log.app.domain.text import compact_json, cut, without_unset
from incident_log.app.domain.times import show_time

Json = dict[str, Any]
REPLY_LIMIT = 50_000
# What a list may take, leaving room for its keys and cursor.
LIST_BUDGET = REPLY_LIMIT - 1_000
_LISTED_TEXT, _LISTED_NAME, _LISTED_SERVICES = 200, 80, 8


def _time(moment: datetime | None) -> str | None:
    return show_time(moment) if moment else None


def row(incident: Incident) -> Json:
    return without_unset(
        {
            "id": incident.handle,
            "title": incident.title,
            "severity": incident.severity,
            "status": incident.status,
            "started_at": show_time(incident.started_at),
            "services": list(incident.services) or None,
            "commander": incident.commander,
            "resolved_at": _time(incident.resolved_at),
            "outcome": incident.outcome,
            "cause": incident.cause,
            "fix": incident.fix,
            "drill": incident.drill or None,
        }
    )


def listed_row(incident: Incident) -> Json:
    """The row, with long values cut."""
    fields = row(incident)
    for name in ("title", "cause", "fix"):
        if name in fields:
            fields[name] = cut(fields[name], _LISTED_TEXT)
    if incident.services:
        fields["services"] = [cut(name, _LISTED_NAME) for name in incident.services[:_LISTED_SERVICES]]
        fields["services"] += ["…"] * (len(incident.services) > _LISTED_SERVICES)
    return fields


def every_field(incident: Incident) -> Json:
    return row(incident) | without_unset(
        {
            "summary": incident.summary,
            "opened_at": show_time(incident.opened_at),
            "acknowledged_at": _time(incident.acknowledged_at),
            "mitigated_at": _time(incident.mitigated_at),
            "updated_at": show_time(incident.updated_at),
            "dedup_key": incident.dedup_key,
            "duplicate_of": incident.duplicate_of and incident_handle(incident.duplicate_of),
            "alert_count": incident.alert_count or None,
            "version": incident.version,
        }
    )


def entry(item: Entry) -> Json:
    recorded_later = abs((item.recorded_at - item.at).total_seconds()) >= 60 and item.actor.is_person
    return without_unset(
        {
            "id": item.id,
            "at": show_time(item.at),
            "actor": item.actor.name,
            "kind": item.kind,
            "text": item.text,
            "via": item.actor.via,
            "recorded_at": show_time(item.recorded_at) if recorded_later else None,
        }
    )


def follow_up(item: FollowUp, now: datetime) -> Json:
    return without_unset(
        {
            "id": item.handle,
            "incident": incident_handle(item.incident_id),
            "title": item.title,
            "status": item.status,
            "owner": item.owner,
            "due": _time(item.due),
            "url": item.url,
            "overdue": item.is_overdue(now) or None,
        }
    )


def size(value: Any) -> int:
    return len(compact_json(value))


def fitting(items: Iterable[Json], budget: int = LIST_BUDGET, size: Callable[[Any], int] = size) -> list[Json]:
    """The first items, as many as fit into `budget` characters of JSON."""
    kept: list[Json] = []
    for item in items:
        budget -= size(item) + 1
        if budget < 0:
            break
        kept.append(item)
    return kept


def shrunk(fields: Json, budget: int) -> Json:
    """The fields, with the longest cut until they fit. Escapes can make a text six times its length."""
    while (excess := size(fields) - budget) > 0:
        name = max(fields, key=lambda name: size(fields[name]))
        value = fields[name]
        keep = max(len(value) // 2, len(value) - excess - 20) if isinstance(value, str) else len(value) // 2
        fields = fields | {
            name: cut(value, keep) if isinstance(value, str) else value[:keep],
            "truncated": True,
        }
    return fields
