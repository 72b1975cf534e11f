"""Arguments as models and people send them: for each kind, one plain JSON schema and one forgiving reader.

A reader gives None for "not given", or raises ValueError with the end of a sentence about the argument.
"""

import contextlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pydantic_core import CoreSchema, core_schema

from incident_log.app.domain import text as texts
from incident_log.app.domain.errors import NextStep, Refusal
from incident_log.app.domain.handles import parse_incident, split_handle
from incident_log.app.domain.incidents.fields import FIELDS, Field
from incident_log.app.domain.incidents.labels import tidy_label
from incident_log.app.domain.times import CLOCK_SKEW, is_age, parse_due, parse_time, parse_zone, utc_now
from incident_log.app.domain.vocabulary import SEVERITIES, parse_severity

LARGEST_PAGE = 50
_NEUTRAL = ("any", "unchanged", "none")
_MOST_ITEMS_READ = 1_000
_STRING: dict[str, Any] = {"type": "string"}
_STRINGS: dict[str, Any] = {"type": "array", "items": _STRING}


@dataclass(frozen=True, slots=True, eq=False)
class Reader:
    """Put into a command's `Annotated[…]`, it gives pydantic the field's validator and schema."""

    read: Callable[[Any], Any]
    schema: Mapping[str, Any]

    def __call__(self, description: str) -> "Reader":
        return Reader(self.read, {**self.schema, "description": description})

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return dict(self.schema)


class BadChoice(ValueError):
    def __init__(self, problem: str, next_step: NextStep | None) -> None:
        super().__init__(problem)
        self.next_step = next_step


class SentTime(NamedTuple):
    """A time, and how it was given. An age names a later time at each retry, so retries are compared by `as_sent`."""

    at: datetime
    as_sent: str | datetime


def _string(value: Any, limit: int, clean: Callable[[str], str] = texts.clean) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("must be text")
    if len(text := str(value)) > limit and len(text.strip()) > limit:
        raise ValueError(f"has {len(text):,} characters, and the limit is {limit:,}")
    return clean(text)


def text(limit: int, clean: Callable[[str], str] = texts.clean) -> Reader:
    return Reader(lambda value: _string(value, limit, clean) or None, _STRING)


def _list_of(declared: Field) -> Reader:
    def read(value: Any) -> tuple[str, ...] | None:
        items = _items(value)
        try:
            distinct = declared.distinct([_string(item, declared.limit) for item in items])
        except ValueError:
            raise ValueError(f"must be a list of names, each of at most {declared.limit} characters") from None
        if len(distinct) > declared.most:
            raise ValueError(f"has {len(items):,} names, and the limit is {declared.most}")
        try:
            for item in distinct:
                declared.check(item)
        except ValueError as problem:
            raise ValueError(f"has a bad entry: {problem}") from None
        return distinct or None

    return Reader(read, _STRINGS)


def field(name: str) -> Reader:
    """The reader of an incident's text field, with the limits that `fields.py` declares."""
    declared = FIELDS[name]
    return _list_of(declared) if declared.most else text(declared.limit, declared.clean)


def _audience(value: Any) -> Any:
    """Commas separate inside a list's item too: `["ana, bo"]` as one name would let in neither."""
    items = _items(value)
    if all(isinstance(item, str) for item in items):
        items = ",".join(items).split(",", _MOST_ITEMS_READ)
    return field("visible_to").read(items)


def audience_option(given: Sequence[str], if_blank: str) -> tuple[str, ...]:
    """`--visible-to`. It is blank for an unset shell variable, and guessing that this means everyone would leak."""
    try:
        audience: tuple[str, ...] | None = _audience(given)
    except ValueError as problem:
        raise Refusal(f"--visible-to {problem}.") from None
    if not audience:
        raise Refusal(f"--visible-to names nobody. {if_blank}")
    return audience


