"""Board logins. Each is encrypted under its browser's cookie, so only that cookie can find or read it."""

import base64
import contextlib
import dataclasses
import hmac
import json
import secrets
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from cryptography.fernet import Fernet, InvalidToken

from incident_log.app.usecases.access.tokens import revoke_login
from incident_log.app.usecases.log import Log
from incident_log.app.web.board.login.storage import LoginStorage, StorageProblem
from incident_log.auth.claims import LOCAL_ISSUER
from incident_log.auth.revocations import Revocations
from incident_log.auth.scopes import READ

LONGEST_SECONDS = 30 * 86_400

REVOKED = "Your login was revoked by the log's operator."
RAN_OUT = "Your login has run out, or the log's secret or issuer was changed."
# The mark that is stored when a login is ended, and what its holder is told.
Mark = Literal["ended", "refused"]
MARKS: dict[str, str] = {
    "ended": "This login was signed out, or replaced by a newer one.",
    "refused": "The identity provider refused to renew your login.",
}


class LoginEnded(Exception):
    """A cookie stands for nobody. The text says why, for its holder."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Login:
    """Holds the access token's claims and not the token, so rights follow the settings as they are today."""

    claims: dict[str, Any]
    # As the timeline will show it.
    name: str
    # As the ID token has it.
    full_name: str | None = None
    # When the first token was issued. A revocation of the subject is compared with this.
    issued_at: float
    # When the access token expires, and when the login ends whatever happens.
    expires_at: float
    ends_at: float

    refresh_token: str | None = None
    # What the provider granted, to be asked for again.
    scope: str | None = None
    renew_at: float = 0
    renewal_attempts: int = 0
    # The refresh token was sent and no answer came, so the provider may have replaced it.
    may_be_spent: bool = False

    # The secret under which it was made or read. It is never stored under another.
    secret_id: str = ""
    # Rises with each change, so that the latest of several copies can be told.
    version: int = 0
    # Made by release 0.1.0, which asked only to read and kept no claims.
    is_legacy: bool = False

    @property
    def lasts_until(self) -> float:
        return self.ends_at if self.refresh_token else min(self.ends_at, self.expires_at)


