"""The adapter for LangChain and LangGraph. It needs the extra `langchain`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool

from remit import _schema
from remit._adapter import usable_names
from remit._channel import Channel
from remit._client import Client
from remit._http import block
from remit._langchain_tool import GuardedTool, describe
from remit._meter import Estimate, Meter
from remit._run import current_run

__all__ = ["ausable", "guard", "meter", "middleware", "tool_list", "usable"]

_Tools = Iterable[BaseTool | Callable[..., Any]]


def middleware(remit: Client) -> AgentMiddleware[Any, Any]:
    """Guard all the tools of `create_agent`, and hide those that the current run cannot use. Put it last in the list."""
    return _RemitGuard(remit)


def guard(remit: Client, tools: _Tools) -> list[BaseTool]:
    """Return guarded tools, for a `ToolNode` or a loop of your own."""
    return [_guarded(remit, tool) for tool in _as_tools(tools)]


def usable(remit: Client, tools: _Tools) -> list[BaseTool]:
    """Return those of the tools that the current run could use, for `bind_tools`."""
    return block(_usable(remit, remit._blocking, _as_tools(tools)))


async def ausable(remit: Client, tools: _Tools) -> list[BaseTool]:
    return await _usable(remit, remit._suspending, _as_tools(tools))


def meter(
    remit: Client, *, estimate: Estimate, tool: str = "llm", unit: str = "tokens", arguments: Mapping[str, Any] | None = None
) -> AgentMiddleware[Any, Any]:
    """Charge each request to the model as a call of `tool`. `estimate` is a number, or a function of the ModelRequest."""
    return _RemitMeter(Meter(remit, estimate, tool, unit, arguments))


def tool_list(tools: _Tools) -> str:
    """Describe tools as JSON, for `remit init --from-tools` and `Client.check_tools`."""
    return _schema.tool_list(describe(tool) for tool in _as_tools(tools))


def _as_tools(tools: _Tools) -> list[BaseTool]:
    return [tool if isinstance(tool, BaseTool) else as_tool(tool) for tool in tools]


def _guarded(remit: Client, tool: BaseTool) -> BaseTool:
    if isinstance(tool, GuardedTool) and tool._client is remit:
        return tool
    _declare(remit, tool)
    return GuardedTool(remit, tool)


def _declare(remit: Client, tool: BaseTool) -> None:
    remit._catalog.add(tool.name, lambda: describe(tool))


async def _usable(remit: Client, channel: Channel, tools: list[Any]) -> list[Any]:
    """A dict among an agent's tools is one that the model's provider runs, where no guard can stand."""
    run = current_run(remit, "a guarded agent")
    for tool in tools:
        if isinstance(tool, BaseTool):
            _declare(remit, tool)
    names = await usable_names(channel, run)
    return [tool for tool in tools if names is None or not isinstance(tool, BaseTool) or tool.name in names]


class _RemitGuard(AgentMiddleware[Any, Any]):
    def __init__(self, client: Client) -> None:
        self._client = client

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]) -> ModelResponse:
        tools = block(_usable(self._client, self._client._blocking, request.tools))
        return handler(request.override(tools=tools))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        tools = await _usable(self._client, self._client._suspending, request.tools)
        return await handler(request.override(tools=tools))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        if request.tool is None:
            return _no_such_tool(request)
        return handler(request.override(tool=_guarded(self._client, request.tool)))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        if request.tool is None:
            return _no_such_tool(request)
        return await handler(request.override(tool=_guarded(self._client, request.tool)))


def _no_such_tool(request: ToolCallRequest) -> ToolMessage:
    """The call is not passed on, since a later middleware could supply a tool, which would run unguarded."""
    name = request.tool_call["name"]
    return ToolMessage(f"There is no tool named {name}.", tool_call_id=request.tool_call["id"], name=name, status="error")


class _RemitMeter(AgentMiddleware[Any, Any]):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse]) -> ModelResponse:
        with self._meter.call(request) as permit:
            response = handler(request)
            self._meter.count(permit, _tokens(response))
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        async with self._meter.call(request) as permit:
            response = await handler(request)
            self._meter.count(permit, _tokens(response))
        return response


def _tokens(response: ModelResponse) -> int:
    usages = [message.usage_metadata for message in response.result if isinstance(message, AIMessage)]
    return sum(usage["total_tokens"] for usage in usages if usage)
