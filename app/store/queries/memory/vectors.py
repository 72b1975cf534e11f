"""The stored vectors, and the texts that they are made from."""

from collections.abc import Collection, Sequence

from sqlalchemy import and_, bindparam, select

from incident_log.app.domain.memory.causes import stated_cause
from incident_log.app.domain.memory.embeddings import Embedding, ToEmbed
from incident_log.app.domain.memory.passages import passages_of
from incident_log.app.store.lists import is_listed
from incident_log.app.store.queries.memory import vector_queue, write_ups
from incident_log.app.store.queries.memory.vector_queue import Waiting
from incident_log.app.store.tables import documents, vectors
from incident_log.app.store.transaction import Transaction

_OF_MODEL = vectors.c.model.concat("") == bindparam("model")  # The `|| ''` keeps the planner on the primary key.
_STORED = (
    select(documents.c.incident_id, documents.c.reason, vectors.c.passage_keys, vectors.c.passages)
    .outerjoin_from(documents, vectors, and_(vectors.c.incident_id == documents.c.incident_id, _OF_MODEL))
    .where(is_listed(documents.c.incident_id))
)
_LISTED = select(vectors.c.incident_id).where(is_listed(vectors.c.incident_id), _OF_MODEL)
_PASSAGES, _CAUSES = _LISTED.add_columns(vectors.c.passages), _LISTED.add_columns(vectors.c.cause)
_DELETE = vectors.delete().where(is_listed(vectors.c.incident_id))
_CHANGED = (
    select(vectors.c.incident_id, vectors.c.signs, vectors.c.serial)
    .where(vectors.c.model == bindparam("model"), vectors.c.serial > bindparam("after"))
    .order_by(vectors.c.serial)
    .limit(bindparam("limit"))
)


def jobs(tx: Transaction, model: str, waiting: Sequence[Waiting]) -> list[ToEmbed]:
    if not (texts := write_ups.texts(tx, [each.incident for each in waiting])):
        return []
    found, stamps = [], {each.incident: each.stamp for each in waiting}
    for number, reason, keys, packed in tx.db.execute(_STORED, {"ids": list(texts), "model": model}):
        incident, notes, postmortem = texts[number]
        passages = passages_of(incident, [note.text for note in notes], postmortem, stated_cause(reason or ""))
        found.append(ToEmbed(number, stamps[number], passages, known=_by_key(keys, packed)))
    return found


def by_passage(tx: Transaction, model: str, number: int) -> dict[str, bytes]:
    """The vectors of an incident that the caller has already loaded for its viewer, by passage key."""
    *_, keys, packed = tx.db.execute(_STORED, {"ids": [number], "model": model}).one()
    return _by_key(keys, packed)


def _by_key(keys: str | None, packed: bytes) -> dict[str, bytes]:
    names = keys.split() if keys else []
    size = len(packed) // len(names) if names else 0
    return {key: packed[place * size : (place + 1) * size] for place, key in enumerate(names)}


def save(tx: Transaction, model: str, embeddings: Collection[Embedding]) -> None:
    """Store those whose incidents have not changed since they were read."""
    if not (done := vector_queue.remove(tx, {each.incident: each.stamp for each in embeddings})):
        return
    current = [each for each in embeddings if each.incident in done]
    causes = {row[0]: row[1] for row in tx.db.execute(_CAUSES, {"ids": list(done), "model": model})}
    if any(each.cause != causes.get(each.incident) for each in current):
        tx.add("problem_change")
    tx.db.execute(_DELETE, {"ids": list(done)})
    rows = [
        {
            "incident_id": each.incident,
            "model": model,
            "serial": tx.add("vector"),
            "signs": each.signs,
            "cause": each.cause,
            "passage_keys": " ".join(each.vectors),
            "passages": each.packed,
        }
        for each in current
    ]
    tx.insert(vectors, rows)


def signs_after(tx: Transaction, model: str, serial: int, limit: int) -> tuple[dict[int, bytes], int]:
    """The signs that were stored after `serial`, and the serial number that they reach.

    They feed the index in memory, which all viewers share, so private incidents are among them.
    """
    rows = tx.db.execute(_CHANGED, {"model": model, "after": serial, "limit": limit}).all()
    return {row[0]: row[1] for row in rows}, rows[-1][2] if len(rows) == limit else tx.count("vector")


def of_incidents(tx: Transaction, model: str, numbers: Collection[int]) -> dict[int, bytes]:
    """The vectors of incidents that the caller has already loaded for its viewer."""
    return {row[0]: row[1] for row in tx.db.execute(_PASSAGES, {"ids": list(numbers), "model": model}).all()}
