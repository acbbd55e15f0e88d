"""Contracts are drafted from functions, and compared with them."""

import json
import os
import subprocess
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal, TypedDict

import pydantic
import pytest

from remit import ContractMismatch, Unavailable
from remit.testing import Server


@dataclass
class Address:
    city: str
    floor: int | None = None


class Parcel(pydantic.BaseModel):
    weight: Decimal
    fragile: bool = False


class Label(TypedDict):
    text: str


def ship(to: Address, parcels: list[Parcel], label: Label, day: date, speed: Literal["fast", "slow"] = "slow", note: str | None = None):
    """Send parcels."""


def test_drafted_contracts_fit_their_functions(remit, tmp_path):
    remit.tool(ship)
    subprocess.run(
        [os.environ["REMIT_BIN"], "init", tmp_path / "drafted", "--from-tools", "-"], input=remit.tool_list().encode(), check=True
    )
    contract = (tmp_path / "drafted/tools/ship.yaml").read_text()
    for word in ("Send parcels.", "city", "weight", "text", "fast", "date"):
        assert word in contract
    assert "as for a Decimal, this takes a number" in contract
    with Server(tmp_path / "drafted") as drafted:
        assert drafted.client.check_tools(remit.tool_list()) == []


def test_only_parameters_with_no_default_are_required(remit):
    remit.tool(ship)
    assert json.loads(remit.tool_list())["tools"][0]["parameters"]["required"] == ["to", "parcels", "label", "day"]


def test_a_function_that_fits_has_no_mismatch(remit):
    @remit.tool
    def refund(invoice_id: str, amount: Decimal, note: str | None = None): ...

    assert remit.check_tools() == []


def test_a_function_that_cannot_work_fails_the_check(remit):
    @remit.tool
    def refund(invoice: str, amount: Decimal): ...

    remit.tool(ship)
    with pytest.raises(ContractMismatch, match=r'(?s)invoice_id.*"ship" has no contract'):
        remit.check_tools()


def test_a_mismatch_is_logged_once_when_a_run_is_entered(remit, grant, caplog):
    remit.tool(ship)
    for _ in range(2):
        with remit.run(grant=grant):
            assert caplog.text.count('"ship" has no contract') == 1


def test_the_test_server_has_its_seed_and_can_stage_an_outage(bundle):
    with Server(bundle, bundle / "seed.yaml") as server:
        run = server.client.run(grant=server.grant("task"))
        with run.call("refund", {"invoice_id": "INV-1", "amount": 19.99}):
            pass
        assert server.balance(run.grant, "usd")["remaining"] == Decimal("80.01")
        server.stop()
        with pytest.raises(Unavailable):
            run.tools()


def test_the_test_server_says_why_it_did_not_start(tmp_path):
    (tmp_path / "bad.cedar").write_text("permit (")
    with pytest.raises(RuntimeError, match=r"bad\.cedar"):
        Server(tmp_path)
    with pytest.raises(FileNotFoundError, match="REMIT_BIN"):
        Server(tmp_path, binary=tmp_path / "none")
