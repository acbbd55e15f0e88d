"""Reads type annotations."""

import typing
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin


def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations of a function or a class. One that names a type which only a type checker imports counts as Any."""
    unknown: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(owner, localns=unknown or None)
        except NameError as error:
            if error.name is None or error.name in unknown:
                return {}
            unknown[error.name] = Any
        except (TypeError, AttributeError):
            return {}


def branches(hint: Any) -> list[Any]:
    """The members of a union, or the one type, without the wrappers that do not change a value."""
    if get_origin(hint) in (Union, UnionType):
        return [branch for member in get_args(hint) for branch in branches(member)]
    if get_origin(hint) is Annotated:
        return branches(get_args(hint)[0])
    if hasattr(hint, "__supertype__"):
        return branches(hint.__supertype__)
    if type(hint).__name__ == "TypeAliasType":
        return branches(hint.__value__)
    return [hint]


def class_of(hint: Any) -> type:
    """list for list[int], and object for a hint that names no class."""
    kind = get_origin(hint) or hint
    return kind if isinstance(kind, type) and kind is not Any else object


def is_typed_dict(kind: type) -> bool:
    """Unlike typing.is_typeddict, this knows the TypedDict of typing_extensions, which Pydantic asks for."""
    return hasattr(kind, "__required_keys__")


def item_hint(hint: Any, index: int) -> Any:
    """The type of a list's, a set's or a tuple's member."""
    arguments = get_args(hint)
    if class_of(hint) is tuple and ... not in arguments:
        return arguments[index] if index < len(arguments) else Any
    return arguments[0] if arguments else Any


def member_hint(hint: Any) -> Any:
    """The type of a mapping's values."""
    arguments = get_args(hint)
    return arguments[1] if len(arguments) == 2 else Any
