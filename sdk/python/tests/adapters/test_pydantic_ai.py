"""What is particular to Pydantic AI."""

import json
from dataclasses import replace
from decimal import Decimal

import pydantic
from pydantic_agent import converse
from pydantic_ai import Agent, RunContext, ToolReturn

from remit.pydantic_ai import tool_list


def test_a_tool_can_take_one_model_for_all_arguments(talk, spent):
    class Refund(pydantic.BaseModel):
        invoice_id: str
        amount: Decimal
        note: str | None = None

    def refund(context: RunContext, terms: Refund) -> dict:
        return {"refund_id": repr(terms)}

    calls = [("refund", {"invoice_id": "INV-1", "amount": 19.99}), ("refund", {"invoice_id": "INV-1", "amount": 1, "note": None})]
    first, second = converse(replace(talk, calls=calls), [refund]).results
    assert "Refund(invoice_id='INV-1', amount=Decimal('19.99'), note=None)" in first
    assert "Decimal('1')" in second
    assert spent() == Decimal("20.99")


def test_a_tool_returns_value_is_checked(talk):
    def customer():
        return ToolReturn("ann@northwind.example", metadata="for the program")

    (result,) = converse(replace(talk, calls=[("customer", {})]), [customer]).results
    assert result.startswith("[masked")


def test_an_agents_tools_are_described(talk):
    described = json.loads(tool_list(Agent(tools=talk.tools()[:2])))
    assert [tool["name"] for tool in described["tools"]] == ["refund", "mail"]
