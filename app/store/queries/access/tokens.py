"""Local tokens, board logins and revocations."""

from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime

from sqlalchemy import func, or_, select

from incident_log.app.domain.access.tokens import LocalToken, Revocation, RevocationKind
from incident_log.app.domain.incidents.models import Actor
from incident_log.app.store import tables
from incident_log.app.store.transaction import Transaction
from incident_log.app.store.visibility import is_visible
from incident_log.auth.revocations import ListedLogin

_revoked = tables.revocations.c
_SUMMARY = select(func.count(), func.max(_revoked.revoked_at))


def add(tx: Transaction, token: LocalToken) -> None:
    tx.db.execute(tables.local_tokens.insert(), asdict(token))


def listed(tx: Transaction) -> list[LocalToken]:
    query = select(tables.local_tokens).order_by(tables.local_tokens.c.issued_at, tables.local_tokens.c.id)
    return tx.fetch(LocalToken, query)


def add_login(tx: Transaction, login: ListedLogin) -> None:
    """List a login, and forget those that have run out."""
    tx.db.execute(tables.board_logins.delete().where(tables.board_logins.c.ends_at < tx.now))
    tx.insert_missing(tables.board_logins, [asdict(login)])


def logins(tx: Transaction) -> list[ListedLogin]:
    return tx.fetch(ListedLogin, select(tables.board_logins))


def forget_logins(tx: Transaction) -> None:
    tx.db.execute(tables.board_logins.delete())


def revoke(tx: Transaction, kind: RevocationKind, name: str) -> None:
    tx.insert_missing(tables.revocations, [asdict(Revocation(kind, name, tx.now))])


def revocations(tx: Transaction, kinds: Collection[RevocationKind] = ("token", "subject")) -> list[Revocation]:
    """Oldest first."""
    query = select(tables.revocations).where(_revoked.kind.in_(kinds))
    return tx.fetch(Revocation, query.order_by(_revoked.revoked_at, _revoked.name))


def revocations_version(tx: Transaction) -> str:
    """Text that changes whenever a revocation is added."""
    count, latest = tx.db.execute(_SUMMARY).one()
    return f"{count} {latest}"


def forget_sign_outs(tx: Transaction, before: datetime) -> None:
    tx.db.execute(tables.revocations.delete().where(_revoked.kind == "login", _revoked.revoked_at < before))


def timeline_actors(tx: Transaction) -> list[Actor]:
    """Everyone who has written to a timeline with a token or a login."""
    entry = tables.timeline.c
    query = select(entry.actor, entry.issuer, entry.subject).where(
        entry.subject.is_not(None), or_(entry.via.is_(None), entry.via == "local token"), is_visible(entry.incident_id)
    )
    return [Actor(*row) for row in tx.select(query.distinct())]
