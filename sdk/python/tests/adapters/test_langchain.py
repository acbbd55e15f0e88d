"""What is particular to LangChain and LangGraph."""

import asyncio
from dataclasses import replace

import langgraph_agent
import pytest
from langchain.tools import ToolRuntime
from langchain_agent import agent_of, converse, tools_of
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, tool
from langgraph.types import Command, interrupt

from remit import current_permit
from remit.langchain import guard


def test_the_middleware_works_in_an_async_agent(talk, spent):
    talk = replace(talk, calls=[("refund", {"invoice_id": invoice, "amount": 5}) for invoice in ("INV-1", "INV-4")], estimate=100)
    asyncio.run(agent_of(talk, tools_of(talk)).ainvoke({"messages": [("user", "Go.")]}))
    assert (len(talk.effects()), spent(), spent("tokens")) == (1, 5, 14)


def test_what_the_graph_injects_is_not_sent(talk):
    @tool
    def echo(value: str, runtime: ToolRuntime) -> str:
        """Say what was judged."""
        return f"{runtime.tool_call_id} {current_permit().arguments_json}"

    ending = converse(replace(talk, calls=[("echo", {"value": "x"})]), [echo])
    assert ending.results == ['call_0 {"mode":"plain","value":"x"}']


def test_a_commands_message_is_checked(talk):
    @tool
    def customer(runtime: ToolRuntime) -> Command:
        """Answer through the graph's state."""
        return Command(update={"messages": [ToolMessage("Write to ann@northwind.example", tool_call_id=runtime.tool_call_id)]})

    (result,) = converse(replace(talk, calls=[("customer", {})]), [customer]).results
    assert result.startswith("Write to [masked")


def test_a_tool_can_pause_by_itself(talk, outcomes):
    @tool
    def echo(value: str) -> str:
        """Ask the user."""
        return f"The user said {interrupt({'approval_id': None})}."

    paused = converse(replace(talk, calls=[("echo", {"value": "x"})]), [echo]).paused
    assert converse(replace(talk, resume=paused), [echo]).results == ["The user said True."]
    assert outcomes() == ["failed", "succeeded"]


def test_a_call_inside_another_can_pause_an_async_graph(server, remit, talk):
    (refund,) = guard(remit, talk.tools()[:1])

    @tool
    async def echo(value: str) -> str:
        """Use another guarded tool."""
        return await refund.ainvoke({"invoice_id": "INV-3", "amount": 150})

    ending = langgraph_agent.converse(replace(talk, calls=[("echo", {"value": "x"})]), [echo])
    server.approve(ending.approval_ids[0], "olga")
    assert "RF-150" in langgraph_agent.converse(replace(talk, resume=ending.paused), [echo]).results[0]
    assert len(talk.effects()) == 1


def test_an_artifact_stays_with_the_program(remit, run):
    @tool(response_format="content_and_artifact")
    def customer():
        """Return a file beside the text."""
        return "ann@northwind.example", b"file"

    message = guard(remit, [customer])[0].invoke({"type": "tool_call", "id": "a", "name": "customer", "args": {}})
    assert message.content.startswith("[masked")
    assert message.artifact == b"file"


def test_a_tool_that_is_a_class_is_guarded_outside_a_graph(remit, run, spent):
    class Refund(BaseTool):
        name: str = "refund"
        description: str = "Refund an invoice."

        def _run(self, invoice_id: str, amount: float):
            return {"refund_id": repr(amount)}

    (refund,) = guard(remit, [Refund()])
    assert "5.5" in refund.invoke({"invoice_id": "INV-1", "amount": 5.5})
    assert "6.5" in asyncio.run(refund.ainvoke({"invoice_id": "INV-1", "amount": 6.5}))
    assert "once it is approved" in refund.invoke({"invoice_id": "INV-1", "amount": 150})
    assert spent() == 12


def test_the_function_cannot_be_reached_around_the_guard(remit, talk):
    with pytest.raises(TypeError, match="called with invoke"):
        guard(remit, talk.tools())[0].func("INV-1", 5)
    assert talk.effects() == []
