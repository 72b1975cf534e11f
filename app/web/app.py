"""Everything that is served beside the MCP endpoint, and the guard that it shares with it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from incident_log.app.cache import FileCache
from incident_log.app.settings import Settings
from incident_log.app.usecases.log import Log
from incident_log.app.web import alert_routes, health, tracker_routes
from incident_log.app.web.board import routes as board
from incident_log.app.web.board.handlers import RateLimit
from incident_log.app.web.board.login.logins import Logins
from incident_log.app.web.bursts import SpreadBursts
from incident_log.app.web.disconnects import CancelOnDisconnect
from incident_log.app.web.metrics import Metrics
from incident_log.app.web.request_guard import RequestGuard
from incident_log.auth.context import CallerResolver
from incident_log.auth.issuer_keys import IssuerKeys, KeyCache
from incident_log.auth.local_issuer import LocalIssuer
from incident_log.auth.provider import BearerAuthProvider, ScopeOfTool, bearer_token
from incident_log.auth.revocations import Revocations
from incident_log.auth.verifier import Verifier


def make_verifier(settings: Settings, cache: KeyCache, revocations: Revocations | None) -> Verifier:
    local = LocalIssuer(settings.secret()) if settings.auth_allow_local or not settings.auth_issuer else None
    outside = IssuerKeys(settings.auth_issuer, settings.auth_jwks_uri, cache) if settings.auth_issuer else None
    return Verifier(
        local=local,
        outside=outside,
        audience=settings.auth_audience or settings.public_url,
        policy=settings.access_policy,
        revocations=revocations,
    )


class WebApp:
    def __init__(self, log: Log, callers: CallerResolver, metrics: Metrics, scope_of_tool: ScopeOfTool) -> None:
        self._settings = settings = log.settings
        self._log = log
        self._metrics = metrics
        # Files even where there is Redis: the keys are needed most when other things are down.
        verifier = make_verifier(settings, FileCache(settings.data_dir), callers.revocations)
        self.auth_provider = BearerAuthProvider(verifier, settings.public_url, scope_of_tool, settings.asked_scopes)
        self._logins = Logins(log, verifier, callers.revocations)

    async def _scrape(self, request: Request) -> Response:
        reader = await self.auth_provider.authenticate(request, bearer_token(request))
        return reader if isinstance(reader, Response) else await self._metrics.page()

    def extend(self, app: Starlette, notice: str | None, rate_limit: RateLimit) -> None:
        """Routes are added here and not with `custom_route`, which a mount would hand to the gateway."""
        app.debug = False
        app.router.redirect_slashes = False  # The redirect would be built from the Host header.
        app.router.routes += [
            *health.routes(self._log),
            Route("/metrics", self._scrape),
            *alert_routes.routes(self._log, self._metrics),
            *tracker_routes.routes(self._log, self._metrics),
        ]
        board.add_to(app, self._log, self._logins, self.auth_provider, rate_limit=rate_limit, notice=notice)
        app.add_middleware(CancelOnDisconnect, self.auth_provider.path, self.auth_provider.scope_of_tool)
        app.user_middleware.append(Middleware(SpreadBursts))  # Innermost, so that it knows the caller.
        app.add_middleware(
            RequestGuard, self._settings.public_url, self.auth_provider.path, self._metrics.observe_status
        )
        serving_mcp = app.router.lifespan_context

        @contextlib.asynccontextmanager
        async def serving(app: Starlette) -> AsyncIterator[None]:
            keys = self.auth_provider.verifier.outside
            refreshing = asyncio.create_task(keys.keep_fresh()) if keys else None
            try:
                async with serving_mcp(app), contextlib.aclosing(self._logins):
                    yield
            finally:
                if refreshing:
                    refreshing.cancel()

        app.router.lifespan_context = serving
