"""Asking an issuer about itself: RFC 8414 first, then OpenID discovery."""

import asyncio
import json
import warnings
from typing import Any

import httpx2
from joserfc import jwk
from joserfc.errors import JoseError, SecurityWarning

from incident_log.auth.tls import tls_context
from incident_log.auth.unverified import SigningKey
from incident_log.auth.urls import is_protected

TIMEOUT_SECONDS = 4
_LARGEST_DOCUMENT = 2**20


class IssuerProblem(Exception):
    """The issuer did not give what we need. The text says why, for the operator."""


async def new_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=await tls_context(), timeout=TIMEOUT_SECONDS)


async def discover(client: httpx2.AsyncClient, issuer: str, needed: str = "jwks_uri") -> dict[str, Any]:
    """The first metadata document that is this issuer's and has the `needed` URL."""
    from authlib.oauth2 import rfc8414  # Slow to import, and only needed where an issuer is set.
    from authlib.oidc import discovery

    base = issuer.rstrip("/")
    urls = (
        rfc8414.get_well_known_url(base, external=True),
        discovery.get_well_known_url(base, external=True),
        rfc8414.get_well_known_url(base, external=True, suffix="openid-configuration"),
    )
    problems = []
    for url in dict.fromkeys(urls):
        try:
            document = await _get_json(client, url)
        except _Unreachable:
            raise
        except IssuerProblem as problem:
            problems.append(str(problem))
            continue
        if document.get("issuer") != issuer:
            problems.append(f"{url} names the issuer {document.get('issuer')!r}, which must be exactly {issuer!r}")
        elif not isinstance(document.get(needed), str) or not is_protected(document[needed]):
            problems.append(f"{url} has no https {needed}")
        else:
            return document
    raise IssuerProblem("; ".join(problems))


async def fetch_key_set(client: httpx2.AsyncClient, jwks_uri: str) -> list[Any]:
    """The issuer's keys as published. At least one of them can verify a token."""
    keys = (await _get_json(client, jwks_uri)).get("keys")
    if not isinstance(keys, list):
        raise IssuerProblem(f"{jwks_uri} is no key set")
    if not signing_keys(keys):
        raise IssuerProblem(f"{jwks_uri} has no key that we can use: RSA of 2,048 bits or more, EC or Ed25519")
    return keys


def signing_keys(key_set: list[Any]) -> list[SigningKey]:
    """The public keys that may sign tokens. One that we cannot use does not spoil the others."""
    keys = []
    for entry in key_set:
        if isinstance(entry, dict) and entry.get("use") != "enc":
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error", SecurityWarning)  # An RSA key under 2,048 bits.
                    key = jwk.import_key(entry)
            except (JoseError, SecurityWarning, ValueError, TypeError, KeyError):
                continue
            if isinstance(key, SigningKey):
                keys.append(key)
    return keys


class _Unreachable(IssuerProblem):
    pass


async def _get_json(client: httpx2.AsyncClient, url: str) -> dict[str, Any]:
    body = b""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS), client.stream("GET", url) as response:
            if response.status_code != 200:
                raise IssuerProblem(f"{url} answered {response.status_code}")
            async for chunk in response.aiter_bytes():
                if len(body := body + chunk) > _LARGEST_DOCUMENT:
                    raise IssuerProblem(f"{url} sent more than 1 MiB")
        document = json.loads(body)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        raise _Unreachable(f"{url} cannot be reached ({str(error) or 'no answer in time'})") from error
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise IssuerProblem(f"{url} did not answer with a JSON object")
    return document
