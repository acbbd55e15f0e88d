"""Turns Python's values into JSON's, exactly."""

import dataclasses
import sys
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from uuid import UUID

from remit import _json

SPELT_BY_STR = (UUID, PurePath, IPv4Address, IPv6Address, IPv4Network, IPv6Network)
_MAX_DEPTH = 64


def encode(value: Any, *, for_model: bool = False) -> Any:
    """Return what `_json.dumps` takes. A type with no JSON form is a TypeError, and a value with none a ValueError.

    `for_model` is for a result that is only to be read. What has no JSON form then becomes text, and a Pydantic model
    chooses what it shows.
    """
    return _encode(value, (), for_model)


def _encode(value: Any, path: tuple[str, ...], for_model: bool) -> Any:
    if len(path) > _MAX_DEPTH:
        raise ValueError(f"/{path[0]} is nested more than {_MAX_DEPTH} deep")
    if isinstance(value, Enum):
        return _encode(value.value, path, for_model)
    if is_model(type(value)) and for_model:
        return _encode(value.model_dump(by_alias=True), path, for_model)
    if is_root_model(type(value)):
        return _encode(value.root, path, for_model)
    if is_record(type(value)):
        value = members_of(value)
    if isinstance(value, Mapping):
        keyed = ((key_text(key), member) for key, member in value.items())
        return _json.unique_keys((key, _encode(member, (*path, key), for_model)) for key, member in keyed)
    if isinstance(value, list | tuple | set | frozenset):
        return [_encode(item, (*path, str(index)), for_model) for index, item in enumerate(in_order(value))]
    try:
        return _encode_scalar(value, path)
    except (TypeError, ValueError):
        if for_model:
            return str(value)
        raise


def _encode_scalar(value: Any, path: tuple[str, ...]) -> Any:
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float | Decimal):
        # The shortest spelling of a float is the number that its author wrote: 19.99, and not 19.989999999999998.
        number = Decimal(float.__repr__(value)) if isinstance(value, float) else value
        if not number.is_finite():
            raise ValueError(f"/{'/'.join(path)} is not a finite number")
        return number
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        seconds = Decimal(abs(value) // timedelta(microseconds=1)).scaleb(-6)
        return f"{'-' if value.days < 0 else ''}PT{_json.plain_number(seconds)}S"
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, SPELT_BY_STR) or _is_pydantic(type(value), "AnyUrl"):
        return str(value)
    raise TypeError(f"/{'/'.join(path)} is of the type {type(value).__name__}, which has no JSON form")


def key_text(key: Any) -> str:
    encoded = encode(key)
    return encoded if isinstance(encoded, str) else _json.dumps(encoded)


def in_order(items: Iterable[Any]) -> list[Any]:
    """A set's order differs between processes, and an approval is for one order."""
    if isinstance(items, set | frozenset):
        return sorted(items, key=lambda item: _json.dumps(encode(item, for_model=True)))
    return list(items)


def members_of(record: Any) -> dict[str, Any]:
    """Read a record's own fields. A model's serializers could hide from the policies what the function then uses."""
    if not is_model(type(record)):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    members = {}
    for name, field in type(record).model_fields.items():
        value = getattr(record, name)
        if value is not None or name in record.model_fields_set:
            members[field_key(name, field)] = value
    return _json.unique_keys([*members.items(), *(record.model_extra or {}).items()])


def field_key(name: str, field: Any) -> str:
    """The name that a Pydantic field has in its model's JSON Schema."""
    return field.validation_alias if isinstance(field.validation_alias, str) else name


def is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or is_model(kind))


def is_model(kind: Any) -> bool:
    return _is_pydantic(kind, "BaseModel")


def is_root_model(kind: Any) -> bool:
    return _is_pydantic(kind, "RootModel")


def _is_pydantic(kind: Any, class_name: str) -> bool:
    """Pydantic is no dependency. Whoever has one of its values has imported it."""
    base = getattr(sys.modules.get("pydantic"), class_name, None)
    return base is not None and base in getattr(kind, "__mro__", ())
