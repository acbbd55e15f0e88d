"""Describes tools as `remit init --from-tools` and CheckTools read them."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin
from uuid import UUID

from remit import _json
from remit._encode import SPELT_BY_STR, encode, is_model
from remit._hints import branches, class_of, hints_of, is_typed_dict, item_hint, member_hint
from remit._json import Message

# The first that fits counts: a bool is an int, and a datetime is a date.
_SCALARS: list[tuple[type | tuple[type, ...], Message]] = [
    (type(None), {"type": "null"}),
    (bool, {"type": "boolean"}),
    (int, {"type": "integer"}),
    ((float, Decimal), {"type": "number"}),
    (datetime, {"type": "string", "format": "date-time"}),
    (date, {"type": "string", "format": "date"}),
    (UUID, {"type": "string", "format": "uuid"}),
    ((str, bytes, time, *SPELT_BY_STR), {"type": "string"}),
]


@dataclass
class Field:
    """A function's parameter, or a record's field."""

    name: str
    hint: Any
    required: bool
    default: Any = None


def describe(name: str, description: str, schema: Mapping[str, Any]) -> Message:
    """One tool, in the format of a function. Remit takes one in MCP's format for a server's, which a gateway would compare."""
    return {"name": name, "description": description, "parameters": encode(schema, for_model=True)}


def tool_list(tools: Iterable[Message]) -> str:
    return _json.dumps({"tools": list(tools)})


def schema_of(parameters: Iterable[Field], *, takes_others: bool) -> Message:
    writer = _Writer()
    schema = writer.record(parameters)
    schema["additionalProperties"] = takes_others
    if writer.definitions:
        schema["$defs"] = writer.definitions
    return schema


class _Writer:
    def __init__(self) -> None:
        self.definitions: Message = {}
        self._names: dict[type, str] = {}

    def record(self, fields: Iterable[Field]) -> Message:
        schema: Message = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
        for field in fields:
            schema["properties"][field.name] = self._union(field.hint)
            if field.required:
                schema["required"].append(field.name)
            elif field.default is not None:
                schema["properties"][field.name]["default"] = field.default
        return schema

    def _union(self, hint: Any) -> Message:
        options = [self._one(branch) for branch in branches(hint)]
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _one(self, hint: Any) -> Message:
        kind = class_of(hint)
        if get_origin(hint) is Literal:
            return self._choice(get_args(hint))
        if issubclass(kind, Enum):
            return self._choice(kind)
        if is_model(kind):
            return self._model(kind)
        if dataclasses.is_dataclass(kind) or is_typed_dict(kind):
            return self._reference(kind)
        for base, schema in _SCALARS:
            if issubclass(kind, base):
                return dict(schema)
        if issubclass(kind, Mapping):
            return {"type": "object", "additionalProperties": self._union(member_hint(hint))}
        if kind is tuple and get_args(hint) and ... not in get_args(hint):
            return {"type": "array", "prefixItems": [self._union(item) for item in get_args(hint)], "items": False}
        if issubclass(kind, Collection):
            return {"type": "array", "items": self._union(item_hint(hint, 0))}
        return {}

    def _choice(self, choices: Iterable[Any]) -> Message:
        values = encode(list(choices))
        kinds = {type(value) for value in values}
        return (self._one(kinds.pop()) if len(kinds) == 1 else {}) | {"enum": values}

    def _model(self, kind: Any) -> Message:
        schema: Message = kind.model_json_schema()
        self.definitions.update(schema.pop("$defs", {}))
        return schema

    def _reference(self, kind: type) -> Message:
        """A record can hold itself, so it is written once and referred to."""
        if kind not in self._names:
            name = f"{kind.__name__}{len(self._names)}" if kind.__name__ in self.definitions else kind.__name__
            self._names[kind] = name
            self.definitions[name] = {}
            self.definitions[name] = self.record(_fields_of(kind))
        return {"$ref": f"#/$defs/{self._names[kind]}"}


def _fields_of(kind: Any) -> list[Field]:
    hints = hints_of(kind)
    if is_typed_dict(kind):
        return [Field(name, hint, name in kind.__required_keys__) for name, hint in hints.items()]
    fields = []
    for field in dataclasses.fields(kind):
        has_default = field.default is not dataclasses.MISSING
        required = not has_default and field.default_factory is dataclasses.MISSING
        fields.append(Field(field.name, hints.get(field.name, Any), required, field.default if has_default else None))
    return fields
