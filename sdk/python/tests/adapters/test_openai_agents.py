"""What is particular to the OpenAI Agents SDK."""

import asyncio
import importlib.metadata
import json
import sys
from dataclasses import replace
from decimal import Decimal

import pydantic
import pytest
from agents import Agent, FunctionTool, RunContextWrapper, Runner, WebSearchTool, function_tool
from conversation import TOKENS_USED
from openai_agent import converse, model_of

from remit import current_permit
from remit.openai_agents import guard


def test_a_tool_that_runs_elsewhere_is_refused(remit):
    with pytest.raises(TypeError, match="no function tool"):
        guard(remit, [WebSearchTool()])
    with pytest.raises(TypeError, match="is an agent"):
        guard(remit, [Agent(name="helper").as_tool("helper", "Helps.")])


@pytest.mark.parametrize("installed", ["0.29.4", "0.31.0", "0.300.0", "1.0.0"])
def test_an_untested_version_is_refused(monkeypatch, installed):
    monkeypatch.setattr(importlib.metadata, "version", lambda _: installed)
    monkeypatch.delattr("remit._openai_version")
    monkeypatch.delitem(sys.modules, "remit._openai_version")
    monkeypatch.delitem(sys.modules, "remit.openai_agents")
    with pytest.raises(ImportError, match=f"{installed} is installed"):
        importlib.import_module("remit.openai_agents")


def test_an_object_that_takes_the_context_is_guarded(talk):
    class Echo:
        async def __call__(self, context: RunContextWrapper, value: float, *, mode: str = "loud") -> str:
            return f"{context.tool_call_id} {value!r} {mode}"

    calls = [("echo", {"value": 0.1}), ("echo", {"value": "many"})]
    allowed, invalid = converse(replace(talk, calls=calls), [function_tool(Echo(), name_override="echo")]).results
    assert allowed == "call_0 0.1 loud"
    assert "denied (invalid_arguments)" in invalid
    assert "/value" in invalid


def test_a_tool_that_parses_its_own_json_has_its_defaults_judged(talk):
    class Arguments(pydantic.BaseModel):
        value: Decimal
        mode: str = "loud"

    async def invoke(context, text):
        return json.dumps([text, current_permit().arguments_json])

    echo = FunctionTool("echo", "", Arguments.model_json_schema(), invoke, strict_json_schema=False)
    (result,) = converse(replace(talk, calls=[("echo", {"value": "0.1"})]), [echo]).results
    assert json.loads(result) == ['{"mode": "loud", "value": "0.1"}', '{"mode":"loud","value":0.1}']


def test_a_tools_own_pause_is_kept(talk):
    tools = [function_tool(talk.tools()[0], needs_approval=True)]
    ending = converse(replace(talk, calls=[("refund", {"invoice_id": "INV-1", "amount": 5})]), tools)
    assert (ending.approval_ids, talk.effects()) == ([], [])
    converse(replace(talk, resume=ending.paused), tools)
    assert len(talk.effects()) == 1


def test_a_tool_that_is_switched_off_stays_hidden(talk):
    refund, mail, *_ = talk.tools()
    converse(talk, [function_tool(refund, is_enabled=False), function_tool(mail)])
    assert talk.offered == ["mail"]


def test_a_decimal_in_a_record_keeps_every_digit(talk):
    class Line(pydantic.BaseModel):
        price: Decimal | None
        code: str

    @function_tool
    def echo(value: list[Line]) -> str:
        return f"{value[0].price} {current_permit().arguments_json}"

    digits = "0.12345678901234567890123"
    (result,) = converse(replace(talk, calls=[("echo", {"value": [{"price": digits, "code": "7"}]})]), [echo]).results
    assert result == f'{digits} {{"mode":"plain","value":[{{"code":"7","price":{digits}}}]}}'


def test_a_denial_is_asked_for_once(talk, wire):
    converse(replace(talk, calls=[("refund", {"invoice_id": "INV-4", "amount": 5})]))
    assert wire.rpcs().count("Authorize") == 1


def test_a_timeout_that_the_runner_hides_is_reported_as_unknown(talk, outcomes):
    @function_tool
    def echo(value: str) -> str:
        raise TimeoutError

    converse(replace(talk, calls=[("echo", {"value": "x"})]), [echo])
    assert outcomes() == ["unknown"]


def test_a_streamed_request_is_metered(talk, spent):
    async def main():
        result = Runner.run_streamed(Agent(name="billing", model=model_of(replace(talk, estimate=4000), {})), "Go.")
        async for _ in result.stream_events():
            pass
        return result.final_output

    assert asyncio.run(main()) == "Done."
    assert spent("tokens") == TOKENS_USED
