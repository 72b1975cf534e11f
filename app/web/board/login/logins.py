"""The life of a board login: who a cookie stands for at this moment, and signing in and out."""

import dataclasses
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from cachetools import LRUCache

from incident_log.app.usecases.access.tokens import list_login
from incident_log.app.usecases.log import Log
from incident_log.app.web.board.login.oidc import OidcClient
from incident_log.app.web.board.login.renewal import Renewer
from incident_log.app.web.board.login.sessions import RAN_OUT, REVOKED, Login, LoginEnded, SessionStore
from incident_log.app.web.board.login.storage import StorageProblem
from incident_log.auth.caller import Caller
from incident_log.auth.claims import LOCAL_ISSUER, read_scopes
from incident_log.auth.revocations import ListedLogin, Revocations
from incident_log.auth.scopes import WRITE
from incident_log.auth.verifier import Verifier
from incident_log.middleware.rate_limit_counters import Limit, LocalCounters

# While the store is down a cookie cannot be checked, and strangers must not fill the database with sign-outs.
_UNCHECKED_SIGN_OUTS = Limit(calls=100, seconds=3600)


@dataclass(frozen=True, slots=True)
class SignedIn:
    caller: Caller
    # For forms to send back.
    csrf_token: str
    # A login from release 0.1.0. It may read, and its holder must sign in again to write.
    is_legacy: bool = False
    # The ID token's name.
    full_name: str | None = None

    @property
    def label(self) -> str:
        """How a page names the person."""
        if self.full_name in (None, self.caller.name):
            return self.caller.name
        return f"{self.full_name} ({self.caller.name})"

    def why_not(self, scope: str) -> str | None:
        """Why the person lacks this right, in words for a page; or None if they have it."""
        if not self.may_gain(scope):
            return self.caller.why_not(scope)
        if self.is_legacy:
            return "This login was made when the board could only read. Sign in again to make changes."
        return f"This login lacks the scope {WRITE}. Sign in again to ask for it."

    def may_gain(self, scope: str) -> bool:
        """Whether the person lacks this right, and signing in again could give it."""
        return scope not in self.caller.scopes and (self.is_legacy or scope in self.caller.obtainable_scopes)


class Logins:
    def __init__(self, log: Log, verifier: Verifier, revocations: Revocations) -> None:
        self._log, settings = log, log.settings
        self.sessions = SessionStore(log, revocations)
        self.oidc = OidcClient(settings, verifier) if settings.board_client_id else None
        self._verifier = verifier
        self._revocations = revocations
        self._renewer = Renewer(self.sessions, self.oidc, settings.board_grace.total_seconds()) if self.oidc else None
        self._unchecked_sign_outs = LocalCounters(_UNCHECKED_SIGN_OUTS)
        self._listed: LRUCache[str, bool] = LRUCache(10_000)

    async def begin(self, login: Login) -> str:
        """Store a new login, and give its cookie."""
        cookie = await self.sessions.begin(login)
        await self._list(cookie, login)
        return cookie

    async def current(self, cookie: str, resource: str) -> SignedIn:
        """Who this cookie stands for. Raises LoginEnded; or IssuerProblem or StorageProblem if that cannot be told."""
        login = await self.sessions.find(cookie)
        if login.claims.get("iss") == LOCAL_ISSUER and not self._verifier.local:
            raise LoginEnded("Your login was made with a local token, and those are no longer accepted.")
        if (await self._revocations.current()).covers(self.describe(login).caller):
            raise LoginEnded(REVOKED)
        if login.refresh_token and self._renewer:
            login = await self._renewer.keep_alive(cookie, login, resource)
        elif login.expires_at <= time.time():
            raise LoginEnded(RAN_OUT)
        await self._list(cookie, login)  # It may date from an earlier release, or from an outage of the database.
        return self.describe(login, self.sessions.csrf_token(cookie))

    def describe(self, login: Login, csrf_token: str = "") -> SignedIn:
        caller = self._verifier.policy.caller(login.claims, read_scopes(login.claims), self._verifier.via(login.claims))
        caller = dataclasses.replace(caller, name=login.name, issued_at=login.issued_at)
        return SignedIn(caller, csrf_token, login.is_legacy, login.full_name)

    def for_bearer(self, caller: Caller) -> SignedIn:
        """It has a CSRF token too, since a proxy in front of the board may add the bearer token to every request."""
        return SignedIn(caller, self.sessions.csrf_token(f"bearer {caller.key}"))

    async def sign_out(self, cookie: str) -> None:
        """Raises StorageProblem if the login may still work somewhere."""
        try:
            await self.sessions.find(cookie)
        except LoginEnded:
            return
        except StorageProblem:
            if self._unchecked_sign_outs.count("anyone") is not None:
                raise
        await self.sessions.end(cookie)

    async def aclose(self) -> None:
        if self._renewer:
            await self._renewer.aclose()
        await self.sessions.aclose()

    async def _list(self, cookie: str, login: Login) -> None:
        """Tell the database of a login, once in each process, so that revoking its holder can find it."""
        if self._log.settings.read_only or (id := self.sessions.id(cookie)) in self._listed:
            return
        self._listed[id] = True
        person = self.describe(login)
        names = {person.caller.user, person.caller.name, person.full_name, person.label}
        listed = ListedLogin(
            id=id,
            subject=str(person.caller.subject),
            names=tuple(sorted(filter(None, names))),
            token_id=person.caller.token_id,
            issued_at=datetime.fromtimestamp(min(login.issued_at, time.time()), UTC),
            ends_at=datetime.fromtimestamp(login.lasts_until, UTC),
        )
        await list_login(self._log, listed)
