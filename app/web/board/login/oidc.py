"""The board as an OpenID client: the code flow with PKCE, `nonce` and the `iss` check of RFC 9207."""

import asyncio
import contextlib
import dataclasses
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from joserfc.errors import JoseError

from incident_log.app.settings import Settings
from incident_log.app.web.board.login.sessions import LONGEST_SECONDS, Login
from incident_log.auth import discovery
from incident_log.auth.claims import display_name, first_text, has_expired
from incident_log.auth.context import VerifiedToken
from incident_log.auth.discovery import IssuerProblem
from incident_log.auth.issuer_keys import FRESH_SECONDS, KeysUnavailable
from incident_log.auth.tls import tls_context
from incident_log.auth.unverified import SKEW_SECONDS, InvalidToken, UnverifiedToken, unverified_claims
from incident_log.auth.urls import is_protected
from incident_log.auth.verifier import Verifier

# Nobody waits for a renewal, and a provider that hangs may still replace the refresh token when it comes back.
_REFRESH_TIMEOUT_SECONDS = 300
_LONGEST_LEAD_SECONDS = 60
# These say that something is wrong with the provider or with our client, and nothing about the person.
_PROVIDER_ERRORS = ("server_error", "temporarily_unavailable", "slow_down")
_CLIENT_ERRORS = ("invalid_client", "unauthorized_client")


class LoginRefused(Exception):
    """The text says why, for the person signing in."""


class ProviderRefused(LoginRefused):
    """The identity provider sent the browser back with an error."""


class ClientRefused(IssuerProblem):
    """The identity provider does not know the board by this client id and secret."""


class AnswerLost(IssuerProblem):
    """The request may have reached the provider, but no answer of its own came back."""


@dataclass(frozen=True, slots=True)
class Tokens:
    access_token: str
    refresh_token: str | None
    id_token: str | None
    scope: str | None


async def login_by_token(verifier: Verifier, token: str, resource: str) -> Login:
    """A login that lasts as long as this access token."""
    verified = await _verify(verifier, token, resource)
    now = time.time()
    return Login(
        claims=verified.claims,
        name=verified.caller.name,
        issued_at=verified.caller.issued_at or now,
        expires_at=verified.claims["exp"],
        ends_at=now + LONGEST_SECONDS,
    )


