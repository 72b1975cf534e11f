"""Making a `FastMCP` of a declared sub-server."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Container
from dataclasses import replace
from typing import Any

from fastmcp import FastMCP
from fastmcp.prompts import Prompt
from fastmcp.resources import ResourceContent, ResourceResult
from fastmcp.server.transforms import GetToolNext, Transform
from fastmcp.tools import Tool, ToolResult
from mcp.types import TextContent, ToolAnnotations
from pydantic import Field

from incident_log.app.domain.views import Json
from incident_log.app.servers.apps.page import APP_URI
from incident_log.app.servers.toolkit import confirmation, schemas
from incident_log.app.servers.toolkit.reply_limits import as_text
from incident_log.app.servers.toolkit.sub_server import SubServer, ToolSpec, description
from incident_log.app.servers.toolkit.wiring import Wiring
from incident_log.app.usecases.incidents.updating import NeedsConfirmation
from incident_log.auth.scopes import READ, WRITE

_JSON = "application/json"


def build(declared: SubServer, wiring: Wiring) -> FastMCP[None]:
    read_only = wiring.settings.read_only
    tools = [_tool(name, spec, wiring) for name, spec in declared.tools.items() if spec.scope == READ or not read_only]
    server = _Mounted(declared.name, tools)
    for reader, uri, title in declared.resources:
        server.resource(uri, title=title, mime_type=_JSON)(_with_call(reader, wiring, _uncached))
    for writer, title, arguments in declared.prompts:
        prompt = Prompt.from_function(_with_call(writer, wiring, str), title=title, description=description(writer))
        for argument in prompt.arguments or ():  # FastMCP's docstring parser would slow every start.
            argument.description = arguments[argument.name]
        server.add_prompt(prompt)
    return server


def _tool(name: str, spec: ToolSpec, wiring: Wiring) -> Tool:
    return _CommandTool(
        name=name,
        title=spec.title,
        description=description(spec.handler),
        parameters=schemas.input_schema(spec.command),
        output_schema=schemas.output_schema(spec.result) if wiring.settings.output_schemas else None,
        annotations=ToolAnnotations(
            read_only_hint=spec.scope == READ, destructive_hint=spec.scope == WRITE, idempotent_hint=spec.idempotent
        ),
        meta={"ui": {"resourceUri": APP_URI}} if spec.has_app else None,
        spec=spec,
        wiring=wiring,
    )


class _CommandTool(Tool):
    """Reads its own arguments, so that errors are in our words, and builds its own result, which is quicker."""

    # Typed loosely, so that pydantic does not build validators for them.
    spec: Any = Field(exclude=True)
    wiring: Any = Field(exclude=True)

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        with self.wiring.call() as call:
            try:
                result = await self.spec.run(call, arguments)
            except NeedsConfirmation as need:
                if question := await confirmation.ask(self.wiring, need):
                    return question
                result = await self.spec.run(replace(call, confirmed=True), arguments)
        text = TextContent(type="text", text=as_text(result))
        return ToolResult.model_construct(content=[text], structured_content=result, meta=None, is_error=False)


def _with_call(
    handler: Callable[..., Awaitable[Any]], wiring: Wiring, convert: Callable[[Any], Any]
) -> Callable[..., Awaitable[Any]]:
    """The handler as FastMCP is to see it: without its first argument, which is made for each request."""

    @functools.wraps(handler)
    async def answer(**arguments: str) -> Any:
        with wiring.call() as call:
            return convert(await handler(call, **arguments))

    _, *parameters = inspect.signature(handler).parameters.values()
    answer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    answer.__annotations__ = {each.name: each.annotation for each in parameters}
    return answer


def _uncached(data: Json) -> ResourceResult:
    return ResourceResult([ResourceContent(as_text(data), mime_type=_JSON)], ttl_ms=0, cache_scope="private")


class _Mounted(FastMCP[None]):
    def __init__(self, name: str, tools: list[Tool]) -> None:
        # Masking is a setting of each server: a masked root would pass on what an unmasked child says.
        super().__init__(name, tools=tools, on_duplicate="error", mask_error_details=True, dereference_schemas=False)
        self._own_tools = {tool.name: tool for tool in tools}

    async def call_tool(self, name: str, arguments: dict[str, Any] | None = None, **options: Any) -> ToolResult:
        """The root has found this tool, and checks, traces and masks the call. FastMCP would do all of that again."""
        if not self.middleware and (tool := self._own_tools.get(name)):
            return await tool.run(arguments or {})
        return await super().call_tool(name, arguments, **options)


class RememberedTools(Transform):
    """Our tools never change. Without this, each call asks every provider for the name, in a task for each."""

    def __init__(self, names: Container[str]) -> None:
        self._names = names
        self._found: dict[str, Tool | None] = {}

    async def get_tool(self, name: str, call_next: GetToolNext, *, version: Any = None) -> Tool | None:
        if version is not None or name not in self._names:
            return await call_next(name, version=version)
        if not (tool := self._found.get(name)):
            tool = self._found[name] = await call_next(name, version=version)
        return tool
