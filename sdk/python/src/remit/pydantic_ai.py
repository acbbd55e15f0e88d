"""The adapter for Pydantic AI. It needs the extra `pydantic-ai`."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pydantic_ai
from pydantic_ai import AbstractToolset, RunContext, Tool, ToolDefinition, ToolReturn, ToolsetTool, WrapperToolset
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import CallDeferred, ModelRetry, ToolFailed
from pydantic_ai.messages import ModelResponse, is_multi_modal_content
from pydantic_ai.models import ModelRequestContext

from remit import _schema
from remit._adapter import Reply, Screen, ToolCall, answer, pause_details, usable_names
from remit._client import Client
from remit._encode import is_record
from remit._errors import ApprovalRequired
from remit._json import Message
from remit._meter import Estimate, Meter
from remit._run import current_run

__all__ = ["guard", "meter", "tool_list"]


def guard(remit: Client) -> AbstractCapability[Any]:
    """Return a capability that guards all of an agent's tools, and hides those that the current run cannot use."""
    return _RemitGuard(remit)


def meter(
    remit: Client, *, estimate: Estimate, tool: str = "llm", unit: str = "tokens", arguments: Mapping[str, Any] | None = None
) -> AbstractCapability[Any]:
    """Charge each request to the model as a call of `tool`. `estimate` is a number, or a function of the ModelRequestContext."""
    return _RemitMeter(Meter(remit, estimate, tool, unit, arguments))


def tool_list(tools: pydantic_ai.Agent[Any, Any] | Iterable[Tool[Any] | Callable[..., Any]]) -> str:
    """Describe function tools, or those of an agent, as JSON for `remit init --from-tools` and `Client.check_tools`."""
    found: list[Tool[Any]] = []

    def collect(toolset: AbstractToolset[Any]) -> None:
        if isinstance(toolset, pydantic_ai.FunctionToolset):
            found.extend(toolset.tools.values())

    if isinstance(tools, pydantic_ai.Agent):
        for toolset in tools.toolsets:
            toolset.apply(collect)
    else:
        found.extend(tool if isinstance(tool, Tool) else Tool(tool) for tool in tools)
    return _schema.tool_list(_describe(tool.tool_def) for tool in found)


def _describe(definition: ToolDefinition) -> Message:
    return _schema.describe(definition.name, definition.description or "", definition.parameters_json_schema)


@dataclass
class _RemitGuard(AbstractCapability[Any]):
    client: Client

    def get_ordering(self) -> CapabilityOrdering:
        # Nothing may change a call after it is decided, or reach a tool around the guard.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _GuardedToolset(toolset, self.client)


@dataclass
class _GuardedToolset(WrapperToolset[Any]):
    client: Client

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        run = current_run(self.client, "a guarded agent")
        tools = await super().get_tools(ctx)
        for name, tool in tools.items():
            self.client._catalog.add(name, functools.partial(_describe, tool.tool_def))
        names = await usable_names(self.client._suspending, run)
        return {name: tool for name, tool in tools.items() if names is None or name in names}

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Any:
        schema = tool.tool_def.parameters_json_schema
        only = _only_parameter(tool_args, schema)

        async def act(arguments: Any, screen: Screen) -> Any:
            try:
                result = await self.wrapped.call_tool(name, arguments if only is None else {only: arguments}, ctx, tool)
            except pydantic_ai.ApprovalRequired:
                screen.paused()
                raise
            except CallDeferred:
                screen.handed_on()
                raise
            except (ModelRetry, ToolFailed) as error:
                error.message = await screen.failure(error.message, error)
                error.args = (error.message,)
                raise
            return await _checked(result, screen)

        call = ToolCall(name, ctx.tool_call_id, _written(ctx, tool_args), tool_args if only is None else tool_args[only], schema)
        answered = await answer(self.client._suspending, current_run(self.client, f"the tool {name!r}"), call, act)
        if isinstance(answered, ApprovalRequired):
            raise pydantic_ai.ApprovalRequired(pause_details(call, answered))
        if isinstance(answered, Reply) and answered.failed:
            raise ToolFailed(answered.text)
        return answered.text if isinstance(answered, Reply) else answered


def _written(ctx: RunContext[Any], parsed: dict[str, Any]) -> dict[str, Any]:
    """Find the arguments in the model's message. A call that another tool makes is in no message."""
    calls = (call for message in reversed(ctx.messages) if isinstance(message, ModelResponse) for call in message.tool_calls)
    return next((call.args_as_dict() for call in calls if (call.tool_call_id, call.tool_name) == (ctx.tool_call_id, ctx.tool_name)), parsed)


def _only_parameter(arguments: dict[str, Any], schema: Mapping[str, Any]) -> str | None:
    """For a function that takes one record, the model and so the contract are given the record's fields as the arguments."""
    if len(arguments) != 1:
        return None
    ((name, value),) = arguments.items()
    declared = schema.get("properties", {})
    if is_record(type(value)):
        return name if name not in declared or schema.get("title") == type(value).__name__ else None
    return name if isinstance(value, dict) and declared and name not in declared else None


async def _checked(result: Any, screen: Screen) -> Any:
    if not isinstance(result, ToolReturn):
        return await _checked_content(result, screen.result)
    content = None if result.content is None else await _checked_content(result.content, screen.aside)
    return replace(result, content=content, return_value=await _checked_content(result.return_value, screen.result))


async def _checked_content(content: Any, check: Callable[[Any], Awaitable[str | None]]) -> Any:
    parts = content if isinstance(content, list | tuple) else [content]
    media = [part for part in parts if is_multi_modal_content(part)]
    shown = await check([part for part in parts if not is_multi_modal_content(part)] if media else content)
    if shown is None:
        return content
    return [shown, *media] if media else shown


@dataclass
class _RemitMeter(AbstractCapability[Any]):
    meter: Meter

    async def wrap_model_request(
        self,
        ctx: RunContext[Any],
        *,
        request_context: ModelRequestContext,
        handler: Callable[[ModelRequestContext], Awaitable[ModelResponse]],
    ) -> ModelResponse:
        async with self.meter.call(request_context) as permit:
            response = await handler(request_context)
            self.meter.count(permit, response.usage.total_tokens)
        return response
