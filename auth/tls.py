"""The trusted certificates. Loading them takes tens of milliseconds, so it is done once and in a thread."""

import asyncio
import functools
import ssl

import httpx2

_load = functools.cache(httpx2.create_ssl_context)


async def tls_context() -> ssl.SSLContext:
    return await asyncio.to_thread(_load)
