"""A LangChain tool that stands in for another, so that callbacks and traces see only what the model sees."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForToolRun, CallbackManagerForToolRun
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, Tool, ToolException
from langchain_core.tools.base import FILTERED_ARGS, TOOL_MESSAGE_BLOCK_TYPES
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.types import Command, interrupt
from pydantic import PrivateAttr

from remit import _schema
from remit._adapter import Reply, Screen, ToolCall, answer, pause_details, reply_to
from remit._channel import Channel
from remit._client import Client
from remit._errors import ApprovalRequired
from remit._hints import hints_of
from remit._http import block
from remit._json import Message
from remit._langchain_siblings import pause_after_siblings
from remit._run import current_run

_MEDIA_BLOCKS = ("image", "image_url", "audio", "video", "file", "document")


def describe(tool: BaseTool) -> Message:
    return _schema.describe(tool.name, tool.description, _schema_of(tool))


def _schema_of(tool: BaseTool) -> Message:
    if _takes_one_string(tool):
        return {"type": "object", "properties": tool.args, "required": list(tool.args)}
    schema: Any = tool.tool_call_schema
    return schema if isinstance(schema, dict) else dict(schema.model_json_schema())


def _takes_one_string(tool: BaseTool) -> bool:
    return isinstance(tool, Tool) and tool.args_schema is None


@dataclass
class _Input:
    call: ToolCall
    injected: dict[str, Any]
    """What the graph supplies, such as its state. The model cannot choose it, and Remit does not see it."""
    is_positional: bool


class GuardedTool(BaseTool):
    _client: Client = PrivateAttr()
    _inner: BaseTool = PrivateAttr()

    def __init__(self, client: Client, inner: BaseTool) -> None:
        fields = {name: getattr(inner, name) for name in BaseTool.model_fields}
        fields["args_schema"] = _schema_of(inner) if _takes_one_string(inner) else inner.args_schema or inner.get_input_schema()
        super().__init__(**fields)
        self._client = client
        self._inner = inner

    @property
    def func(self) -> Callable[..., Any] | None:
        """ToolNode reads this function's annotations to learn what to inject."""
        function = getattr(self._inner, "func", None) or getattr(self._inner, "coroutine", None)

        def refuse(*args: Any, **kwargs: Any) -> None:
            raise TypeError("a guarded tool is called with invoke or ainvoke")

        return functools.wraps(function)(refuse) if function else None

    def _filter_injected_args(self, tool_input: dict[str, Any]) -> dict[str, Any]:
        return self._inner._filter_injected_args(tool_input)

    def _to_args_and_kwargs(self, tool_input: str | dict[str, Any], tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        """The inner tool validates first, so that the policies see the very values that its function would be given."""
        written = tool_input if isinstance(tool_input, str) else self._filter_injected_args(tool_input)
        args, kwargs = self._inner._to_args_and_kwargs(tool_input, tool_call_id)
        chosen = self._filter_injected_args(kwargs).keys() | FILTERED_ARGS
        arguments = dict(zip(self.args, args, strict=False)) | {name: value for name, value in kwargs.items() if name in chosen}
        injected = {name: value for name, value in kwargs.items() if name not in chosen}
        return (_Input(ToolCall(self.name, tool_call_id, written, arguments, _schema_of(self)), injected, bool(args)),), {}

    def _run(self, given: _Input, config: RunnableConfig, run_manager: CallbackManagerForToolRun | None = None) -> Any:
        async def run_inner(*args: Any, **kwargs: Any) -> Any:
            return self._inner._run(*args, **kwargs | _wanted(self._inner._run, config, run_manager))

        return block(self._guard(self._client._blocking, given, config, run_inner))

    async def _arun(self, given: _Input, config: RunnableConfig, run_manager: AsyncCallbackManagerForToolRun | None = None) -> Any:
        async def run_inner(*args: Any, **kwargs: Any) -> Any:
            has_own_arun = type(self._inner)._arun is not BaseTool._arun
            method = self._inner._arun if has_own_arun else self._inner._run
            return await self._inner._arun(*args, **kwargs | _wanted(method, config, run_manager))

        async with pause_after_siblings(config):
            return await self._guard(self._client._suspending, given, config, run_inner)

    async def _guard(self, channel: Channel, given: _Input, config: RunnableConfig, run_inner: Callable[..., Awaitable[Any]]) -> Any:
        run = current_run(self._client, f"the tool {self.name!r}")
        act = functools.partial(self._act, given, run_inner)
        answered = await answer(channel, run, given.call, act)
        is_in_graph = "langgraph_node" in config.get("metadata", {})
        while isinstance(answered, ApprovalRequired) and is_in_graph:
            # This returns once for each time that the graph was resumed. Its value counts for nothing: only Remit approves.
            interrupt(pause_details(given.call, answered))
            answered = await answer(channel, run, given.call, act)
        if isinstance(answered, ApprovalRequired):
            answered = reply_to(answered)
        return self._format(answered, given.call.call_id) if isinstance(answered, Reply) else answered

    async def _act(self, given: _Input, run_inner: Callable[..., Awaitable[Any]], arguments: Message, screen: Screen) -> Any:
        try:
            if given.is_positional:
                response = await run_inner(arguments[next(iter(given.call.arguments))])
            else:
                response = await run_inner(**arguments | given.injected)
        except GraphInterrupt:
            screen.paused()
            raise
        except ParentCommand:
            screen.handed_on()
            raise
        except ToolException as error:
            error.args = (await screen.failure(str(error), error),)
            raise
        if self.response_format == "content_and_artifact":
            content, artifact = response
            return await _checked(content, screen), artifact
        return await _checked(response, screen)

    def _format(self, reply: Reply, call_id: str | None) -> Any:
        content: Any = reply.text
        if call_id is not None:
            content = ToolMessage(reply.text, tool_call_id=call_id, name=self.name, status="error" if reply.failed else "success")
        return (content, None) if self.response_format == "content_and_artifact" else content


def _wanted(method: Callable[..., Any], config: RunnableConfig, run_manager: object) -> dict[str, Any]:
    """What LangChain passes to a tool's _run or _arun only if that asks for it."""
    wanted: dict[str, Any] = {name: config for name, hint in hints_of(method).items() if hint is RunnableConfig}
    if "run_manager" in inspect.signature(method).parameters:
        wanted["run_manager"] = run_manager
    return wanted


async def _checked(response: Any, screen: Screen) -> Any:
    parts = response if isinstance(response, list) else [response]
    if not parts or not all(isinstance(part, ToolMessage | Command) for part in parts):
        return await _checked_content(response, screen)
    for message in _messages_in(parts):
        if message.status == "error":
            message.content = await screen.failure(message.text)
        else:
            message.content = await _checked_content(message.content, screen)
    return response


def _messages_in(value: Any) -> list[ToolMessage]:
    """A Command gives the model its result as a message in an update of the graph's state."""
    if isinstance(value, Command):
        return _messages_in(value.update)
    if isinstance(value, dict | list | tuple):
        return [message for member in (value.values() if isinstance(value, dict) else value) for message in _messages_in(member)]
    return [value] if isinstance(value, ToolMessage) else []


async def _checked_content(content: Any, screen: Screen) -> Any:
    is_blocks = isinstance(content, list) and any(map(_is_block, content))
    if not is_blocks:
        shown = await screen.result(content)
        return content if shown is None else shown
    media = [part for part in content if _is_block(part) and part["type"] in _MEDIA_BLOCKS and _has_data(part)]
    rest = [part.get("text", part) if _is_block(part) else part for part in content if part not in media]
    shown = await screen.result("\n".join(rest) if all(isinstance(part, str) for part in rest) else rest)
    return content if shown is None else [{"type": "text", "text": shown}, *media]


def _is_block(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in TOOL_MESSAGE_BLOCK_TYPES and ("text" in part or _has_data(part))


def _has_data(part: Message) -> bool:
    """A listing such as {"type": "file", "name": "a.txt"} is a result to check, and no attachment."""
    return bool(part.keys() & {"base64", "image_url", "source", "file_id", "file"}) or part.keys() - {"id", "mime_type"} == {"type", "url"}
