"""The results' schemas, which are advertised only with INCIDENTS_OUTPUT_SCHEMAS."""

from typing import get_args

from incident_log.app.domain.views import Json
from incident_log.app.domain.vocabulary import SEVERITIES, FollowUpStatus, Outcome, Status

_TEXT: Json = {"type": "string"}
_COUNT: Json = {"type": "integer"}
_FLAG: Json = {"type": "boolean"}


def _object(required: Json, **optional: Json) -> Json:
    schema = {"type": "object", "properties": required | optional}
    return schema | {"required": list(required)} if required else schema


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _one_of(options: tuple[str, ...]) -> Json:
    return {"type": "string", "enum": list(options)}


def _all(schema: Json, names: str) -> Json:
    return dict.fromkeys(names.split(), schema)


_ALWAYS = _all(_TEXT, "id title started_at") | {
    "severity": _one_of(SEVERITIES),
    "status": _one_of(get_args(Status)),
}
_WHERE_SET = _all(_TEXT, "commander resolved_at cause fix") | {
    "services": _list(_TEXT),
    "outcome": _one_of(get_args(Outcome)),
    "drill": _FLAG,
}
_LISTED_ROW = _object(_ALWAYS, **_WHERE_SET)
_ENTRY = _object({"id": _COUNT, **_all(_TEXT, "at actor kind text")}, via=_TEXT, recorded_at=_TEXT, truncated=_FLAG)
_SPREAD = _object({"n": _COUNT, **_all({"type": "number"}, "median p90 mean")})
_FIGURES = {"count": _COUNT, "by_severity": _object({}, **_all(_COUNT, " ".join(SEVERITIES)))}
_MORE_FIGURES = _all(_SPREAD, "minutes_to_acknowledge minutes_to_mitigate minutes_to_resolve") | {
    "untimed": _COUNT,
    "excluded": _object({}, **_all(_COUNT, "drill duplicate false_alarm cleared")),
}

ROW = _object(_ALWAYS, **_WHERE_SET, truncated=_FLAG)
UPDATED = _object(_ALWAYS | {"version": _COUNT}, **_WHERE_SET, truncated=_FLAG)
FOUND = _object({"incidents": _list(_LISTED_ROW)}, next_cursor=_TEXT, partial=_FLAG)
OPENED = _object({"id": _TEXT, "created": _FLAG, "similar": _list(_LISTED_ROW)})
NOTED = _object({"id": _COUNT, "created": _FLAG, "incident": _TEXT})
FOLLOW_UP = _object(
    _all(_TEXT, "id incident title") | {"status": _one_of(get_args(FollowUpStatus))},
    **_all(_TEXT, "owner due url"),
    overdue=_FLAG,
)
FOLLOW_UPS = _object({"follow_ups": _list(FOLLOW_UP)}, next_cursor=_TEXT)
POSTMORTEM = _object({"id": _TEXT, "revision": _COUNT, "final": _FLAG})
INCIDENT = _object(
    _ALWAYS | {"version": _COUNT},
    **_WHERE_SET,
    **_all(_TEXT, "summary opened_at acknowledged_at mitigated_at updated_at dedup_key duplicate_of next_cursor"),
    alert_count=_COUNT,
    timeline=_list(_ENTRY),
    follow_ups=_list(FOLLOW_UP),
    postmortem=_object({"revision": _COUNT, "final": _FLAG}, markdown=_TEXT),
    truncated=_FLAG,
)
STATS = _object(
    _FIGURES,
    **_MORE_FIGURES,
    groups=_list(_object({"key": _TEXT} | _FIGURES, **_MORE_FIGURES)),
    truncated=_FLAG,
)
