"""Cursors: a few whole numbers, with a check that ties them to the question they continue."""

from incident_log.app.domain.errors import Refusal
from incident_log.app.domain.text import digest


def make_cursor(question: object, *place: int) -> str:
    return ".".join([*(f"{number:x}" for number in place), digest(question, place)[:6]])


def read_cursor(question: object, cursor: str, advice: str) -> tuple[int, ...]:
    try:
        place = tuple(int(part, 16) for part in cursor.split(".")[:-1])
    except ValueError:
        place = ()
    if not place or make_cursor(question, *place) != cursor:
        raise Refusal(f"That cursor is not a next_cursor of this call. {advice}")
    return place
