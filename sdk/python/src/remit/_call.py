"""The life of a call, up to its effect: Authorize, waiting for people, and Commit."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, TypedDict

from remit import _approval, _json
from remit._channel import Channel
from remit._encode import encode
from remit._errors import ApprovalRequired, Denied, Duplicate, RemitError, Unavailable
from remit._json import Amount, Message
from remit._permit import Effect, Permit
from remit._report import Report


class Options(TypedDict, total=False):
    """The keywords of a call."""

    idempotency_key: str
    extra_cost: Mapping[str, Amount]
    purpose: str
    tainted: bool
    contract_digest: str
    audience: str
    approval_wait: float


@dataclass(frozen=True)
class Call:
    message: Message
    """The API's Call."""
    audience: str = ""
    approval_wait: float = 0


def new_call(caller: Message, tool: str, arguments: Any, options: Options) -> Call:
    """`caller` holds the fields that come from the run."""
    unknown = options.keys() - Options.__optional_keys__
    if unknown:
        raise TypeError(f"a call has no option {min(unknown)!r}; it has {', '.join(Options.__annotations__)}")
    message: Message = caller | {
        "tool": tool,
        "argumentsJson": arguments_json(arguments),
        "idempotencyKey": options.get("idempotency_key", ""),
        "extraCost": _json.amounts(options.get("extra_cost", {})),
        "purpose": _json.valid_text(options.get("purpose", "")),
        "tainted": options.get("tainted", False),
        "contractDigest": options.get("contract_digest", ""),
    }
    written = tool + message["argumentsJson"]
    if _json.valid_text(written) != written:
        raise Denied("invalid_arguments", "The call is not valid UTF-8.")
    return Call(message, options.get("audience", ""), options.get("approval_wait", 0))


def arguments_json(arguments: Any) -> str:
    """Text is taken to be JSON as the agent sent it, and is left for Remit to parse."""
    if isinstance(arguments, str):
        return arguments
    try:
        return _json.dumps(encode({} if arguments is None else arguments), sort=True)
    except ValueError as error:
        raise Denied("invalid_arguments", f"The arguments are not JSON: {error}.") from None


async def begin(channel: Channel, call: Call) -> Effect:
    """Return only if the effect may start now."""
    return await commit(channel, await authorize(channel, call), call)


async def authorize(channel: Channel, call: Call) -> str:
    """Return the ID of an allow, for which it waits as long as the call says."""
    wait_until = time.monotonic() + call.approval_wait
    while True:
        reply = await channel.send("DecisionService/Authorize", {"call": call.message})
        decision = reply.get("decision", {})
        refused = refusal(decision)
        if refused is None:
            return str(decision.get("id", ""))
        left = wait_until - time.monotonic()
        if not isinstance(refused, ApprovalRequired) or left <= 0:
            raise refused
        state = await _approval.wait(channel, refused.approval_id, left)
        if state == "pending":
            raise refused


async def commit(channel: Channel, decision_id: str, call: Call) -> Effect:
    attempt = {"decisionId": decision_id, "attemptId": secrets.token_hex(16)}
    request = attempt | {"call": call.message, "receiptAudience": call.audience, "insertDerived": True}
    report = Report(channel, attempt)
    try:
        reply = await channel.send("DecisionService/Commit", request)
        decision = reply.get("decision", {})
        refused = refusal(decision)
        if refused is None:
            _check_in_time(decision)
            return Effect(Permit(reply, report), report)
        # After these two refusals a Commit may have been applied, and must be given back.
        if decision.get("replayed") or not is_known_refusal(decision):
            raise refused
    except BaseException:
        # A Commit was applied, or may yet be. This gives it back, and refuses one that is still on its way.
        await report.send("not_attempted")
        raise
    raise refused


def _check_in_time(allow: Message) -> None:
    act_before = allow.get("actBefore", "1970-01-01T00:00:00Z")
    if datetime.now(timezone.utc) >= _json.timestamp(act_before):
        raise Unavailable(f"Remit's permission ran out at {act_before}, before it arrived; are the clocks in step?")


def is_known_refusal(decision: Message) -> bool:
    return decision.get("verdict") in ("VERDICT_DENY", "VERDICT_APPROVAL_REQUIRED", "VERDICT_DUPLICATE")


def refusal(decision: Message) -> RemitError | None:
    """None for an allow, and for nothing else."""
    message = decision.get("message", "")
    match decision.get("verdict"):
        case "VERDICT_ALLOW":
            return None
        case "VERDICT_APPROVAL_REQUIRED":
            return ApprovalRequired(decision.get("approvalId", ""), decision.get("approvalUrl", ""), message)
        case "VERDICT_DUPLICATE":
            first = decision.get("firstCall", {})
            outcome = _json.enum_word(first["outcome"], "OUTCOME_") if "outcome" in first else None
            return Duplicate(outcome, _json.loads(first.get("resultJson", "null")), message, first)
    return Denied(_json.enum_word(decision.get("reason"), "REASON_"), message, decision)
