"""JSON whose numbers never pass through a float, and the API's spellings of other values."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from decimal import Decimal
from typing import Any, NoReturn

Message = dict[str, Any]
Amount = Decimal | int | float | str

_MAX_NUMBER_CHARACTERS = 400
_SURROGATE = re.compile("[\ud800-\udfff]")


def loads(text: str | bytes) -> Any:
    """Parse strictly. A number is an int, or a Decimal if it has a point or an exponent."""
    return json.loads(text, parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=unique_keys)


def dumps(value: Any, *, sort: bool = False) -> str:
    """Write what `loads` can return. With `sort`, the text is Remit's canonical form."""
    if isinstance(value, Decimal):
        return plain_number(value)
    if isinstance(value, list):
        return "[" + ",".join(dumps(item, sort=sort) for item in value) + "]"
    if isinstance(value, dict):
        keys = sorted(value) if sort else value
        return "{" + ",".join(f"{dumps(key)}:{dumps(value[key], sort=sort)}" for key in keys) + "}"
    return json.dumps(value, ensure_ascii=False)


def unique_keys(pairs: Iterable[tuple[str, Any]]) -> Message:
    members: Message = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} is given twice")
        members[key] = value
    return members


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def plain_number(number: Decimal) -> str:
    """Spell a number with no exponent and no needless zero. Decimal.normalize would round it."""
    if number.is_zero():
        return "0"
    if abs(number.adjusted()) > _MAX_NUMBER_CHARACTERS:
        raise ValueError(f"a number is longer than {_MAX_NUMBER_CHARACTERS} characters")
    text = format(number, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def amounts(by_unit: Mapping[str, Amount]) -> dict[str, str]:
    """Remit reads any JSON spelling of a number, and names the unit of one that is bad."""
    return {unit: str(amount) for unit, amount in by_unit.items()}


def valid_text(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def duration(seconds: float) -> str:
    return f"{seconds:.6f}s"


def timestamp(text: str) -> datetime:
    """Read a protobuf timestamp, whose nine digits of fraction are too many for Python 3.10."""
    whole, _, fraction = text.removesuffix("Z").partition(".")
    return datetime.fromisoformat(whole).replace(microsecond=int(fraction[:6].ljust(6, "0")), tzinfo=timezone.utc)


def enum_word(value: object, prefix: str) -> str:
    """Turn REASON_NO_PERMIT into no_permit."""
    return str(value or "unspecified").removeprefix(prefix).lower()


def entities(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    return [{"type": type_name, "id": entity_id} for type_name, entity_id in pairs]
