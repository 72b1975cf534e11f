"""Alert keys. Only their hashes are stored, and a key is random enough for a plain hash to do."""

import hashlib
import secrets

from sqlalchemy import bindparam, select

from incident_log.app.domain.alerts.models import AlertKey
from incident_log.app.domain.errors import NotFound
from incident_log.app.store.tables import alert_keys
from incident_log.app.store.transaction import Transaction

_LIVE = alert_keys.c.revoked_at.is_(None)
_LIVE_BY_HASH = select(alert_keys).where(alert_keys.c.key_hash == bindparam("key_hash"), _LIVE)


def _hash(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def create(tx: Transaction, name: str, audience: tuple[str, ...]) -> str:
    key = secrets.token_hex(16)  # Senders check that a routing key has 32 characters.
    tx.db.execute(alert_keys.insert().values(key_hash=_hash(key), name=name, created_at=tx.now, visible_to=audience))
    return key


def find_live(tx: Transaction, key: str) -> AlertKey | None:
    return tx.fetch_one(AlertKey, _LIVE_BY_HASH, key_hash=_hash(key))


def listed(tx: Transaction) -> list[AlertKey]:
    return tx.fetch(AlertKey, select(alert_keys).order_by(alert_keys.c.created_at, alert_keys.c.key_hash))


def revoke(tx: Transaction, name: str, id: str | None) -> int:
    """Revoke every key of that name, or the one with that id. Gives how many were still live."""
    named = [key.key_hash for key in listed(tx) if key.name == name and id in (None, key.id)]
    if not named:
        which = f"{name!r} with the id {id!r}" if id else repr(name)
        raise NotFound(f"There is no alert key {which}. See `incident-log keys list`.")
    ending = alert_keys.update().where(alert_keys.c.key_hash.in_(named), _LIVE).values(revoked_at=tx.now)
    return tx.db.execute(ending).rowcount
