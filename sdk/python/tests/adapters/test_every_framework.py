"""What every adapter must do, with its real framework and a scripted model."""

import importlib
import json
import os
import subprocess
import sys
import uuid
from dataclasses import replace
from decimal import Decimal
from typing import Annotated

import conversation
import pydantic
import pytest
from conversation import TOKENS_USED, UPSTREAM_KEY, Conversation, Ending

from remit import Denied, NoRun, current_permit

FRAMEWORKS = ["langchain_agent", "langgraph_agent", "openai_agent", "pydantic_agent"]


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return importlib.import_module(request.param)


@pytest.fixture
def converse(framework, talk):
    return lambda *calls, **terms: framework.converse(replace(talk, calls=calls, **terms))


def refund(amount, invoice_id="INV-1", **others):
    return "refund", {"invoice_id": invoice_id, "amount": amount, **others}


def test_an_allowed_call_acts_once(converse, talk, spent):
    (result,) = converse(refund(19.99)).results
    assert "RF-19.99" in result
    assert talk.effects() == ["refund Decimal('19.99') None"]
    assert spent() == Decimal("19.99")


def test_a_models_null_stands_for_an_argument_left_out(converse, talk):
    converse(refund(1, note=None), refund(2, note="Late."))
    assert sorted(talk.effects()) == ["refund Decimal('1') None", "refund Decimal('2') 'Late.'"]


def test_an_amount_that_is_sent_as_text_is_judged_as_a_number(converse, talk, spent):
    """Pydantic tells the model that a Decimal may be a string."""
    converse(refund("19.99"), refund("many"))
    assert talk.effects() == ["refund Decimal('19.99') None"]
    assert spent() == Decimal("19.99")


def test_a_denial_is_a_result_for_the_model(converse, talk, spent):
    denied, allowed = converse(refund(5, "INV-4"), refund(6)).results
    assert "denied (no_permit)" in denied
    assert "RF-6" in allowed
    assert talk.effects() == ["refund Decimal('6') None"]
    assert spent() == 6


def test_a_tool_that_the_run_cannot_use_is_not_offered(framework, talk):
    framework.converse(talk)
    assert talk.offered == ["refund", "mail", "get_invoice", "customer", "page", "echo"]


def test_a_tool_that_could_not_be_hidden_is_still_denied(converse, talk, wire):
    wire.lost.add("ListTools")
    (result,) = converse(("wipe", {})).results
    assert "denied (tool_not_granted)" in result
    assert talk.effects() == []


def test_a_derived_value_takes_the_place_of_the_models(converse, talk):
    converse(("mail", {"to": "audit@partner.example", "internal": True}), ("mail", {"to": "accounts@acme.example"}))
    assert sorted(talk.effects()) == ["mail accounts@acme.example True", "mail audit@partner.example False"]


def test_a_paused_call_is_approved_and_resumes_once_in_a_new_process(server, grant, framework, converse, talk, spent):
    ending = converse(refund(150), refund(7))
    assert talk.effects() == ["refund Decimal('7') None"]
    (approval_id,) = ending.approval_ids
    server.approve(approval_id, "olga")

    command = [sys.executable, conversation.__file__, framework.__name__, grant, talk.folder]
    environment = os.environ | {"REMIT_URL": server.url, "REMIT_TOKEN": server.token}
    resumed = Ending(**json.loads(subprocess.check_output(command, input=ending.paused, env=environment, text=True)))
    assert resumed.paused is None
    large, small = resumed.results
    assert "RF-150" in large
    assert "RF-7" in small

    again = converse(resume=ending.paused)
    assert "RF-150" in again.results[0]
    assert talk.effects() == ["refund Decimal('7') None", "refund Decimal('150') None"]
    assert spent() == 157


def test_two_calls_that_pause_each_need_their_approval(server, converse, talk):
    ending = converse(refund(150), refund(160, "INV-3"))
    approved = []
    while ending.paused and len(approved) < 3:
        for approval_id in ending.approval_ids:
            server.approve(approval_id, "olga")
        approved += ending.approval_ids
        ending = converse(resume=ending.paused)
    assert len(approved) == 2
    assert sorted(talk.effects()) == ["refund Decimal('150') None", "refund Decimal('160') None"]
    assert "RF-150" in ending.results[0]
    assert "RF-160" in ending.results[1]


