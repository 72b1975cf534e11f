"""Incidents that were redacted or purged, and whose old text may still be in the database's files."""

from collections.abc import Sequence

from sqlalchemy import select

from incident_log.app.store.tables import pending_scrubs
from incident_log.app.store.transaction import Transaction


def add(tx: Transaction, number: int) -> None:
    tx.insert_missing(pending_scrubs, [{"handle": number}])


def pending(tx: Transaction) -> list[int]:
    return list(tx.db.scalars(select(pending_scrubs.c.handle).order_by(pending_scrubs.c.handle)))


def remove(tx: Transaction, numbers: Sequence[int]) -> None:
    tx.db.execute(pending_scrubs.delete().where(pending_scrubs.c.handle.in_(numbers)))
