"""Tool calls through a real MCP client."""

import contextlib
import json

from fastmcp import Client

import incident_log


class Tools:
    """`await tools.open_incident(title="…")` gives the result; `tools.refused(…)` gives an error's text."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        async def call(**arguments):
            result = await self.client.call_tool(name, arguments)
            [block] = result.content
            assert json.loads(block.text) == result.structured_content
            return result.structured_content

        return call

    async def refused(self, name, /, **arguments):
        result = await self.client.call_tool(name, arguments, raise_on_error=False)
        assert result.is_error, result.content
        return result.content[0].text

    async def pages(self, name, key, /, **arguments):
        """Every item of every page."""
        items, cursor = [], None
        while True:
            page = await getattr(self, name)(**arguments, cursor=cursor)
            items += page[key]
            if not (cursor := page.get("next_cursor")):
                return items

    async def found(self, query=None, **filters):
        """The handles on the first page of a search."""
        return [row["id"] for row in (await self.search_incidents(query=query, **filters))["incidents"]]

    async def incident(self, title="Disk full", **arguments):
        """Open one, and give its handle."""
        return (await self.open_incident(title=title, **arguments))["id"]

    async def texts(self, id):
        """The whole timeline's texts, oldest first."""
        entries = await self.pages("get_incident", "timeline", id=id)
        return [entry["text"] for entry in sorted(entries, key=lambda entry: entry["id"])]


@contextlib.asynccontextmanager
async def connected(target, **options):
    async with Client(target, **options) as client:
        yield Tools(client)


def variant(settings, **changes):
    """A server on the same log, with other settings."""
    return incident_log.create_server(incident_log.Settings(**dict(settings) | changes))
