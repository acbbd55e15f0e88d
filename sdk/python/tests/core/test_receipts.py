"""An upstream verifies the real server's receipts."""

import asyncio
import time
from decimal import Decimal

import pytest

from remit.receipts import BadReceipt, ReceiptVerifier

ARGUMENTS = {"invoice_id": "INV-1", "amount": Decimal("19.90"), "note": "é\u2028<😀>\x7f\b"}


@pytest.fixture(scope="module")
def verifier(server):
    return ReceiptVerifier(server.url, "payments")


def receipt_for(run, audience="payments"):
    with run.call("refund", ARGUMENTS, audience=audience) as permit:
        return permit.receipt


def test_a_receipt_is_good_once(verifier, run):
    token = receipt_for(run.delegate("helper"))
    receipt = verifier.verify(token, "refund", ARGUMENTS | {"amount": 19.9})
    assert (receipt.tenant, receipt.user, receipt.agents) == ("acme", "dana", ("billing", "helper"))
    with pytest.raises(BadReceipt, match="already used"):
        verifier.verify(token, "refund", ARGUMENTS)


def test_a_receipt_covers_the_derived_values(verifier, run):
    with run.call("mail", {"to": "audit@partner.example", "internal": True}, audience="payments") as permit:
        with pytest.raises(BadReceipt, match="other arguments"):
            verifier.verify(permit.receipt, "mail", '{"to": "audit@partner.example", "internal": true}')
        asyncio.run(verifier.averify(permit.receipt, "mail", b'{"to": "audit@partner.example", "internal": false}'))


def test_a_receipt_is_good_for_nothing_else(verifier, run):
    token = receipt_for(run)
    other = receipt_for(run, "mail")
    spliced = token.rpartition(".")[0] + "." + other.rpartition(".")[2]
    for problem, *presented in [
        ("another tool", token, "mail", ARGUMENTS),
        ("other arguments", token, "refund", ARGUMENTS | {"amount": 19.91}),
        ("other arguments", token, "refund", "{"),
        ("another audience", other, "refund", ARGUMENTS),
        ("no key", spliced, "refund", ARGUMENTS),
        ("not one of Remit's", "", "refund", ARGUMENTS),
    ]:
        with pytest.raises(BadReceipt, match=problem):
            verifier.verify(*presented)
    verifier.verify(token, "refund", ARGUMENTS)


def test_a_receipt_expires(verifier, run, monkeypatch):
    token = receipt_for(run)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(BadReceipt, match="expired"):
        verifier.verify(token, "refund", ARGUMENTS)