class SessionStore:
    """Its methods raise LoginEnded, or StorageProblem if the store fails."""

    def __init__(self, log: Log, revocations: Revocations) -> None:
        self._log = log
        self._settings = settings = log.settings
        self._secret = settings.secret()
        self._revocations = revocations
        self._storage = LoginStorage(settings.data_dir, settings.redis_url)

    @property
    def secret_id(self) -> str:
        return self._key("secret", "")[:16]

    async def begin(self, login: Login) -> str:
        """Store a new login, and give its cookie."""
        cookie = secrets.token_urlsafe(32)
        await self._put(cookie, login, must_share=False)  # While Redis is down, people can sign in to this replica.
        return cookie

    async def update(self, cookie: str, login: Login) -> Login:
        """Store a changed login. Raises StorageProblem if other processes will not see the change."""
        login = dataclasses.replace(login, version=login.version + 1)
        await self._put(cookie, login, must_share=True)
        return login

    async def find(self, cookie: str) -> Login:
        """The login. While the store fails, any copy of it serves."""
        login, is_shared = await self._latest_copy(cookie)
        if marks := (await self._storage.get(self._key("ended", cookie))).everywhere:
            raise LoginEnded(MARKS.get(max(marks), RAN_OUT))
        if login is None or login.ends_at <= time.time():
            raise LoginEnded(RAN_OUT)
        if self.id(cookie) in (await self._revocations.latest()).ids:
            raise LoginEnded(REVOKED)
        if not is_shared:
            await self._share_again(cookie)
        return login

    async def end(self, cookie: str, mark: Mark = "ended") -> None:
        """End a login on every replica. Raises StorageProblem if that could be recorded nowhere.

        A mark is stored beside the login, since a copy or a renewal under way would undo a deletion.
        The database gets the mark too, for replicas that cannot reach the shared store.
        """
        problem = None
        try:
            await self._storage.put(self._key("ended", cookie), mark, LONGEST_SECONDS, must_share=True)
            await self._storage.put(self._key("name", cookie), "ended", 1, must_share=True)  # Drops the refresh token.
        except StorageProblem as error:
            problem = error
        is_in_database = await revoke_login(self._log, self.id(cookie), timedelta(seconds=LONGEST_SECONDS))
        if problem and not is_in_database:
            raise problem

    def lock(self, cookie: str) -> contextlib.AbstractAsyncContextManager[None]:
        return self._storage.lock(self._key("name", cookie), wait=True)

    def id(self, cookie: str) -> str:
        """What the database knows the login by. The cookie cannot be worked out from it."""
        return self._key("id", cookie)[:32]

    def csrf_token(self, cookie: str) -> str:
        return self._key("csrf", cookie)

    def seal(self, purpose: str, fields: dict[str, Any]) -> str:
        return self._cipher(purpose).encrypt(json.dumps(fields).encode()).decode()

    def unseal(
        self, purpose: str, sealed: str, max_age: int | None = None, *, allow_local: bool = False
    ) -> dict[str, Any] | None:
        try:
            fields: dict[str, Any] = json.loads(self._cipher(purpose, allow_local).decrypt(sealed, max_age))
        except (InvalidToken, ValueError):
            return None
        return fields

    async def aclose(self) -> None:
        await self._storage.aclose()

    async def _latest_copy(self, cookie: str) -> tuple[Login | None, bool]:
        """The copy with the highest version, and whether the shared store has it."""
        key = self._key("name", cookie)
        copies = await self._storage.get(key)
        logins = {sealed: login for sealed in copies.everywhere if (login := self._read(cookie, sealed))}
        if logins:
            latest = max(logins, key=lambda sealed: logins[sealed].version)
            self._storage.remember(key, latest)
            return logins[latest], logins.get(copies.shared or "") == logins[latest]
        legacy = await self._find_legacy_with_local_tokens(cookie)
        if legacy is None and copies.problem:
            raise copies.problem
        return legacy, False

    async def _share_again(self, cookie: str) -> None:
        """Put back a login that the shared store has lost, or whose last change it missed."""
        with contextlib.suppress(StorageProblem):
            # Under the lock, or this could overwrite a renewal and bring back a spent refresh token.
            async with self._storage.lock(self._key("name", cookie), wait=False):
                login, is_shared = await self._latest_copy(cookie)
                if login and not is_shared:
                    await self._put(cookie, login, must_share=False)

    async def _put(self, cookie: str, login: Login, *, must_share: bool) -> None:
        key, sealed = self._key("name", cookie), self.seal(cookie, dataclasses.asdict(login))
        if login.secret_id != self.secret_id:  # Storing it under the new secret would undo `rotate-secret`.
            raise LoginEnded(RAN_OUT)
        await self._storage.put(key, sealed, login.lasts_until - time.time(), must_share=must_share)

    def _read(self, cookie: str, sealed: str, *, allow_local: bool = False) -> Login | None:
        secret_id = self.secret_id
        if not (fields := self.unseal(cookie, sealed, allow_local=allow_local)):
            return None
        if "claims" in fields:
            return dataclasses.replace(Login(**fields), secret_id=secret_id)
        # Release 0.1.0 stored a name, a subject, an expiry and a refresh token.
        issuer = self._settings.auth_issuer or LOCAL_ISSUER
        if allow_local and not fields["refresh_token"]:
            issuer = LOCAL_ISSUER  # It may have been a local token, so it must end when those are no longer allowed.
        return Login(
            claims={"iss": issuer, "sub": fields["subject"], "scope": READ},
            name=fields["name"],
            issued_at=0,
            expires_at=fields["expires_at"],
            ends_at=fields["expires_at"] + LONGEST_SECONDS,
            refresh_token=fields["refresh_token"],
            scope=self._settings.board_scope,
            renew_at=fields["expires_at"],
            secret_id=secret_id,
            is_legacy=True,
        )

    async def _find_legacy_with_local_tokens(self, cookie: str) -> Login | None:
        """A login that release 0.1.0 made while INCIDENTS_AUTH_ALLOW_LOCAL was on, which it mixed into its keys."""
        copies = await self._storage.get(self._derive("name", cookie, allow_local=True).hex())
        return next(filter(None, (self._read(cookie, each, allow_local=True) for each in copies.everywhere)), None)

    def _key(self, use: str, cookie: str) -> str:
        return self._derive(use, cookie).hex()

    def _cipher(self, purpose: str, allow_local: bool = False) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self._derive("seal", purpose, allow_local)))

    def _derive(self, use: str, text: str, allow_local: bool = False) -> bytes:
        """A key for one use. A new secret, issuer or audience changes every key, and so ends every login."""
        trusted = (self._settings.auth_issuer, self._settings.auth_audience, allow_local)
        return hmac.digest(self._secret.derive("board logins"), json.dumps([use, text, trusted]).encode(), "sha256")
