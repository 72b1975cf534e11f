"""Who gets in, and `doctor --token`: who a token stands for and what it allows, or why it is refused."""

import asyncio
import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime

from key_value.aio.stores.memory import MemoryStore

from incident_log.app.cli.doctor.findings import Finding
from incident_log.app.domain.access.viewer import ANONYMOUS
from incident_log.app.domain.errors import IncidentLogError
from incident_log.app.domain.times import show_time
from incident_log.app.settings import Settings
from incident_log.app.usecases.access.tokens import revocation_list
from incident_log.app.usecases.log import Log
from incident_log.app.web.app import make_verifier
from incident_log.auth.audience import GROUP_PREFIX
from incident_log.auth.caller import Caller
from incident_log.auth.claims import LOCAL_ISSUER, Claims
from incident_log.auth.issuer_keys import KeysUnavailable
from incident_log.auth.policy import AccessPolicy
from incident_log.auth.revocations import RevocationList
from incident_log.auth.scopes import APPEND, READ, WRITE
from incident_log.auth.unverified import InvalidToken, unverified_claims
from incident_log.auth.urls import endpoint_warning

_DEFAULT_URL = "http://127.0.0.1:8000/mcp"
_EDITABLE_CLAIMS = ("preferred_username", "email", "upn", "name", "nickname")
_RIGHTS = {WRITE: "read and write", APPEND: "read, open incidents and add notes", READ: "only read"}


def check_access(settings: Settings) -> Iterator[Finding]:
    """Settings that work, but may not do what was meant."""
    if warning := endpoint_warning(settings.public_url):
        yield "note", warning
    if not settings.auth_issuer:
        return
    if settings.auth_require_scope and not settings.readers:
        may = "read" if settings.writers else "read and write"
        yield "note", f"Anyone who gets our scopes from the issuer may {may}. To limit that, set INCIDENTS_READERS."
    if settings.auth_user_claim in _EDITABLE_CLAIMS:
        claim = settings.auth_user_claim
        yield "note", f"Audiences go by {claim} (INCIDENTS_AUTH_USER_CLAIM). Make sure that users cannot choose theirs."


def check_token(settings: Settings, token: str) -> Iterator[Finding]:
    if not token:
        return
    is_local = not settings.auth_issuer or (settings.auth_allow_local and _is_from_us(token))
    if is_local and not settings.secret().exists():
        yield "FAIL", f"{settings.data_dir} holds no secret, so it signed no token. Check INCIDENTS_DATA_DIR."
        return
    audience = settings.auth_audience or settings.public_url or _DEFAULT_URL
    try:
        verified = asyncio.run(make_verifier(settings, MemoryStore(), revocations=None).check(token, audience))
    except KeysUnavailable:
        yield "FAIL", "It cannot be checked without the issuer's keys."
        return
    except InvalidToken as reason:
        yield "FAIL", f"{reason}. {_how_to_mend(str(reason), token, settings.auth_issuer, audience)}"
        return
    revoked = _read_revocations(settings)
    if revoked and revoked.covers(verified.caller):
        yield "FAIL", "It was revoked. Get a new one."
        return
    yield from _rights(verified.caller)
    yield from _identity(settings.access_policy, verified.claims)
    if revoked is None:
        yield "note", "Without the database, it cannot be told whether it was revoked."


def _is_from_us(token: str) -> bool:
    return unverified_claims(token).get("iss") == LOCAL_ISSUER


def _read_revocations(settings: Settings) -> RevocationList | None:
    """None if the database cannot say. It is neither made nor upgraded."""
    with contextlib.suppress(IncidentLogError), contextlib.closing(Log(settings)) as log:
        log.open(create=False, upgrade=False)
        return asyncio.run(revocation_list(log, ANONYMOUS, RevocationList()))
    return None


def _rights(caller: Caller) -> Iterator[Finding]:
    if READ not in caller.obtainable_scopes:
        yield "FAIL", f"It is valid, but {caller.why_not(READ)}"
    elif READ not in caller.scopes:
        yield "FAIL", f"It is valid, but lacks the scope {READ}. Grant that, or {WRITE}, at the issuer."
    else:
        until = show_time(datetime.fromtimestamp(min(caller.expires_at or 0, 2**37), UTC))
        rights = next(words for scope, words in _RIGHTS.items() if scope in caller.scopes)
        yield "ok", f"{caller.name} may {rights}, until {until}."
        if WRITE not in caller.obtainable_scopes:
            yield "note", str(caller.why_not(WRITE))
        if caller.is_admin:
            yield "ok", "As an admin (INCIDENTS_ADMINS), its holder sees every incident."


def _identity(policy: AccessPolicy, claims: Claims) -> Iterator[Finding]:
    user, groups = policy.user(claims), policy.groups(claims)
    if user.name:
        yield "ok", f"Audiences know it as the person {user.name}."
    else:
        yield "note", f"It names no person: {user.problem}. See INCIDENTS_AUTH_USER_CLAIM."
    if groups.problem:
        yield "note", f"It has no groups: {groups.problem}. See INCIDENTS_AUTH_GROUPS_CLAIM."
    elif groups.names:
        yield "ok", f"Its groups are {', '.join(GROUP_PREFIX + name for name in sorted(groups.names))}."
    else:
        yield "ok", "It has no groups."


def _how_to_mend(reason: str, token: str, issuer: str | None, audience: str) -> str:
    claims = unverified_claims(token)
    if "(aud)" in reason:
        return (
            f"It names {claims.get('aud')!r}, and must name {audience!r}. "
            "Have the issuer put that in, or set INCIDENTS_AUTH_AUDIENCE."
        )
    if "(iss)" in reason:
        return (
            f"It is from {claims.get('iss')!r}, and INCIDENTS_AUTH_ISSUER is {repr(issuer) if issuer else 'not set'}."
        )
    if "(nbf)" in reason:
        return "Check this machine's clock, and the issuer's."
    if not claims:
        return "Some issuers give a JWT only when the client names an audience or resource."
    return "Get a new one."
