"""The two scopes."""

from collections.abc import Iterable, Mapping
from typing import Any

READ = "incidents:read"
WRITE = "incidents:write"


def in_claims(claims: Mapping[str, Any]) -> list[str]:
    """Providers use `scope`, `scp` or both, as text or as a list."""
    scopes: list[str] = []
    for value in (claims.get("scope"), claims.get("scp")):
        if isinstance(value, str):
            scopes += value.split()
        elif isinstance(value, list):
            scopes += [scope for scope in value if isinstance(scope, str)]
    return scopes


def granted(scopes: Iterable[str]) -> frozenset[str]:
    """Which of ours these scopes give. Write includes read."""
    held = set(scopes)
    return frozenset({READ, WRITE} if WRITE in held else held & {READ})
