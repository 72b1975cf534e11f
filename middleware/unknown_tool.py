"""An unknown tool is the protocol error -32602, as the specification asks. FastMCP makes it a result."""

from typing import Any

from fastmcp.exceptions import DisabledError, NotFoundError
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from mcp import MCPError
from mcp.types import INVALID_PARAMS, CallToolRequestParams


class UnknownToolMiddleware(Middleware):
    """`tools` is only for the message: a tool that an application adds later can still be called."""

    def __init__(self, tools: frozenset[str]) -> None:
        self._choices = ", ".join(sorted(tools))

    async def __call__(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        try:
            return await call_next(context)
        except (NotFoundError, DisabledError):
            if not isinstance(context.message, CallToolRequestParams):
                raise
            message = f"Unknown tool: {context.message.name[:128]!r}. The tools are {self._choices}."
            raise MCPError(code=INVALID_PARAMS, message=message) from None
