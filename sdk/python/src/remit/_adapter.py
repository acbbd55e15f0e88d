"""What the frameworks' adapters share: a model's tool call goes in, and what the model may read comes out."""

import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from remit import _json
from remit._call import arguments_json, authorize
from remit._channel import Channel, log
from remit._encode import encode, is_record, is_root_model, members_of
from remit._errors import ApprovalRequired, Denied, Duplicate, Unavailable, Withheld
from remit._json import Message
from remit._output import Checker
from remit._permit import Effect
from remit._rebuild import rebuild
from remit._report import outcome_of
from remit._run import Run

T = TypeVar("T")

# The error code of a call whose tool paused the agent itself.
_PAUSED = "paused"


@dataclass
class ToolCall:
    tool: str
    call_id: str | None
    written: Any
    """The arguments as the model wrote them."""
    arguments: Any
    """As the tool would be given them: a dict, or one record that stands for all of them."""
    schema: Mapping[str, Any]
    left_out: set[str] = field(default_factory=set)
    """Arguments whose None stands for absence. A contract that does not allow null would refuse them."""

    def __post_init__(self) -> None:
        members = self._members()
        if isinstance(members, dict):
            declared = {name: member for name, member in self.schema.get("properties", {}).items() if isinstance(member, dict)}
            optional = {name for name, member in declared.items() if member.get("default", ...) is None}
            self.left_out |= {name for name in optional if members.get(name) is None}

    def _members(self) -> Any:
        kind = type(self.arguments)
        return members_of(self.arguments) if is_record(kind) and not is_root_model(kind) else self.arguments

    def sent(self) -> Any:
        members = self._members()
        if not isinstance(members, dict):
            return members
        return {name: value for name, value in members.items() if name not in self.left_out}

    def given(self, canonical: Message) -> Any:
        """The canonical arguments, in the types that the tool takes."""
        rebuilt = rebuild(_without_added_nulls(canonical, encode(self.sent())), Any, self.arguments)
        if not isinstance(self.arguments, dict):
            return rebuilt
        taken = self.arguments.keys() | self.schema.get("properties", {}).keys()
        absent = dict.fromkeys(self.left_out & self.arguments.keys())
        return absent | {name: value for name, value in rebuilt.items() if name in taken or self.schema.get("additionalProperties")}


def _without_added_nulls(canonical: Any, sent: Any) -> Any:
    """A partial update would take a default of null for an order to clear that field. Policies read it as absent."""
    if isinstance(canonical, dict) and isinstance(sent, dict):
        return {key: _without_added_nulls(value, sent.get(key)) for key, value in canonical.items() if value is not None or key in sent}
    if isinstance(canonical, list) and isinstance(sent, list) and len(canonical) == len(sent):
        return [_without_added_nulls(value, given) for value, given in zip(canonical, sent, strict=True)]
    return canonical


@dataclass
class Reply:
    """Text for the model, in place of what the tool returns."""

    text: str
    failed: bool


def reply_to(refusal: Denied | ApprovalRequired | Duplicate | Unavailable) -> Reply:
    if isinstance(refusal, Denied):
        return Reply(f"The call was denied ({refusal.reason}), and was not made. {refusal.message}".strip(), failed=True)
    if isinstance(refusal, ApprovalRequired):
        where = refusal.url or refusal.approval_id
        return Reply(f"The call was not made. {refusal.message} Make it again once it is approved: {where}", failed=True)
    if isinstance(refusal, Duplicate):
        return Reply(refusal.value if isinstance(refusal.value, str) else refusal.message, failed=refusal.outcome != "succeeded")
    log.warning("A call was not made: %s", refusal)
    return Reply("The call was not made, because it could not be authorized just now. It can be made again.", failed=True)


