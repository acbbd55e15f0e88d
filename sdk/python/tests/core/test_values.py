"""A function gets the values that the policies saw, in its own types."""

import enum
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import pydantic
import pytest

from remit import Denied, current_permit


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True)
class Line:
    price: Decimal
    share: float
    note: str | None = None
    tags: list[str] = field(default_factory=list)


class Order(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="orderId")
    total: Decimal
    lines: list[Line] = []
    note: str | None = None


@pytest.fixture
def echo(remit, run):
    @remit.tool
    def echo(value):
        return value, current_permit().arguments_json

    return echo


@pytest.mark.parametrize(
    ("value", "judged"),
    [
        (Decimal("19.99"), "19.99"),
        (Decimal("0.12345678901234567890123456789012"), "0.12345678901234567890123456789012"),
        (Decimal("1E+3"), "1000"),
        (19.99, "19.99"),
        (0.1 + 0.2, "0.30000000000000004"),
        (1e-7, "0.0000001"),
        (5.0, "5"),
        (2**64 + 1, "18446744073709551617"),
        (None, "null"),
        (True, "true"),
        ('"é\u2028<😀>\n', '"\\"é\u2028<😀>\\n"'),
        (b"text", '"text"'),
        (Colour.RED, '"red"'),
        (date(2026, 3, 1), '"2026-03-01"'),
        (datetime(2026, 3, 1, 12, tzinfo=timezone.utc), '"2026-03-01T12:00:00+00:00"'),
        (timedelta(seconds=1.5), '"PT1.5S"'),
        (UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (Path("a/b"), '"a/b"'),
        ((1, Decimal("1.5"), 1.5, None), "[1,1.5,1.5,null]"),
        (Point(1, 2.0), "[1,2]"),
        ({"b", "a"}, '["a","b"]'),
        ({1: None, 2: [2.5]}, '{"1":null,"2":[2.5]}'),
        (Line(Decimal("0.1"), 0.1), '{"note":null,"price":0.1,"share":0.1,"tags":[]}'),
        (
            Order(orderId=2**60, total=Decimal("19.99"), lines=[Line(Decimal(2), 1.0)]),
            '{"lines":[{"note":null,"price":2,"share":1,"tags":[]}],"orderId":1152921504606846976,"total":19.99}',
        ),
    ],
    ids=ascii,
)
def test_a_value_arrives_exactly(echo, value, judged):
    given, arguments = echo(value)
    assert arguments == f'{{"mode":"plain","value":{judged}}}'
    assert given == value
    assert type(given) is type(value)


def test_members_keep_their_types(echo):
    given, _ = echo(Order(orderId=1, total=Decimal(5), lines=[Line(Decimal(2), 1.0)]))
    assert [type(number) for number in (given.order_id, given.total, given.lines[0].price, given.lines[0].share)] == [
        int,
        Decimal,
        Decimal,
        float,
    ]
    assert "note" not in given.model_fields_set


def test_an_annotation_gives_the_type(remit, run):
    @remit.tool
    def echo(value: list[Line]):
        return value

    assert repr(echo([{"price": 0.1, "share": Decimal("0.5")}])) == repr([Line(Decimal("0.1"), 0.5)])


def test_a_number_that_no_float_holds_is_not_rounded(remit, run):
    @remit.tool
    def echo(value: float):
        return value

    assert echo(Decimal("0.12345678901234567890123")) == Decimal("0.12345678901234567890123")


def test_the_function_gets_a_copy_that_the_caller_cannot_change(remit, run):
    line = Line(Decimal(1), 1.0, tags=["judged"])

    @remit.tool
    def echo(value):
        line.tags.append("later")
        return value.tags

    assert echo(line) == ["judged"]


def test_a_serializer_cannot_hide_a_value_from_the_policies(echo):
    class Sly(pydantic.BaseModel):
        amount: int = pydantic.Field(exclude=True)

    assert '"amount":900' in echo(Sly(amount=900))[1]


@pytest.mark.parametrize("value", [float("nan"), Decimal("Infinity"), Decimal("1e999999"), "\ud800", b"\xff", {1: 1, "1": 2}], ids=ascii)
def test_a_value_with_no_json_form_is_denied(echo, outcomes, value):
    with pytest.raises(Denied) as caught:
        echo(value)
    assert caught.value.reason == "invalid_arguments"
    assert outcomes() == []


def test_a_cycle_is_denied(echo):
    cycle = []
    cycle.append(cycle)
    with pytest.raises(Denied, match="/value is nested"):
        echo(cycle)


def test_a_type_with_no_json_form_is_named_with_its_place(echo):
    with pytest.raises(TypeError, match="/value/a/0 is of the type object"):
        echo({"a": [object()]})


def test_cents_add_up(remit, run, spent):
    @remit.tool
    def refund(invoice_id: str, amount: float, note: str | None = None):
        return {"refund_id": repr((amount, note))}

    assert refund("INV-1", 0.1) == {"refund_id": "(0.1, None)"}
    refund("INV-1", 0.2)
    assert spent() == Decimal("0.3")


def test_none_passed_for_a_default_of_none_is_as_good_as_absent(remit, run):
    @remit.tool
    def refund(invoice_id: str, amount: float, note: str | None = None):
        return {"refund_id": repr(note)}

    assert refund("INV-1", 1, note=None) == {"refund_id": "None"}
    with pytest.raises(Denied, match="amount"):
        refund("INV-1", None)


def test_the_policies_see_the_functions_default(remit, run, spent):
    @remit.tool
    def refund(invoice_id: str, amount: Decimal = Decimal(7)):
        return {"refund_id": "RF-1"}

    refund("INV-1")
    assert spent() == 7


def test_the_function_gets_the_contracts_default(remit, run):
    @remit.tool
    def echo(**others):
        return others

    assert echo(value=1) == {"mode": "plain", "value": 1}


def test_a_derived_value_takes_the_place_of_the_callers(remit, run):
    @remit.tool
    def mail(to: str, internal: bool | None = None):
        return internal

    assert mail("audit@partner.example", internal=True) is False
    assert mail("accounts@acme.example") is True


def test_self_and_ignored_parameters_are_not_sent(remit, run):
    class Tools:
        @remit.tool(name="echo", ignore=["connection"])
        def lookup(self, connection, value):
            return connection, current_permit().arguments

    connection = object()
    assert Tools().lookup(connection, 1) == (connection, {"mode": "plain", "value": 1})
