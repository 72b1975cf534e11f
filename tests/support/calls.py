"""Tool calls through a real MCP client."""

import json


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
