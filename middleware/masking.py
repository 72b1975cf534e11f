"""The outermost layer: our own errors reach the caller word for word, and any other as a reference."""

import logging
from typing import Any

import pydantic
from fastmcp.exceptions import DisabledError, NotFoundError, ToolError, ValidationError
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from mcp import MCPError
from mcp.types import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    CallToolRequestParams,
    GetPromptRequestParams,
    ReadResourceRequestParams,
)

from incident_log.logs import log_failure

# A malformed call reaches middleware too, under the same method but with its raw parameters as the message.
CALLS = (CallToolRequestParams, ReadResourceRequestParams, GetPromptRequestParams)

# Anything shorter is as likely to be a word of the traceback itself.
_SHORTEST_HIDDEN_ARGUMENT = 8


class SafeError(ToolError):
    """Text written by us, for the caller. It may be raised by a tool, resource, prompt or middleware."""

    outcome = "refused"

    def __init__(self, text: str) -> None:
        # At any higher level FastMCP renders a traceback with Rich, in a gateway's log too.
        super().__init__(text, log_level=logging.DEBUG)


class Denied(SafeError):
    """The caller has no good token, or not the scope."""

    outcome = "denied"


class Outage(SafeError):
    """Raised `from` its cause. The caller gets our text and a reference, and the log gets the cause."""

    outcome = "unavailable"


def outcome_of(error: Exception) -> str:
    """How a call that raised is logged and counted."""
    if isinstance(error, SafeError):
        return error.outcome
    if isinstance(error, MCPError):
        return "error" if error.error.code == INTERNAL_ERROR else "refused"
    return "refused" if isinstance(error, NotFoundError | DisabledError | ValidationError) else "error"


class MaskingMiddleware(Middleware):
    async def __call__(self, context: MiddlewareContext[Any], call_next: CallNext[Any, Any]) -> Any:
        try:
            return await call_next(context)
        except Exception as error:
            if _is_protocol_answer(error, context):
                raise
            # Without a cause, so that nothing further out can show it.
            raise _for_caller(_text(error, context), outcome_of(error), context) from None


def _is_protocol_answer(error: Exception, context: MiddlewareContext[Any]) -> bool:
    """Whether the framework answers this with the error that the specification asks for."""
    if isinstance(error, MCPError):
        return error.error.code != INTERNAL_ERROR
    if isinstance(context.message, CALLS):
        return isinstance(error, NotFoundError | DisabledError)
    return isinstance(error, pydantic.ValidationError) and isinstance(context.message, dict | None)


def _text(error: Exception, context: MiddlewareContext[Any]) -> str:
    if isinstance(error, Outage):
        return f"{error} Reference: {_log_failure(error, context)}"
    if isinstance(error, SafeError):
        return str(error)
    if isinstance(error, ValidationError) and isinstance(error.__cause__, pydantic.ValidationError):
        names = {str(name)[:50] for problem in error.__cause__.errors() for name in problem["loc"][:1]}
        return f"Missing or invalid: {', '.join(sorted(names)[:10])}. Check the arguments against the schema."
    return f"The request failed. Reference: {_log_failure(error, context)}"


def _for_caller(text: str, outcome: str, context: MiddlewareContext[Any]) -> Exception:
    """The one kind of exception that both FastMCP and a gateway pass on unchanged, for this request."""
    if not isinstance(context.message, CALLS):
        return MCPError(code=INVALID_PARAMS if outcome == "refused" else INTERNAL_ERROR, message=text)
    if outcome == "refused" and not isinstance(context.message, CallToolRequestParams):
        return ValidationError(text, log_level=logging.DEBUG)  # Goes out as -32602.
    return SafeError(text)


def _log_failure(error: Exception, context: MiddlewareContext[Any]) -> str:
    return log_failure(error, _texts_sent(context.message), method=context.method)


def _texts_sent(message: Any) -> list[str]:
    """What the caller sent that an exception might quote, longest first."""
    sent = [getattr(message, "uri", None)]
    for value in (getattr(message, "arguments", None) or {}).values():
        sent += value if isinstance(value, list) else [value]
    texts = {text for text in sent if isinstance(text, str) and len(text) >= _SHORTEST_HIDDEN_ARGUMENT}
    return sorted(texts, key=len, reverse=True)
