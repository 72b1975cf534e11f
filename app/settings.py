"""The only reader of the environment."""

import getpass
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from incident_log.app.domain.errors import SetupError
from incident_log.app.domain.vocabulary import Severity, parse_severity

PREFIX = "INCIDENTS_"


class Settings(BaseSettings):
    """Each field is also the variable `INCIDENTS_<FIELD>`. An argument wins over the variable."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("incident-log"))
    database_url: str | None = Field(default=None, repr=False)
    public_url: str | None = None
    auth_issuer: str | None = None
    auth_jwks_uri: str | None = None
    auth_audience: str | None = None
    auth_allow_local: bool = False
    secret_key: SecretStr | None = None
    board_client_id: str | None = None
    board_client_secret: SecretStr | None = None
    rate_limit: str = "600/minute"
    redis_url: str | None = Field(default=None, repr=False)
    read_only: bool = False
    actor: str = Field(default_factory=getpass.getuser)
    confirm_resolve: Annotated[frozenset[Severity], NoDecode] = frozenset()
    server: str | None = None
    token: SecretStr | None = None
    webhook_url: str | None = Field(default=None, repr=False)
    webhook_secret: SecretStr | None = None
    slack_webhook_url: str | None = Field(default=None, repr=False)
    output_schemas: bool = False

    @field_validator("confirm_resolve", mode="before")
    @classmethod
    def _read_severities(cls, value: Any) -> frozenset[Severity]:
        names = value.split(",") if isinstance(value, str) else value
        return frozenset(parse_severity(name) for name in names if name.strip())

    @property
    def announcement_channels(self) -> tuple[str, ...]:
        urls = {"webhook": self.webhook_url, "slack": self.slack_webhook_url}
        return tuple(channel for channel, url in urls.items() if url)


def load_settings() -> Settings:
    """Read the environment, and say which variable is wrong without echoing its value."""
    try:
        return Settings()
    except ValidationError as error:
        problems = (
            "".join(f"{PREFIX}{str(name).upper()}: " for name in problem["loc"][:1])
            + problem["msg"].removeprefix("Value error, ")
            for problem in error.errors()
        )
        raise SetupError("\n".join(problems)) from None
