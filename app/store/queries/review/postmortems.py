"""Postmortems. Every revision is kept."""

from dataclasses import asdict

from sqlalchemy import select

from incident_log.app.domain.review.models import Postmortem
from incident_log.app.store.tables import postmortems
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible


def find(tx: Transaction, number: int, revision: int | None = None) -> Postmortem | None:
    """That revision, or the latest."""
    query = select(postmortems).where(postmortems.c.incident_id == number, is_visible(postmortems.c.incident_id))
    if revision:
        query = query.where(postmortems.c.revision == revision)
    return tx.fetch_one(Postmortem, query.order_by(postmortems.c.revision.desc()).limit(1))


def insert(tx: Transaction, revisions: list[Postmortem]) -> None:
    tx.insert(postmortems, [asdict(revision) for revision in revisions])