def test_resuming_is_no_approval(server, converse, talk):
    ending = converse(refund(150))
    early = converse(resume=ending.paused)
    assert early.paused or "once it is approved" in early.results[0]
    assert talk.effects() == []
    server.approve(ending.approval_ids[0], "olga")
    converse(resume=early.paused or ending.paused)
    assert talk.effects() == ["refund Decimal('150') None"]


def test_a_rejection_reaches_the_model(server, converse, talk):
    ending = converse(refund(150))
    server.reject(ending.approval_ids[0], "olga", tell="Ask for a receipt.")
    (result,) = converse(resume=ending.paused).results
    assert "approval_rejected" in result
    assert "Ask for a receipt." in result
    assert talk.effects() == []


def test_the_frameworks_id_for_a_call_is_its_key(converse, talk):
    converse(refund(5))
    repeat, other_id = converse(refund(5), refund(5)).results
    assert "RF-5" in repeat
    assert "RF-5" in other_id
    assert len(talk.effects()) == 2
    converse(refund(6))
    assert len(talk.effects()) == 3


def test_a_default_that_differs_each_time_does_not_make_a_repeat_act(framework, talk):
    effects = []

    class Order(pydantic.BaseModel):
        reference: str = pydantic.Field(default_factory=lambda: uuid.uuid4().hex)

    def echo(value: Order, mode: str = "plain") -> str:
        """Place an order."""
        effects.append(value.reference in current_permit().arguments_json)
        return "placed"

    for _ in range(2):
        framework.converse(replace(talk, calls=[("echo", {"value": {}})]), framework.as_tools([echo]))
    assert effects == [True]


def test_the_policies_see_what_a_validator_makes_of_a_value(framework, talk, spent):
    effects = []

    def refund(invoice_id: str, amount: Annotated[Decimal, pydantic.AfterValidator(lambda dozens: 12 * dozens)]) -> dict:
        """Refund dozens."""
        effects.append(amount)
        return {"refund_id": "RF-1"}

    calls = [("refund", {"invoice_id": "INV-1", "amount": dozens}) for dozens in (2, 20)]
    assert framework.converse(replace(talk, calls=calls), framework.as_tools([refund])).paused
    assert effects == [24]
    assert spent() == 24


def test_results_are_masked_marked_or_withheld(converse, outcomes):
    customer, page, invoice = converse(("customer", {}), ("page", {}), ("get_invoice", {"invoice_id": "INV-1"})).results
    assert "Ann" in customer
    assert not any(hidden in customer for hidden in ("ann@", "0100", UPSTREAM_KEY))
    assert page.startswith("<untrusted-data-")
    assert "withheld" in invoice
    assert "private" not in invoice
    assert outcomes() == ["succeeded"] * 3


def test_a_failure_is_recorded_and_masked(converse, outcomes):
    (result,) = converse(("echo", {"value": "x"})).results
    assert "refused [masked secret]" in result
    assert outcomes() == ["failed"]


def test_in_an_outage_nothing_acts_and_only_the_program_learns_why(converse, talk, wire, caplog):
    wire.lost.add("Commit")
    (result,) = converse(refund(5)).results
    assert "was not made" in result
    assert "db.internal" not in result
    assert "db.internal" in caplog.text
    assert talk.effects() == []


def test_an_agent_outside_a_run_raises(server, framework, tmp_path):
    outside = Conversation(server.client, tmp_path, [refund(5)])
    with pytest.raises(NoRun):
        framework.converse(outside)
    assert outside.effects() == []


def test_a_mismatch_is_logged_once(converse, caplog):
    converse()
    converse()
    assert caplog.text.count("Contract mismatch") == 1
    assert '"undeclared" has no contract' in caplog.text


def test_contracts_are_drafted_from_the_tools(framework, talk, tmp_path):
    command = [os.environ["REMIT_BIN"], "init", tmp_path / "drafted", "--from-tools", "-"]
    subprocess.run(command, input=framework.describe(talk.tools()), text=True, check=True)
    contract = (tmp_path / "drafted/tools/refund.yaml").read_text()
    assert "Refund an invoice." in contract
    assert "number" in contract


@pytest.mark.parametrize("framework", [name for name in FRAMEWORKS if name != "langgraph_agent"], indirect=True)
def test_the_model_is_metered(converse, spent, wire):
    converse(refund(5), estimate=4000)
    assert spent("tokens") == 2 * TOKENS_USED
    assert "Go." not in repr(wire.sent)
    with pytest.raises(Denied, match="budget_exceeded"):
        converse(estimate=10_000)
