"""Who is calling."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    issuer: str | None = None
    subject: str | None = None
    client_id: str | None = None
    scopes: frozenset[str] = frozenset()
    # "local token" when an issuer is set and the installation's own token was used instead.
    via: str | None = None
    expires_at: float | None = None
