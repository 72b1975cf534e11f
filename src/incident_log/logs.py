"""Log lines: JSON, or plain text on a terminal. No value can start a line of its own in either."""

import functools
import json
import logging
import re
import secrets
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

logger = logging.getLogger("incident_log")

_PLAIN_WORD = re.compile(r"[\w./@-]+", re.ASCII)


@dataclass(slots=True)
class _Event:
    """A log message with fields. Any other formatter, such as a gateway's, sees `name key=value …`."""

    name: str
    fields: dict[str, Any]

    def __str__(self) -> str:
        fields = dict(self.fields)
        trace = fields.pop("traceback", "")
        line = " ".join([self.name, *(f"{key}={_quoted(value)}" for key, value in fields.items())])
        return _indented(f"{line}\n{trace}")


def log_event(level: int, name: str, /, **fields: Any) -> None:
    """Log through the application's handlers. Where it has set up none, write to stderr."""
    record = logger.makeRecord(logger.name, level, "", 0, _Event(name, fields), (), None)
    if logger.hasHandlers():
        if logger.isEnabledFor(level):  # Not `logger.log`, which walks the stack to find this very line.
            logger.handle(record)
    elif level >= logger.level:
        _last_resort().handle(record)


def log_failure(error: BaseException, hiding: Iterable[str] = (), **fields: Any) -> str:
    """Log the traceback without these texts, and give the reference by which a caller can name it."""
    reference, trace = secrets.token_hex(6), "".join(traceback.format_exception(error))
    for text in hiding:
        trace = trace.replace(text, "[argument]").replace(repr(text)[1:-1], "[argument]")
    log_event(logging.ERROR, "failure", reference=reference, **fields, traceback=trace)
    return reference


def stderr_handler() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_TextFormatter() if sys.stderr.isatty() else _JsonFormatter())
    return handler


_last_resort = functools.cache(stderr_handler)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname.lower(), "logger": record.name}
        if isinstance(record.msg, _Event):
            line |= {"message": record.msg.name, **record.msg.fields}
        else:
            line["message"] = record.getMessage()
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _indented(f"{_time(record)} {record.levelname} {super().format(record)}")


def _time(record: logging.LogRecord) -> str:
    moment = datetime.fromtimestamp(record.created, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _quoted(value: Any) -> str:
    return value if isinstance(value, str) and _PLAIN_WORD.fullmatch(value) else repr(value)


def _indented(text: str) -> str:
    """Indent all lines but the first, and spell out control characters."""
    return "\n  ".join(line if line.isprintable() else repr(line)[1:-1] for line in text.splitlines())
