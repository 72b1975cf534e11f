"""Arguments as models send them. Each kind has one plain schema and one forgiving reader."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

from incident_log.app.domain import text as texts
from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.handles import parse_incident, split_handle
from incident_log.app.domain.times import CLOCK_SKEW, parse_due, parse_time, parse_zone, utc_now
from incident_log.app.domain.vocabulary import SEVERITIES, parse_severity

_NEUTRAL = ("any", "unchanged", "none")


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    """`read` gives None for "not given", or raises ValueError with the end of a sentence about the argument."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]

    def __call__(self, description: str) -> Self:
        return replace(self, schema={**self.schema, "description": description})


def read_arguments(kinds: Mapping[str, Kind], required: Sequence[str], sent: Mapping[str, Any]) -> dict[str, Any]:
    if unknown := [texts.cut(name, 50) for name, value in sent.items() if name not in kinds and value]:
        raise Refusal(f"Unknown argument: {', '.join(unknown[:5])}. The valid ones are {', '.join(kinds)}.")
    given = {}
    for name, value in sent.items():
        if name in kinds and value not in (None, "", []):
            try:
                if (read := kinds[name].read(value)) is not None:
                    given[name] = read
            except ValueError as problem:
                raise Refusal(f"{name} {problem}.") from None
    if missing := [name for name in required if name not in given]:
        raise Refusal(f"{' and '.join(missing)} must be given, and not be blank.")
    return given


def _string(value: Any, limit: int, tidy: Callable[[str], str] = texts.clean) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be text")
    if len(text := str(value)) > limit and len(text.strip()) > limit:
        raise ValueError(f"has {len(text):,} characters, and the limit is {limit:,}")
    return tidy(text)


def _kind(read: Callable[[Any], Any], **schema: Any) -> Kind:
    return Kind({"type": "string", **schema}, read)


def text(limit: int) -> Kind:
    return _kind(lambda value: _string(value, limit) or None)


def line(limit: int) -> Kind:
    return _kind(lambda value: _string(value, limit, texts.one_line) or None)


def _title(value: Any) -> str:
    if title := _string(value, texts.TITLE_LIMIT, texts.one_line):
        return title
    raise ValueError("must not be blank")


def _markdown(value: Any) -> str | None:
    """As it was sent: in Markdown, leading spaces mean something."""
    return _string(value, texts.POSTMORTEM_LIMIT, texts.storable) if texts.clean(str(value)) else None


def _word(value: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(value)[:50].strip().lower())


def choice(*options: str, hints: Mapping[str, str] | None = None, neutral: Sequence[str] = _NEUTRAL) -> Kind:
    def read(value: Any) -> str | None:
        word = _word(value)
        if not word or word in neutral:
            return None
        if word not in options:
            raise ValueError(f"must be one of {', '.join(options)}{(hints or {}).get(word, '')}")
        return word

    return _kind(read, enum=list(options))


def severity(*neutral: str) -> Kind:
    def read(value: Any) -> str | None:
        word = _word(value)
        return None if not word or (neutral and word in _NEUTRAL) else parse_severity(str(value)[:50])

    return _kind(read, enum=[*SEVERITIES, *neutral])


def _flag(value: Any) -> bool | None:
    word = _word(value)
    if word in ("true", "yes", "1"):
        return True
    if word in ("false", "no", "0", ""):
        return None
    raise ValueError("must be true or false")


def _count(value: Any) -> int | None:
    if not re.fullmatch(r"\d{1,30}(\.0*)?", digits := str(value).strip() if value else "0", re.ASCII):
        raise ValueError("must be a whole number above 0")
    return min(int(digits.partition(".")[0]), 2**31 - 1) or None


def _items(value: Any) -> list[Any]:
    """A list, the JSON text of one, or items with commas between them."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str):
        return [item.strip(" \"'") for item in value.strip().removeprefix("[").removesuffix("]").split(",")]
    if not isinstance(value, list):
        raise ValueError("must be a list of names")
    return [item for item in value if item is not None]


def _services(value: Any) -> tuple[str, ...] | None:
    items = _items(value)
    try:
        names = texts.distinct_names(_string(item, texts.NAME_LIMIT) for item in items[:10_000])
    except ValueError:
        raise ValueError(f"must be a list of names, each of at most {texts.NAME_LIMIT} characters") from None
    if len(names) > texts.SERVICES_LIMIT or len(items) > 10_000:
        raise ValueError(f"has {len(items):,} names, and the limit is {texts.SERVICES_LIMIT}")
    return names or None


def some_of(*options: str) -> Kind:
    def read(value: Any) -> tuple[str, ...] | None:
        words = {_word(item) for item in _items(value)} - {"", *_NEUTRAL}
        if not words <= set(options):
            raise ValueError(f"takes only {', '.join(options)}")
        return tuple(sorted(words)) or None

    return Kind({"type": "array", "items": {"type": "string", "enum": list(options)}}, read)


def _unless_blank(read: Callable[[str], Any]) -> Kind:
    return _kind(lambda value: read(given) if (given := str(value)[:200].strip()) else None)


def event_time(text: str) -> datetime:
    now = utc_now()
    if (moment := parse_time(text, now)) > now + CLOCK_SKEW:
        raise ValueError("is more than five minutes in the future. A time without an offset is read as UTC")
    return moment


def _either_handle(text: str) -> tuple[str, int]:
    prefix, number = split_handle(text) or (None, 0)
    if not prefix:
        raise ValueError("must be an incident such as INC-3 (adds a follow-up) or a follow-up such as FU-7")
    return prefix, number


def _url(value: Any) -> str | None:
    url = _string(value, texts.URL_LIMIT)
    if url and not re.fullmatch(r"https?://[^\s/]\S*", url, re.IGNORECASE):
        raise ValueError("must be a link that starts with http:// or https://")
    return url or None


TITLE = _kind(_title)
NAME = line(texts.NAME_LIMIT)
CAUSE = text(texts.CAUSE_LIMIT)
NOTE = text(texts.NOTE_LIMIT)
MARKDOWN = _kind(_markdown)
URL = _kind(_url)
CURSOR = _unless_blank(str)
INCIDENT = _unless_blank(parse_incident)
INCIDENT_OR_FOLLOW_UP = _unless_blank(_either_handle)
BOUND = _unless_blank(lambda text: parse_time(text, utc_now()))
EVENT = _unless_blank(event_time)
EVENT_AS_SENT = _unless_blank(lambda text: event_time(text) and text)
DUE = _unless_blank(lambda text: parse_due(text, utc_now()))
ZONE = _unless_blank(parse_zone)
FLAG = Kind({"type": "boolean"}, _flag)
COUNT = Kind({"type": "integer"}, _count)
LIMIT = Kind({"type": "integer"}, lambda value: min(_count(value) or 0, 50) or None)
SERVICES = Kind({"type": "array", "items": {"type": "string"}}, _services)