class Screen:
    """Checks what a tool gives back, and leaves that with Remit for a repeat of the call."""

    def __init__(self, effect: Effect, checker: Checker) -> None:
        self._effect = effect
        self._checker = checker

    async def result(self, value: Any) -> str | None:
        """Return the text to show in the value's place, or None if the value may be shown as it is."""
        self._effect.ended("succeeded")
        has_rules = bool(self._effect.permit.decision.get("checkOutput"))
        shown, changed = await self._checker.show(value, untrusted=self._effect.report.tainted, with_schema=has_rules)
        self._effect.permit.report(value=shown)
        # Under rules the model reads the very text that was checked, since a framework might show more of an object.
        return shown if changed or has_rules else None

    async def aside(self, value: Any) -> str | None:
        """`result` for what a tool adds beside its result. An output schema is for results, so under one this is withheld."""
        self._effect.ended("succeeded")
        try:
            shown, changed = await self._checker.show(value, untrusted=self._effect.report.tainted, with_schema=False)
        except Withheld:
            return "Further content of the tool's is withheld."
        return shown if changed else None

    async def failure(self, text: str, error: Exception | None = None) -> str:
        self._effect.ended("failed" if error is None else outcome_of(error))
        shown = await self._checker.show_failure(text)
        self._effect.permit.report(value=shown)
        return shown

    def handed_on(self) -> None:
        """The tool has done its work, and raised only to steer its framework."""
        self._effect.ended("succeeded")

    def paused(self) -> None:
        """The tool paused the agent itself, and will be started again. It may have acted, so this start stays charged."""
        self._effect.ended("failed")
        self._effect.permit.report(error_code=_PAUSED)


async def answer(channel: Channel, run: Run, call: ToolCall, act: Callable[[Any, Screen], Awaitable[T]]) -> T | Reply | ApprovalRequired:
    """Guard `act`, which is given the canonical arguments. A needed approval is returned, for the adapter to pause."""
    try:
        effect = await _begin(channel, run, call)
    except ApprovalRequired as needed:
        return needed
    except (Denied, Duplicate, Unavailable) as refusal:
        return reply_to(refusal)
    try:
        async with effect as permit:
            return await act(call.given(permit.arguments), Screen(effect, await run._checker(channel, call.tool)))
    except Withheld as withheld:
        return Reply(str(withheld), failed=True)


async def ask(channel: Channel, run: Run, call: ToolCall) -> None:
    """Only authorize, for a framework that wants to know beforehand whether to pause."""
    key = await _key(channel, run, call)
    await authorize(channel, await run._new_call(channel, call.tool, call.sent(), {"idempotency_key": key}))


async def _begin(channel: Channel, run: Run, call: ToolCall) -> Effect:
    key = await _key(channel, run, call)
    while True:
        try:
            return await run._begin(channel, call.tool, call.sent(), {"idempotency_key": key})
        except Duplicate as duplicate:
            if duplicate.first.get("errorCode") != _PAUSED:
                raise
            key = _digest(key, duplicate.first["decisionId"])


async def _key(channel: Channel, run: Run, call: ToolCall) -> str:
    """Some models number their calls from 0 in every turn, so the ID alone would make different calls duplicates.

    The parsed arguments would not do, since a default such as the time differs when the same call is parsed again.
    """
    if not call.call_id:
        return ""
    run_id = (await run._described(channel)).get("runId", "")
    return f"{_json.valid_text(call.call_id[:40])}:{_digest(run_id, call.call_id, call.tool, arguments_json(call.written))}"


def _digest(*parts: str) -> str:
    return hashlib.sha256(_json.dumps(list(parts)).encode(errors="backslashreplace")).hexdigest()


async def usable_names(channel: Channel, run: Run) -> set[str] | None:
    """Return the tools to offer the model, or None if that cannot be learnt. Each call is decided in any case."""
    await run._client._catalog.warn_of_new(channel)
    try:
        return {tool["name"] for tool in await run._tools(channel)}
    except Denied as denied:
        log.warning("The model is offered no tool: %s", denied)
        return set()
    except Unavailable:
        return None


def pause_details(call: ToolCall, needed: ApprovalRequired) -> Message:
    """What a framework's pause tells the program."""
    return {"approval_id": needed.approval_id, "url": needed.url, "message": needed.message, "tool": call.tool, "call_id": call.call_id}
