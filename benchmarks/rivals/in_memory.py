"""One server without auth or a database. in_memory bare|flat [PORT FOLDER]: the SDK's own, or FastMCP's."""

import collections
import itertools
import json
import sys
from pathlib import Path
from typing import Any

if sys.argv[1] == "bare":
    from mcp.server.mcpserver import MCPServer

    server, quiet = MCPServer("bare", log_level="WARNING"), {}
else:
    from fastmcp import FastMCP

    server, quiet = FastMCP("flat"), {"show_banner": False, "log_level": "WARNING"}

# Bounded, so that what the load adds does not count as this server's memory.
incidents: collections.deque[dict[str, Any]] = collections.deque(maxlen=1_000)
numbers = itertools.count(1)


@server.tool()
async def search_incidents(query: str) -> dict[str, Any]:
    return {"incidents": list(itertools.islice((row for row in incidents if query in row["title"]), 10))}


@server.tool()
async def open_incident(title: str) -> dict[str, Any]:
    incidents.append({"id": f"INC-{next(numbers)}", "title": title})
    return {"id": incidents[-1]["id"], "created": True}


@server.tool()
async def resolve_incident(id: str, cause: str) -> dict[str, Any]:
    return next(row for row in incidents if row["id"] == id) | {"cause": cause}


if len(sys.argv) == 2:
    server.run("stdio", **quiet)
else:
    incidents.extend(json.loads((Path(sys.argv[3]) / "incidents.json").read_text()))
    address = {"host": "127.0.0.1", "port": int(sys.argv[2])}
    server.run("streamable-http", stateless_http=True, json_response=True, **address, **quiet)
