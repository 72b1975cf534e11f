"""The handles of purged incidents."""

from sqlalchemy import select

from incident_log.app.domain.incidents.models import Incident, RetiredHandle
from incident_log.app.store.tables import retired_handles, timeline
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import RETIREMENT_IS_VISIBLE

_VISIBLE = select(retired_handles).where(RETIREMENT_IS_VISIBLE)


def has(tx: Transaction, number: int) -> bool:
    return tx.select(_VISIBLE.where(retired_handles.c.id == number)).first() is not None


def every(tx: Transaction) -> list[RetiredHandle]:
    return tx.fetch(RetiredHandle, _VISIBLE.order_by(retired_handles.c.id))


def numbers(tx: Transaction) -> frozenset[int]:
    return frozenset(handle.id for handle in every(tx))


def add(tx: Transaction, incident: Incident) -> None:
    tx.db.execute(retired_handles.insert().values(id=incident.id, retired_at=tx.now, private=incident.private))
    if incident.private:  # Its audience goes with it, so nothing would hide the entries that name it.
        tx.db.execute(timeline.delete().where(timeline.c.about == incident.id))
