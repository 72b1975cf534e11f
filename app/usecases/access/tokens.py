"""Listing and revoking tokens, and giving the verifier the revocations."""

import asyncio
import logging
from collections.abc import Awaitable
from datetime import timedelta

from incident_log.app.domain.access.tokens import LocalToken
from incident_log.app.domain.access.viewer import SYSTEM
from incident_log.app.domain.errors import NotFound
from incident_log.app.store.queries.access import tokens
from incident_log.app.store.transaction import Transaction
from incident_log.app.usecases.log import Log
from incident_log.app.usecases.use_case import reads, writes
from incident_log.auth.revocations import ListedLogin, RevocationList
from incident_log.logs import log_event

_LONGEST_WAIT_SECONDS = 2.0

record_token = writes(tokens.add)
_list_login = writes(tokens.add_login)


@reads
def list_tokens(tx: Transaction) -> list[tuple[LocalToken, bool]]:
    """Each local token, and whether it is revoked."""
    revoked = revocation_list.run(tx, RevocationList())
    return [
        (token, revoked.covers_token(token.id, [token.subject], token.issued_at.timestamp()))
        for token in tokens.listed(tx)
    ]


@writes
def revoke_token(tx: Transaction, id: str) -> tuple[LocalToken, bool]:
    """The token, and whether it was revoked before."""
    for token, was_revoked in list_tokens.run(tx):
        if token.id == id:
            if not was_revoked:
                tokens.revoke(tx, "token", id)
            return token, was_revoked
    raise NotFound(
        f"No listed token has the id {id[:40]!r}. See `incident-log tokens list`. "
        "To end a token that is not listed, revoke its holder with --subject."
    )


@writes
def note_rotated_secret(tx: Transaction) -> None:
    """A new secret has ended every local token and login. Make the lists say so."""
    tokens.forget_logins(tx)
    for token, is_revoked in list_tokens.run(tx):
        if not is_revoked and token.expires_at > tx.now:
            tokens.revoke(tx, "token", token.id)


@reads
def revocation_list(tx: Transaction, known: RevocationList) -> RevocationList:
    """The revocations. Servers ask every second, so they are only read if they differ from the known ones."""
    version = tokens.revocations_version(tx)
    if version == known.version:
        return known
    found = tokens.revocations(tx, ("token", "subject", "login"))
    return RevocationList(
        ids=frozenset(each.name for each in found if each.kind != "subject"),
        subjects={each.name: each.revoked_at.timestamp() for each in found if each.kind == "subject"},
        version=version,
    )


@writes
def _sign_out(tx: Transaction, login_id: str, longest_login: timedelta) -> None:
    tokens.forget_sign_outs(tx, before=tx.now - longest_login)
    tokens.revoke(tx, "login", login_id)


async def list_login(log: Log, login: ListedLogin) -> None:
    """Note a board login, if the database takes it. It works and can be revoked either way."""
    await _try_write(_list_login(log, SYSTEM, login), "login_not_listed")


async def revoke_login(log: Log, login_id: str, longest_login: timedelta) -> bool:
    """Gives False if the database did not take it."""
    return await _try_write(_sign_out(log, SYSTEM, login_id, longest_login), "sign_out_not_saved")


async def _try_write(write: Awaitable[None], failure_event: str) -> bool:
    """Signing in and out must work while the database hangs."""
    try:
        await asyncio.wait_for(write, _LONGEST_WAIT_SECONDS)
    except Exception as error:
        log_event(logging.WARNING, failure_event, cause=type(error).__name__)
        return False
    return True
