"""Pydantic tells a model that a Decimal is a number or a string. A contract takes only the number, which policies can read."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from remit._json import Message

_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


def read_decimals(arguments: Message, schema: Mapping[str, Any]) -> Message:
    """Make a Decimal of each such string, for a framework that builds its parameters only after the decision."""
    definitions = {f"#/$defs/{name}": definition for name, definition in schema.get("$defs", {}).items()}

    def read(value: Any, schemas: list[Any]) -> Any:
        options = [option for each in schemas for option in _options(each, definitions)]
        if not options:
            return value
        if isinstance(value, dict):
            return {name: read(member, [_member(option, name) for option in options]) for name, member in value.items()}
        if isinstance(value, list):
            return [read(item, [option.get("items") for option in options]) for item in value]
        is_decimal = [option.get("type") for option in options[:2]] == ["number", "string"]
        return Decimal(value) if is_decimal and isinstance(value, str) and _NUMBER.fullmatch(value) else value

    return dict(read(arguments, [schema]))


def _options(schema: Any, definitions: Message) -> list[Message]:
    """The members of a union, or the one schema, with references followed."""
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        others = {name: definition for name, definition in definitions.items() if name != schema["$ref"]}
        return _options(definitions.get(schema["$ref"]), others)
    if "anyOf" in schema:
        return [option for member in schema["anyOf"] for option in _options(member, definitions)]
    return [schema]


def _member(schema: Message, name: str) -> Any:
    return schema.get("properties", {}).get(name, schema.get("additionalProperties"))