class OidcClient:
    """Its methods raise LoginRefused, or IssuerProblem if the provider gives no usable answer."""

    def __init__(self, settings: Settings, verifier: Verifier) -> None:
        self._settings = settings
        self._issuer = str(settings.auth_issuer)
        self._verifier = verifier
        self._metadata: dict[str, Any] = {}
        self._discovered_at = 0.0

    async def start(
        self, resource: str, redirect_uri: str, scopes: Sequence[str], *, choose_account: bool
    ) -> tuple[str, dict[str, str]]:
        """Where to send the browser, and what `finish` must be given back."""
        metadata = await self._discover()  # Always, so that nobody is sent to a provider that is down.
        offered = metadata.get("scopes_supported") or ()
        usual = [scope for scope in ("profile", "email", "offline_access") if scope in offered]
        asked = list(dict.fromkeys(["openid", *usual, *scopes]))
        flow = {name: secrets.token_urlsafe(32) for name in ("state", "nonce", "code_verifier")}
        flow["scope"] = " ".join(asked)
        audience = self._settings.auth_audience
        async with await self._client() as client:
            url, _ = client.create_authorization_url(
                metadata["authorization_endpoint"],
                redirect_uri=redirect_uri,
                prompt=_prompt(metadata, asked, choose_account),
                **({"audience": audience} if audience else {"resource": resource}),
                **flow,
            )
        return url, flow

    async def finish(
        self, answer: Mapping[str, str], flow: Mapping[str, str], resource: str, redirect_uri: str
    ) -> Login:
        """The login that the provider's answer gives. The caller has matched its `state` with `flow`."""
        promised = (await self._recent_metadata()).get("authorization_response_iss_parameter_supported")
        if answer.get("iss", None if promised else self._issuer) != self._issuer:
            raise LoginRefused("The answer did not come from our identity provider (iss).")
        if "code" not in answer:
            raise ProviderRefused(f"The identity provider refused: {answer.get('error', 'no code')[:100]}.")
        tokens = await self._request_tokens(
            resource,
            discovery.TIMEOUT_SECONDS,
            grant_type="authorization_code",
            code=answer["code"],
            code_verifier=flow["code_verifier"],
            redirect_uri=redirect_uri,
        )
        identity = await self._id_token_claims(tokens, flow["nonce"])
        login = await login_by_token(self._verifier, tokens.access_token, resource)
        return dataclasses.replace(
            login,
            # The access token's name comes first, so that a person has one name here and over MCP.
            name=display_name(login.claims) or display_name(identity) or login.name,
            full_name=(first_text(identity, "name") or display_name(identity) or "")[:200] or None,
            refresh_token=tokens.refresh_token,
            scope=tokens.scope or flow["scope"],
            renew_at=_renewal_time(login.expires_at),
        )

    async def refresh(self, login: Login, resource: str) -> Tokens:
        scope = {"scope": login.scope} if login.scope else {}  # Optional in OAuth, but Entra needs it.
        return await self._request_tokens(
            resource, _REFRESH_TIMEOUT_SECONDS, grant_type="refresh_token", refresh_token=login.refresh_token, **scope
        )

    async def renewed_login(self, login: Login, tokens: Tokens, resource: str) -> Login:
        try:
            claims = (await _verify(self._verifier, tokens.access_token, resource)).claims
        except LoginRefused:
            if has_expired(unverified_claims(tokens.access_token)):  # The answer was held up by an outage.
                raise IssuerProblem("the renewed token had expired when it came") from None
            raise
        if claims["sub"] != login.claims["sub"]:
            raise LoginRefused("The renewed token names another subject.")
        return dataclasses.replace(
            login, claims=claims, expires_at=claims["exp"], renew_at=_renewal_time(claims["exp"]), renewal_attempts=0
        )

    async def _request_tokens(self, resource: str, seconds: float, **grant: Any) -> Tokens:
        endpoint = (await self._recent_metadata())["token_endpoint"]
        if not self._settings.auth_audience:  # A provider that needs its own audience may refuse our URL.
            grant["resource"] = resource
        try:
            async with await self._client() as client, asyncio.timeout(seconds):
                client.register_compliance_hook("access_token_response", _require_verdict)
                answer: dict[str, Any] = await client.fetch_token(endpoint, **grant)
        except AuthlibBaseError as error:
            if error.error in _CLIENT_ERRORS:
                raise ClientRefused(f"{endpoint} answered {error.error}") from None
            if error.error in _PROVIDER_ERRORS:
                raise IssuerProblem(f"{endpoint} answered {error.error}") from None
            raise LoginRefused(f"The identity provider refused: {str(error.error)[:100]}.") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, ValueError, TypeError) as error:
            raise IssuerProblem(f"{endpoint} gave no answer ({type(error).__name__})") from None
        except (httpx2.HTTPError, TimeoutError) as error:
            raise AnswerLost(f"{endpoint} gave no answer ({type(error).__name__})") from None
        if not (access_token := first_text(answer, "access_token")):
            raise IssuerProblem(f"{endpoint} sent no access token")
        return Tokens(access_token, *(first_text(answer, name) for name in ("refresh_token", "id_token", "scope")))

    async def _id_token_claims(self, tokens: Tokens, nonce: str) -> dict[str, Any]:
        from authlib.oidc.core import CodeIDToken  # Slow to import, and only needed where an issuer is set.

        expected = {"nonce": nonce, "client_id": self._settings.board_client_id}
        try:
            token, issuer = UnverifiedToken.parse(tokens.id_token or ""), self._verifier.outside
            if not issuer or token.claims.get("iss") != issuer.issuer:
                raise InvalidToken("Wrong issuer (iss)")
            if not token.is_signed_by(await issuer.keys_for(token)):
                raise InvalidToken("Bad signature")
            CodeIDToken(token.claims, token.header, params=expected).validate(leeway=SKEW_SECONDS)
        except (InvalidToken, JoseError, AuthlibBaseError) as reason:
            raise LoginRefused(f"The ID token is not valid ({reason}).") from None
        except KeysUnavailable:
            raise IssuerProblem("its keys cannot be fetched") from None
        return token.claims

    async def _recent_metadata(self) -> dict[str, Any]:
        if not self._metadata:
            return await self._discover()
        if time.time() - self._discovered_at > FRESH_SECONDS:
            with contextlib.suppress(IssuerProblem):  # The token endpoint may still work.
                await self._discover()
        return self._metadata

    async def _discover(self) -> dict[str, Any]:
        async with await discovery.new_client() as client:
            metadata = await discovery.discover(client, self._issuer, "authorization_endpoint")
        if not is_protected(str(metadata.get("token_endpoint"))):
            raise IssuerProblem("its metadata has no https token_endpoint")
        self._metadata, self._discovered_at = metadata, time.time()
        return metadata

    async def _client(self) -> Any:
        from authlib.integrations.httpx_client import AsyncOAuth2Client

        secret = self._settings.board_client_secret
        methods = self._metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
        method = "client_secret_basic" if "client_secret_basic" in methods else "client_secret_post"
        return AsyncOAuth2Client(
            self._settings.board_client_id,
            secret and secret.get_secret_value(),
            token_endpoint_auth_method=method if secret else "none",
            code_challenge_method="S256",
            verify=await tls_context(),
            timeout=httpx2.Timeout(None, connect=discovery.TIMEOUT_SECONDS),  # The caller limits the whole request.
        )


async def _verify(verifier: Verifier, token: str, resource: str) -> VerifiedToken:
    try:
        return await verifier.check(token, resource)
    except InvalidToken as reason:
        raise LoginRefused(f"{reason}.") from None
    except KeysUnavailable:
        raise IssuerProblem("its keys cannot be fetched") from None


def _require_verdict(response: httpx2.Response) -> httpx2.Response:
    """Let only a grant or a refusal through. A 429 or 5xx is trouble, whatever its body says."""
    status = response.status_code
    if status in (502, 504):  # From a proxy, which gave up on the provider.
        raise AnswerLost(f"{response.url} answered {status}")
    if status == 401 and "invalid_grant" not in response.text:  # Providers word a wrong secret in many ways.
        raise ClientRefused(f"{response.url} answered {status}")
    if status not in (200, 400, 401, 403):
        raise IssuerProblem(f"{response.url} answered {status}")
    return response


def _renewal_time(expires_at: float) -> float:
    """Shortly before the token expires, so that an open page never has an expired one."""
    return expires_at - min(max(expires_at - time.time(), 0) / 4, _LONGEST_LEAD_SECONDS)


def _prompt(metadata: Mapping[str, Any], scopes: Sequence[str], choose_account: bool) -> str | None:
    # Entra is known by its metadata, or by wanting our scopes under the application's URI.
    is_entra = "cloud_instance_name" in metadata or any("://" in scope for scope in scopes)
    prompts = []
    if choose_account:
        can_select = is_entra or "select_account" in (metadata.get("prompt_values_supported") or ())
        prompts.append("select_account" if can_select else "login")
    # OpenID lets a provider ignore offline_access without `consent`. Entra would ask for an admin's approval.
    if "offline_access" in scopes and not is_entra:
        prompts.append("consent")
    return " ".join(prompts) or None
