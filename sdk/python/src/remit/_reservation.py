"""Holds a call's cost for work that runs later."""

import contextlib
import json
from datetime import datetime

from remit import _json
from remit._call import Call, authorize, commit, is_known_refusal, refusal
from remit._channel import Channel
from remit._errors import Refused, RemitError
from remit._json import Message
from remit._permit import Effect


class Reservation:
    """A call whose cost is held. It is no permission: `Client.call_reserved` decides again."""

    def __init__(self, decision_id: str, call: Call, expires_at: datetime) -> None:
        self._call = call
        self.decision_id = decision_id
        self.tool: str = call.message["tool"]
        self.expires_at = expires_at

    def __repr__(self) -> str:
        return f"<Reservation {self.decision_id}>"

    def to_json(self) -> str:
        """Return text for a queue. It holds the arguments, and no credential."""
        fields = {"decision_id": self.decision_id, "call": self._call.message, "audience": self._call.audience}
        return json.dumps(fields | {"expires_at": self.expires_at.isoformat()})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Reservation":
        try:
            fields = json.loads(text)
            return cls(fields["decision_id"], Call(fields["call"], fields["audience"]), datetime.fromisoformat(fields["expires_at"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"the text did not come from Reservation.to_json: {type(error).__name__}: {error}") from None


async def reserve(channel: Channel, call: Call, ttl: float | None) -> Reservation:
    decision_id = await authorize(channel, call)

    async def release_quietly() -> None:
        # If this fails too, the hold runs out by itself.
        with contextlib.suppress(RemitError):
            await release(channel, decision_id)

    try:
        reply = await _send_reserve(channel, decision_id, call, ttl)
    except Refused:
        raise
    except BaseException:
        # With no answer, the cost may be held.
        await channel.http.finish(release_quietly)
        raise
    decision = reply.get("decision", {})
    if refusal(decision) is not None and not is_known_refusal(decision):
        await channel.http.finish(release_quietly)
    return _held(decision_id, call, reply)


async def extend(channel: Channel, held: Reservation, ttl: float | None) -> Reservation:
    reply = await _send_reserve(channel, held.decision_id, held._call, ttl)
    return _held(held.decision_id, held._call, reply)


async def redeem(channel: Channel, held: Reservation) -> Effect:
    return await commit(channel, held.decision_id, held._call)


async def release(channel: Channel, decision_id: str) -> None:
    await channel.send("DecisionService/Release", {"decisionId": decision_id})


async def _send_reserve(channel: Channel, decision_id: str, call: Call, ttl: float | None) -> Message:
    request = {"decisionId": decision_id, "call": call.message, "ttl": _json.duration(ttl) if ttl else None}
    return await channel.send("DecisionService/Reserve", request)


def _held(decision_id: str, call: Call, reply: Message) -> Reservation:
    refused = refusal(reply.get("decision", {}))
    if refused is not None:
        raise refused
    return Reservation(decision_id, call, _json.timestamp(reply["decision"]["expiresAt"]))
