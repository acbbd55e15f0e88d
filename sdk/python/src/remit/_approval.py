"""Waits for people, and passes on what they say."""

import math
import time

from remit import _json
from remit._channel import Channel, pauses
from remit._errors import Unavailable
from remit._json import Message


async def wait(channel: Channel, approval_id: str, timeout: float | None) -> str:
    """Return the request's state once it is answered, or "pending" after the timeout."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    waits = pauses()
    while True:
        state = await _poll(channel, approval_id, deadline)
        left = deadline - time.monotonic()
        if state != "pending" or left <= 0:
            return state
        await channel.http.sleep(min(left, next(waits)))


async def _poll(channel: Channel, approval_id: str, deadline: float) -> str:
    # The last look is made at the deadline, and needs some time of its own.
    timeout = min(channel.timeout, max(deadline - time.monotonic(), 1))
    try:
        reply = await channel.send_once("ApprovalService/GetApproval", {"approvalId": approval_id, "skipNeeded": True}, timeout)
    except Unavailable:
        # People take hours, so an outage does not end the wait.
        return "pending"
    return _json.enum_word(reply.get("approval", {}).get("state"), "APPROVAL_STATE_")


async def question(channel: Channel, approval_id: str) -> Message | None:
    reply = await channel.send("ApprovalService/GetApproval", {"approvalId": approval_id, "skipNeeded": True})
    approval: Message = reply.get("approval", {})
    return approval if approval.get("clientMayAnswer") else None


async def answer(channel: Channel, asked: Message, agreed: bool, tell: str, reuse_for: float | None) -> None:
    request = {"approvalId": asked["id"], "digest": asked["digest"], "agreed": agreed, "tell": _json.valid_text(tell)}
    if reuse_for is not None:
        request["reuse"] = {"duration": _json.duration(reuse_for)}
    await channel.send("ApprovalService/AnswerInClient", request)