def _title(value: Any) -> str:
    if title := field("title").read(value):
        return str(title)
    raise ValueError("must not be blank")


def _markdown(value: Any) -> str | None:
    """Not trimmed: in Markdown, leading spaces mean something."""
    return _string(value, texts.POSTMORTEM_LIMIT, texts.storable) if texts.clean(str(value)) else None


def _word(value: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(value)[:50].strip().lower())


def choice(*options: str, hints: Mapping[str, NextStep] | None = None, neutral: Sequence[str] = _NEUTRAL) -> Reader:
    """One of the options. `hints` has the next step for a wrong word that callers often try."""

    def read(value: Any) -> str | None:
        word = _word(value)
        if not word or word in neutral:
            return None
        if word not in options:
            raise BadChoice(f"must be one of {', '.join(options)}", (hints or {}).get(word))
        return word

    return Reader(read, _STRING | {"enum": list(options)})


def severity(*neutral: str) -> Reader:
    def read(value: Any) -> str | None:
        word = _word(value)
        return None if not word or (neutral and word in _NEUTRAL) else parse_severity(str(value)[:50])

    return Reader(read, _STRING | {"enum": [*SEVERITIES, *neutral]})


def some_of(*options: str) -> Reader:
    def read(value: Any) -> tuple[str, ...] | None:
        words = {_word(item) for item in _items(value)} - {"", *_NEUTRAL}
        if not words <= set(options):
            raise ValueError(f"takes only {', '.join(options)}")
        return tuple(sorted(words)) or None

    return Reader(read, {"type": "array", "items": _STRING | {"enum": list(options)}})


def _flag(value: Any) -> bool | None:
    word = _word(value)
    if word in ("true", "yes", "1"):
        return True
    if word in ("false", "no", "0"):
        return False
    if not word:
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
        parts = value.strip().removeprefix("[").removesuffix("]").split(",", _MOST_ITEMS_READ)
        value = [part.strip(" \"'") for part in parts]
    if not isinstance(value, list | tuple):
        raise ValueError("must be a list of names")
    if len(value) > _MOST_ITEMS_READ:
        raise ValueError(f"has over {_MOST_ITEMS_READ:,} items, which is far past its limit")
    return [item for item in value if item is not None]


def _short_text(read: Callable[[str], Any]) -> Reader:
    return Reader(lambda value: read(given) if (given := str(value)[:200].strip()) else None, _STRING)


def _event_time(text: str) -> datetime:
    now = utc_now()
    if (moment := parse_time(text, now)) > now + CLOCK_SKEW:
        raise ValueError("is more than five minutes in the future. A time without an offset is read as UTC")
    return moment


def _sent_time(text: str) -> SentTime:
    moment = _event_time(text)
    return SentTime(moment, text if is_age(text) else moment)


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


TITLE = Reader(_title, _STRING)
NAME = text(texts.NAME_LIMIT, texts.one_line)
LABEL = text(texts.NAME_LIMIT, tidy_label)
AUDIENCE = Reader(_audience, _STRINGS)
NOTE = text(texts.NOTE_LIMIT)
QUERY = text(texts.QUERY_LIMIT)
MARKDOWN = Reader(_markdown, _STRING)
URL = Reader(_url, _STRING)
CURSOR = _short_text(str)
INCIDENT = _short_text(parse_incident)
INCIDENT_OR_FOLLOW_UP = _short_text(_either_handle)
TIME = _short_text(lambda text: parse_time(text, utc_now()))
PAST_TIME = _short_text(_event_time)
SENT_TIME = _short_text(_sent_time)
DUE = _short_text(lambda text: parse_due(text, utc_now()))
ZONE = _short_text(parse_zone)
FLAG = Reader(_flag, {"type": "boolean"})
COUNT = Reader(_count, {"type": "integer"})
LIMIT = Reader(lambda value: min(_count(value) or 0, LARGEST_PAGE) or None, {"type": "integer"})
