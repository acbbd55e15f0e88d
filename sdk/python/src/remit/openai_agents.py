"""The adapter for the OpenAI Agents SDK. It needs the extra `openai-agents`."""

# This comes first, since another version may lack a name that is imported below.
from remit import _openai_version  # noqa: F401

# isort: split
import asyncio
import copy
import inspect
import json
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agents import (
    AgentBase,
    FunctionTool,
    Model,
    RunContextWrapper,
    Tool,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval

from remit import _schema
from remit._adapter import Reply, Screen, ToolCall, answer, ask, reply_to, usable_names
from remit._client import Client
from remit._encode import members_of
from remit._errors import ApprovalRequired, Denied, Duplicate, Unavailable
from remit._json import Message
from remit._meter import Estimate, Meter
from remit._openai_parameters import parameters_of
from remit._run import Run, current_run

__all__ = ["approval_for", "guard", "meter", "tool_list"]

_M = TypeVar("_M", bound=Model)


def guard(remit: Client, tools: Iterable[Tool]) -> list[Tool]:
    """Return guarded copies of function tools. Each is hidden while the current run cannot use it."""
    listing = _Listing(remit)
    return [_Guard(remit, _function_tool(tool), listing).guarded_tool() for tool in tools]


async def approval_for(remit: Client, interruption: ToolApprovalItem) -> ApprovalRequired | None:
    """Return the request that an interruption waits for, with its link, or None if Remit needs none. Use it inside the run."""
    for tool in interruption.agent.tools:
        owner = getattr(getattr(tool, "needs_approval", None), "__self__", None)
        if isinstance(owner, _Guard) and owner.client is remit and tool.name == interruption.name:
            refusal = await owner.refusal(interruption.call_id, json.loads(interruption.arguments or "{}"))
            if isinstance(refusal, Unavailable):
                raise refusal
            return refusal if isinstance(refusal, ApprovalRequired) else None
    return None


def meter(
    remit: Client, model: _M, *, estimate: Estimate, tool: str = "llm", unit: str = "tokens", arguments: Mapping[str, Any] | None = None
) -> _M:
    """Return a model whose requests are charged as calls of `tool`. `estimate` is a number, or a function of the input."""
    counter = Meter(remit, estimate, tool, unit, arguments)
    # The runner treats models by their class, so a wrapper would change its requests.
    metered = copy.copy(model)
    get_response, stream_response = metered.get_response, metered.stream_response

    async def get_metered(system_instructions: str | None, input: Any, *args: Any, **kwargs: Any) -> Any:
        async with counter.call(input) as permit:
            response = await get_response(system_instructions, input, *args, **kwargs)
            counter.count(permit, response.usage.total_tokens)
        return response

    async def stream_metered(system_instructions: str | None, input: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        held_back = []
        async with counter.call(input) as permit:
            events: AsyncIterator[Any] = stream_response(system_instructions, input, *args, **kwargs)
            async for event in events:
                if event.type != "response.completed":
                    yield event
                    continue
                # The last event waits for the report, since its reader may stop there.
                held_back.append(event)
                counter.count(permit, event.response.usage.total_tokens if event.response.usage else 0)
        for event in held_back:
            yield event

    vars(metered).update(get_response=get_metered, stream_response=stream_metered)
    return metered


def tool_list(tools: Iterable[Tool]) -> str:
    """Describe tools as JSON, for `remit init --from-tools` and `Client.check_tools`."""
    return _schema.tool_list(_describe(_function_tool(tool)) for tool in tools)


def _function_tool(tool: Tool) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise TypeError(f"{tool.name} is no function tool, so Remit cannot stand in front of it")
    if tool._is_agent_tool:
        raise TypeError(f"{tool.name} is an agent; guard that agent's own tools, and add it to the list after guard()")
    return tool


def _describe(tool: FunctionTool) -> Message:
    schema = copy.deepcopy(tool.params_json_schema)
    if tool.strict_json_schema:
        # Strict mode requires every argument, and has null stand for one that is left out.
        for member in schema.get("properties", {}).values():
            if {"type": "null"} in member.get("anyOf", []):
                member.setdefault("default", None)
        schema["required"] = [name for name, member in schema.get("properties", {}).items() if "default" not in member]
    return _schema.describe(tool.qualified_name, tool.description, schema)


class _Listing:
    """The runner asks about all tools at once in each turn, so they share one request."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._under_way: dict[tuple[Run, asyncio.AbstractEventLoop], asyncio.Task[set[str] | None]] = {}

    async def allows(self, name: str) -> bool:
        run = current_run(self._client, "a guarded agent")
        key = (run, asyncio.get_running_loop())
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(usable_names(self._client._suspending, run))
            self._under_way[key].add_done_callback(lambda _: self._under_way.pop(key))
        names = await asyncio.shield(self._under_way[key])
        return names is None or name in names


class _Guard:
    def __init__(self, client: Client, tool: FunctionTool, listing: _Listing) -> None:
        self.client = client
        self._tool = tool
        self._name = tool.qualified_name
        self._listing = listing
        self._parameters = parameters_of(tool)
        # The tool itself turns its exceptions into text, which would be reported as a success.
        self._raising = set_function_tool_failure_error_function(copy.copy(tool), None)
        # A denial is kept from the question to the call. Asking twice would count twice against a limit on denials.
        self._denials: WeakKeyDictionary[Run, dict[str, tuple[Message, Denied]]] = WeakKeyDictionary()
        client._catalog.add(self._name, lambda: _describe(tool))

    def guarded_tool(self) -> FunctionTool:
        guarded = copy.copy(self._tool)
        guarded.is_enabled = self._is_enabled
        guarded.needs_approval = self._needs_approval
        guarded.on_invoke_tool = self._invoke
        # A denial would not fit the tool's output type, and the runner would fail on it. The tool still checks its own result.
        guarded.output_json_schema = None
        guarded._output_type_adapter = None
        return guarded

    def _run(self) -> Run:
        return current_run(self.client, f"the tool {self._name!r}")

    async def _is_enabled(self, context: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
        own = self._tool.is_enabled
        enabled = own(context, agent) if callable(own) else own
        if inspect.isawaitable(enabled):
            enabled = await enabled
        return bool(enabled) and await self._listing.allows(self._name)

    async def _needs_approval(self, context: RunContextWrapper[Any], arguments: Message, call_id: str) -> bool:
        refusal = await self.refusal(call_id, arguments)
        if isinstance(refusal, Denied):
            self._denials.setdefault(self._run(), {})[call_id] = (arguments, refusal)
            return False
        if isinstance(refusal, ApprovalRequired):
            return True
        own = await evaluate_function_tool_approval(self._tool, context, json.dumps(arguments), call_id)
        return own.outcome != "invoke"

    async def refusal(self, call_id: str | None, arguments: Message) -> Denied | ApprovalRequired | Duplicate | Unavailable | None:
        try:
            await ask(self.client._suspending, self._run(), await self._tool_call(call_id, arguments))
        except (Denied, ApprovalRequired, Duplicate, Unavailable) as refusal:
            return refusal
        return None

    async def _tool_call(self, call_id: str | None, arguments: Message) -> ToolCall:
        parsed = self._parameters.read(arguments)
        members = parsed if isinstance(parsed, dict) else members_of(parsed)
        nulls = {name for name, value in members.items() if value is None}
        left_out = nulls - await self._required() if nulls and self._tool.strict_json_schema else set()
        return ToolCall(self._name, call_id, arguments, parsed, self._tool.params_json_schema, left_out)

    async def _required(self) -> set[str]:
        """In strict mode a model cannot leave an argument out, and writes null. The contract says which it may leave out."""
        run = self._run()
        tools = await run._tools(self.client._suspending) if run._last_tools is None else run._last_tools
        schemas = [json.loads(tool["inputSchemaJson"]) for tool in tools if tool["name"] == self._name]
        return {name for schema in schemas for name in schema.get("required", [])}

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        async def act(arguments: Any, screen: Screen) -> Any:
            try:
                result = await self._raising.on_invoke_tool(context, self._parameters.hand_over(context, arguments))
            except Exception as error:
                told = await maybe_invoke_function_tool_failure_error_function(function_tool=self._tool, context=context, error=error)
                if told is None:
                    raise
                return await screen.failure(told, error)
            return await _checked(result, screen)

        run = self._run()
        try:
            call = await self._unless_denied(run, context.tool_call_id, _parse(text))
        except (Denied, Unavailable) as refusal:
            return reply_to(refusal).text
        answered = await answer(self.client._suspending, run, call, act)
        if isinstance(answered, ApprovalRequired):
            # The program approved the interruption before Remit did. From here the runner cannot pause.
            answered = reply_to(answered)
        return answered.text if isinstance(answered, Reply) else answered

    async def _unless_denied(self, run: Run, call_id: str, arguments: Message) -> ToolCall:
        asked, denial = self._denials.get(run, {}).pop(call_id, (None, None))
        if denial is not None and asked == arguments:
            raise denial
        return await self._tool_call(call_id, arguments)


def _parse(text: str) -> Message:
    """Numbers are read as the runner reads them, so that the policies see what the function is given."""
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise Denied("invalid_arguments", "The arguments are not a JSON object.")
    return arguments


async def _checked(result: Any, screen: Screen) -> Any:
    parts = list(result) if isinstance(result, list | tuple) else [result]
    texts = [text for text in map(_text_of, parts) if text is not None]
    media = [part for part in parts if _is_media(part)]
    is_content = parts and len(texts) + len(media) == len(parts)
    shown = await screen.result("\n".join(texts) if is_content else result)
    if shown is None:
        return result
    return [ToolOutputText(text=shown), *media] if is_content and media else shown


def _text_of(part: Any) -> str | None:
    if isinstance(part, dict) and part.keys() == {"type", "text"} and part["type"] == "text":
        return str(part["text"])
    return part.text if isinstance(part, ToolOutputText) else None


def _is_media(part: Any) -> bool:
    if isinstance(part, dict):
        return part.get("type") in ("image", "file") and bool(part.keys() & {"image_url", "file_id", "file_data", "file_url"})
    return isinstance(part, ToolOutputImage | ToolOutputFileContent)
