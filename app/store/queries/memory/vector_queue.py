"""The incidents whose vectors are missing or out of date. A change of text joins the queue in its own commit."""

import random
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, func, literal, or_, select, text

from incident_log.app.store.columns import to_microseconds
from incident_log.app.store.lists import is_listed
from incident_log.app.store.tables import vector_queue as queue
from incident_log.app.store.tables import vectors
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible

# How long others leave a claimed incident alone. After a kill, they take it over then.
_CLAIM = timedelta(seconds=10)
# The process that opens an incident embeds it at once, to find similar ones. It gets this long to store the result.
HEAD_START = timedelta(seconds=1.5)
# More than this in one change is an import, and waits behind what people write.
_LARGEST_LIVE_CHANGE = 20
_random = random.SystemRandom()

_ADD = text(
    "INSERT INTO vector_queue (incident_id, stamp, priority, claimed_until) VALUES (:id, :stamp, :priority, :until)"
    " ON CONFLICT (incident_id) DO UPDATE"
    " SET stamp = excluded.stamp, priority = excluded.priority, claimed_until = excluded.claimed_until"
)
_IN_ORDER = select(queue.c.incident_id, queue.c.stamp, queue.c.priority).order_by(
    queue.c.priority.desc(), queue.c.incident_id.desc()
)
_VISIBLE = _IN_ORDER.where(is_visible(queue.c.incident_id)).limit(bindparam("limit"))
# A claim that ends later than any could was made before the clock stepped back.
_IS_FREE = or_(queue.c.claimed_until <= bindparam("now"), queue.c.claimed_until > bindparam("latest"))
_FREE = _IN_ORDER.where(_IS_FREE).limit(bindparam("limit"))
_TAKE = queue.update().where(queue.c.incident_id == bindparam("id")).values(claimed_until=bindparam("until"))
_IS_LISTED = is_listed(queue.c.incident_id)
_STAMPS, _DONE = select(queue.c.incident_id, queue.c.stamp).where(_IS_LISTED), queue.delete().where(_IS_LISTED)
# Two ranges of the index. With `<>`, every row would be read.
_IS_OF_OTHER_MODEL = or_(vectors.c.model < bindparam("model"), vectors.c.model > bindparam("model"))
_IS_QUEUED = select(queue.c.incident_id).where(queue.c.incident_id == vectors.c.incident_id).exists()
_OUTDATED = select(vectors.c.incident_id, vectors.c.serial, literal(0, BigInteger)).where(
    _IS_OF_OTHER_MODEL, ~_IS_QUEUED
)
_VISIBLE_OUTDATED = _OUTDATED.where(is_visible(vectors.c.incident_id)).limit(bindparam("limit"))


class Waiting(NamedTuple):
    incident: int
    stamp: int
    # When it was changed, or 0 for an import, an upgrade or a change of model.
    priority: int


def add(tx: Transaction, numbers: Collection[int]) -> None:
    # Random, since a count would begin again when `redact` deletes an incident and inserts it anew.
    values = {"stamp": _random.getrandbits(62), "priority": 0, "until": 0}
    if len(numbers) <= _LARGEST_LIVE_CHANGE:
        values |= {"priority": to_microseconds(tx.now), "until": to_microseconds(tx.now + HEAD_START)}
    tx.execute_each(_ADD, [{"id": number, **values} for number in numbers])


def add_outdated(tx: Transaction, model: str) -> None:
    """Queue the incidents whose vectors another model made."""
    rows = _OUTDATED.add_columns(literal(0, BigInteger))
    columns = ["incident_id", "stamp", "priority", "claimed_until"]
    tx.db.execute(queue.insert().from_select(columns, rows.params(model=model)))


def has_outdated(tx: Transaction, model: str) -> bool:
    return bool(tx.db.scalar(select(_OUTDATED.exists()), {"model": model}))


def visible(tx: Transaction, model: str, limit: int) -> list[Waiting]:
    """What the viewer would miss in a search by meaning, the latest change first."""
    found = [*tx.select(_VISIBLE, {"limit": limit})]
    if len(found) < limit:
        found += tx.select(_VISIBLE_OUTDATED, {"model": model, "limit": limit - len(found)})
    return [Waiting(*row) for row in found]


def unclaimed(tx: Transaction, limit: int) -> list[Waiting]:
    times = {"now": to_microseconds(tx.now), "latest": to_microseconds(tx.now + 2 * _CLAIM)}
    return [Waiting(*row) for row in tx.db.execute(_FREE, times | {"limit": limit})]


def claim(tx: Transaction, limit: int) -> list[Waiting]:
    """Take the next incidents, so that no other process embeds them too."""
    found, until = unclaimed(tx, limit), to_microseconds(tx.now + _CLAIM)
    tx.execute_each(_TAKE, [{"id": each.incident, "until": until} for each in found])
    return found


def remove(tx: Transaction, stamps: Mapping[int, int]) -> set[int]:
    """Take these incidents out, but for those that have changed again since their stamps. Gives those taken out."""
    waiting = tx.db.execute(_STAMPS, {"ids": list(stamps)}).all() if stamps else ()
    if done := {number for number, stamp in waiting if stamp == stamps[number]}:
        tx.db.execute(_DONE, {"ids": list(done)})
    return done


def size(tx: Transaction, model: str) -> int:
    """How many incidents lack this model's vectors. It is for the operator, and counts private ones."""
    queued = tx.db.scalar(select(func.count()).select_from(queue)) or 0
    return queued + (tx.db.scalar(select(func.count()).select_from(_OUTDATED.subquery()), {"model": model}) or 0)
