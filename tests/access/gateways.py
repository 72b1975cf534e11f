"""Gateways that tests run as processes, each careless in its own way."""

import os

from fastmcp import FastMCP
from fastmcp.server import create_proxy
from fastmcp.server.auth.providers.jwt import JWTVerifier

import incident_log


def open_mount():
    gateway = FastMCP("gateway")
    gateway.mount(incident_log.create_server(), namespace="ops")
    return gateway


def open_helper():
    gateway = FastMCP("gateway")
    incident_log.mount(gateway, namespace="ops")
    return gateway


def open_proxy():
    gateway = FastMCP("gateway")
    gateway.mount(create_proxy(incident_log.create_server()), namespace="ops")
    return gateway


def verified_mount():
    gateway = open_mount()
    gateway.auth = JWTVerifier(jwks_uri=os.environ["GATEWAY_JWKS_URI"], audience="gateway")
    return gateway
