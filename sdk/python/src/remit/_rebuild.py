"""Turns the JSON that Remit returns into the types that a function takes."""

import copy
import dataclasses
from collections.abc import Collection, Mapping
from datetime import date, time
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any

from remit._encode import SPELT_BY_STR, encode, field_key, in_order, is_model, is_record, is_root_model, key_text
from remit._hints import branches, class_of, hints_of, is_typed_dict, item_hint, member_hint


def rebuild(value: Any, hint: Any = Any, sent: Any = None) -> Any:
    """Build a new value from canonical JSON.

    `sent` is what the caller gave in that place. It settles the type where the hint is missing or is a union.
    """
    if is_root_model(type(sent)):
        return sent.model_copy(update={"root": rebuild(value, Any, sent.root)})
    if value is None:
        return None
    if isinstance(sent, Enum) and encode(sent) == value:
        return sent
    if is_record(type(sent)) and isinstance(value, dict):
        return _copy_model(sent, value) if is_model(type(sent)) else _copy_dataclass(sent, value)
    hint = _choose(hint, value, sent)
    if is_model(class_of(hint)):
        return hint.model_validate(rebuild(value))
    if isinstance(value, dict):
        return _rebuild_object(value, hint, sent if isinstance(sent, Mapping) else {})
    if isinstance(value, list):
        return _rebuild_list(value, hint, sent if isinstance(sent, list | tuple | set | frozenset) else [])
    return _rebuild_scalar(value, class_of(hint), sent)


def _choose(hint: Any, value: Any, sent: Any) -> Any:
    options = branches(hint)
    same = [option for option in options if class_of(option) is type(sent)]
    fitting = [option for option in options if _can_hold(class_of(option), value)]
    return next(iter(same + fitting), Any)


def _can_hold(kind: type, value: Any) -> bool:
    if isinstance(value, dict):
        return is_record(kind) or issubclass(kind, Mapping)
    if isinstance(value, list):
        return is_root_model(kind) or (issubclass(kind, Collection) and not issubclass(kind, str | bytes | Mapping))
    if isinstance(value, str):
        return issubclass(kind, (str, Enum, Decimal, date, time, *SPELT_BY_STR))
    return issubclass(kind, int | float | Decimal | Enum)


def _rebuild_scalar(value: Any, kind: type, sent: Any) -> Any:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        is_respelt = sent is not None and not isinstance(sent, str) and encode(sent) == value
        return sent if is_respelt else _parse(value, kind)
    if kind is object:
        kind = type(sent)
    if issubclass(kind, Enum):
        return _parse(value, kind)
    if issubclass(kind, Decimal):
        return Decimal(value)
    if isinstance(value, int) and not issubclass(kind, float):
        return value
    # A number that no float can hold stays exact, or the function would act on another one than the policies saw.
    nearest = float(Decimal(value))
    return nearest if Decimal(repr(nearest)) == value else value


def _parse(value: Any, kind: type) -> Any:
    try:
        if issubclass(kind, date | time):
            return kind.fromisoformat(value.replace("Z", "+00:00"))
        if issubclass(kind, (Enum, Decimal, *SPELT_BY_STR)):
            return kind(value)
    except (ValueError, InvalidOperation):
        # Python does not enforce annotations either, and a masked date is no date.
        pass
    return value


def _rebuild_list(value: list[Any], hint: Any, sent: Any) -> Any:
    given = dict(enumerate(in_order(sent)))
    items = [rebuild(item, item_hint(hint, index), given.get(index)) for index, item in enumerate(value)]
    kind = class_of(hint) if class_of(hint) in (list, tuple, set, frozenset) else type(sent)
    if hasattr(kind, "_make"):
        return kind._make(items)
    return kind(items) if kind in (tuple, set, frozenset) else items


def _rebuild_object(value: dict[str, Any], hint: Any, sent: Mapping[Any, Any]) -> Any:
    kind = class_of(hint)
    declared = hints_of(kind) if dataclasses.is_dataclass(kind) or is_typed_dict(kind) else {}
    keys = {key_text(key): key for key in sent}
    members = {}
    for text, member in value.items():
        key = keys.get(text, text)
        members[key] = rebuild(member, declared.get(text, member_hint(hint)), sent.get(key))
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.init]
        return kind(**{name: members[name] for name in names if name in members})
    return members


def _copy_dataclass(sent: Any, value: dict[str, Any]) -> Any:
    """Copy without __post_init__, which could change a value after the policies have seen it."""
    copied = copy.copy(sent)
    hints = hints_of(type(sent))
    for field in dataclasses.fields(sent):
        member = rebuild(value.get(field.name), hints.get(field.name, Any), getattr(sent, field.name))
        object.__setattr__(copied, field.name, member)
    return copied


def _copy_model(sent: Any, value: dict[str, Any]) -> Any:
    """Copy without validators, which could change a value after the policies have seen it."""
    copied = sent.model_copy()
    for name, field in type(sent).model_fields.items():
        member = rebuild(value.get(field_key(name, field)), field.annotation, getattr(sent, name))
        # A partial update takes each field that is set as a new value, so one that keeps its default stays unset.
        if name in sent.model_fields_set or member != getattr(sent, name):
            copied = copied.model_copy(update={name: member})
        else:
            copied.__dict__[name] = member
    if copied.model_extra is not None:
        declared = {field_key(name, field) for name, field in type(sent).model_fields.items()}
        copied.model_extra.clear()
        copied.model_extra.update(rebuild({key: value[key] for key in value if key not in declared}, Any, sent.model_extra))
    return copied
