"""A gateway that mounts the incident log beside another server.

On stdio:  fastmcp run examples/mounting_gateway.py:create_gateway
Over HTTP: set GATEWAY_ISSUER, GATEWAY_JWKS_URI and GATEWAY_AUDIENCE, and add --transport http
"""

import os

from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import JWTVerifier

import incident_log

runbooks = FastMCP("runbooks")


@runbooks.tool
def find_runbook(service: str) -> str:
    """Where a service's runbook is."""
    return f"https://wiki.example.com/runbooks/{service}"


def create_gateway() -> FastMCP:
    verifier = None
    if issuer := os.environ.get("GATEWAY_ISSUER"):
        verifier = JWTVerifier(
            issuer=issuer, jwks_uri=os.environ["GATEWAY_JWKS_URI"], audience=os.environ["GATEWAY_AUDIENCE"]
        )
    gateway = FastMCP("gateway", auth=verifier)
    gateway.mount(runbooks, namespace="runbooks")
    incident_log.mount(gateway, namespace="ops")
    return gateway
