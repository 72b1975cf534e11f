"""Column types that hold the same value on every database."""

import functools
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Integer, Text, TypeDecorator

from incident_log.app.domain.text import compact_json

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LONGEST_CACHED = 300

# On SQLite only INTEGER, which has 64 bits there, makes the key the row's own id.
Id = BigInteger().with_variant(Integer(), "sqlite")


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


class Moment(TypeDecorator[datetime]):
    """Microseconds since 1970 in UTC: no time zone setting of a server or driver can shift it."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> int | None:
        return None if value is None else to_microseconds(value)

    def process_result_value(self, value: int | None, dialect: Any) -> datetime | None:
        return None if value is None else _EPOCH + value * _MICROSECOND


class Names(TypeDecorator[tuple[str, ...]]):
    """A JSON list of strings."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: tuple[str, ...] | None, dialect: Any) -> str:
        return compact_json(value) if value else "[]"

    def process_result_value(self, value: str | None, dialect: Any) -> tuple[str, ...]:
        if value is None:
            return ()
        return _short_names(value) if len(value) <= _LONGEST_CACHED else tuple(json.loads(value))


@functools.lru_cache(maxsize=2_048)
def _short_names(text: str) -> tuple[str, ...]:
    """The same few lists of services and labels come back in most rows."""
    return tuple(json.loads(text))
