"""Holds each public module to the names that a release has promised. Names may be added here, and never removed."""

import importlib
import pkgutil

import remit

PROMISED = {
    "remit": (
        "ApprovalRequired Client ContractMismatch Denied Duplicate NoRun Permit Refused RemitError Reservation Run Unavailable Withheld "
        "current_permit"
    ),
    "remit.langchain": "ausable guard meter middleware tool_list usable",
    "remit.openai_agents": "approval_for guard meter tool_list",
    "remit.pydantic_ai": "guard meter tool_list",
    "remit.receipts": "BadReceipt Receipt ReceiptVerifier",
    "remit.testing": "Server",
}


def test_the_public_modules_export_what_is_promised():
    public = [f"remit.{module.name}" for module in pkgutil.iter_modules(remit.__path__) if not module.name.startswith("_")]
    exported = {}
    for name in ["remit", *public]:
        module = importlib.import_module(name)
        exported[name] = " ".join(sorted(export for export in module.__all__ if hasattr(module, export)))
    assert exported == PROMISED
