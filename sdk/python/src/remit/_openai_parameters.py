"""The OpenAI Agents SDK builds a function's parameters as it calls it. This builds them first, for the policies to see."""

import dataclasses
import json
from typing import Any

import pydantic
from agents import FunctionTool
from agents.function_schema import function_schema
from agents.tool import _normalize_function_tool_callable
from agents.tool_context import ToolContext

from remit._decimal_text import read_decimals
from remit._encode import encode
from remit._errors import Denied
from remit._json import Message


def parameters_of(tool: FunctionTool) -> "FunctionParameters | JsonParameters":
    return FunctionParameters(tool) if hasattr(tool, "__wrapped__") else JsonParameters(tool)


class FunctionParameters:
    """For a tool that `function_tool` made. Its validators and defaults run before the decision, and not again after it."""

    def __init__(self, tool: FunctionTool) -> None:
        function, _ = _normalize_function_tool_callable(tool.__wrapped__, None, tool.name, False)
        self._schema = function_schema(function, name_override=tool.name, use_docstring_info=False, strict_json_schema=False)
        invoker: Any = tool.on_invoke_tool
        # This names the tool's own parser as its owner, without which the tool would not take it.
        self._prepared = invoker.prepare_arguments("{}", tool.name)

    def read(self, arguments: Message) -> pydantic.BaseModel:
        try:
            return self._schema.params_pydantic_model.model_validate_json(json.dumps(arguments))
        except pydantic.ValidationError as error:
            faults = "; ".join(f"/{'/'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise Denied("invalid_arguments", f"The arguments are not valid: {faults}.") from None

    def hand_over(self, context: ToolContext[Any], canonical: Any) -> str:
        """Return the text with which to invoke the tool."""
        text = json.dumps(encode(canonical), default=str)
        args, kwargs = self._schema.to_call_args(canonical)
        context._function_tool_arguments = dataclasses.replace(self._prepared, arguments=text, args=args, kwargs=kwargs)
        return text


class JsonParameters:
    """For a `FunctionTool` that was made by hand, and parses the JSON itself."""

    def __init__(self, tool: FunctionTool) -> None:
        self._schema = tool.params_json_schema

    def read(self, arguments: Message) -> Message:
        """The tool fills in its defaults only after the decision, so they are sent for the policies to see."""
        declared = {name: member for name, member in self._schema.get("properties", {}).items() if isinstance(member, dict)}
        defaults = {name: member["default"] for name, member in declared.items() if member.get("default") is not None}
        return read_decimals(defaults | arguments, self._schema)

    def hand_over(self, context: ToolContext[Any], canonical: Any) -> str:
        """A Decimal goes as text, since the tool would read a number as a float."""
        return json.dumps(canonical, default=str)
