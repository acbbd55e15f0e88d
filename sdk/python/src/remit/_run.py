"""A run: the grant and the agent under which calls are made."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from remit import _json, _reservation
from remit._call import Call, Options, begin, new_call
from remit._channel import Channel
from remit._errors import Denied, NoRun, Refused
from remit._http import block
from remit._json import Amount, Message
from remit._output import Checker
from remit._permit import Block, Effect
from remit._reservation import Reservation

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from remit._client import Client

# The runs that this context is inside, the innermost last.
_entered: ContextVar[tuple[Run, ...]] = ContextVar("remit.runs", default=())


def current_run(client: Client, what: str) -> Run:
    for run in reversed(_entered.get()):
        if run._client is client:
            return run
    raise NoRun(f"{what} was used outside a run; put it in `with remit.run(...):`, and in a new thread enter the run again")


@dataclass(frozen=True)
class Identity:
    grant: str
    agent: str


async def read_grant(channel: Channel, grant_id: str) -> Message:
    try:
        return await channel.send("GrantService/GetGrant", {"grantId": grant_id})
    except Refused as error:
        if error.code != "not_found":
            raise
    raise Denied("unknown_grant", "There is no such grant for this credential.")


class Run:
    """The authority under which calls are made. `Client.run` and `Run.delegate` make one.

    Inside `with run:` or `async with run:` it is the current run, which guarded tools use. It can be entered many times,
    also at once. It asks Remit for its grant when it is first entered or used.
    """

    def __init__(
        self, client: Client, fetch: Callable[[Channel], Awaitable[Message]], fields: Message, identity: Identity | None = None
    ) -> None:
        self._client = client
        self._fetch = fetch
        self._fields = fields
        self._identity = identity
        self._grant: Message | None = None
        self._last_tools: list[Message] | None = None

    def __repr__(self) -> str:
        return f"<Run {self._identity.grant if self._identity else 'not yet opened'}>"

    def __enter__(self) -> Run:
        return block(self._enter(self._client._blocking))

    async def __aenter__(self) -> Run:
        return await self._enter(self._client._suspending)

    def __exit__(self, *_: object) -> None:
        # Generators that are interleaved leave their runs out of order.
        runs = list(reversed(_entered.get()))
        if self in runs:
            runs.remove(self)
        _entered.set(tuple(reversed(runs)))

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    @property
    def grant(self) -> str:
        """The grant's ID, with which another process can go on with this run. It blocks if the run is not yet opened."""
        return block(self._open(self._client._blocking)).grant

    def call(self, tool: str, arguments: Any = None, **options: Unpack[Options]) -> Block:
        """Guard the body of a `with` or `async with` block, which is given the `Permit`.

        Args:
            tool: The contract's name.
            arguments: A mapping, a dataclass, a Pydantic model, or JSON text as the agent sent it.
            idempotency_key: Names one effect, so that a repeat raises Duplicate.
            extra_cost: Amounts by unit on top of the contract's cost, such as an estimate of tokens.
            purpose: The agent's account of why, for approvers.
            tainted: The agent has seen untrusted content.
            contract_digest: The contract that you expect.
            audience: Asks for a receipt that this upstream will accept.
            approval_wait: How many seconds to wait for people before raising ApprovalRequired.
        """
        return Block(self._client._blocking, self._client._suspending, lambda channel: self._begin(channel, tool, arguments, options))

    def reserve(self, tool: str, arguments: Any = None, *, ttl: float | None = None, **options: Unpack[Options]) -> Reservation:
        """Authorize a call and hold its cost for `ttl` seconds, or for the bundle's default. The rest is as for `call`."""
        return block(self._reserve(self._client._blocking, tool, arguments, ttl, options))

    async def areserve(self, tool: str, arguments: Any = None, *, ttl: float | None = None, **options: Unpack[Options]) -> Reservation:
        return await self._reserve(self._client._suspending, tool, arguments, ttl, options)

    def tools(self) -> list[dict[str, Any]]:
        """List the tools that this run could use, as the API's Tool. It is never a permission. An ended grant raises Denied."""
        return block(self._tools(self._client._blocking))

    async def atools(self) -> list[dict[str, Any]]:
        return await self._tools(self._client._suspending)

    def check_output(self, tool: str, result: Any, *, secrets: Iterable[str] = (), untrusted: bool = False) -> str:
        """Return all that a model may read of a tool's result, or of its exception. Raise Withheld if that is nothing."""
        return block(self._check_output(self._client._blocking, tool, result, secrets, untrusted))

    async def acheck_output(self, tool: str, result: Any, *, secrets: Iterable[str] = (), untrusted: bool = False) -> str:
        return await self._check_output(self._client._suspending, tool, result, secrets, untrusted)

    def delegate(
        self,
        agent: str,
        *,
        tools: Iterable[str] | None = None,
        resources: Iterable[tuple[str, str]] | None = None,
        budgets: Mapping[str, Amount] | None = None,
        condition: str = "",
        ttl: float | None = None,
        max_hops: int = 0,
        name: str = "",
    ) -> Run:
        """Return a run for a sub-agent, under a child of this grant. It draws on this run's budgets too.

        `tools`, `resources` (each a type and an ID) and `ttl` are this run's unless they are given. The same `name` and
        terms give the same grant again, also in another process.
        """
        spec = {
            "subject": {"type": "Agent", "id": agent},
            "budgets": _json.amounts(budgets or {}),
            "condition": condition,
            "maxHops": max_hops,
            "label": name,
        }
        narrowed: Message = {}
        if tools is not None:
            narrowed["tools"] = sorted(strings("tools", tools))
        if resources is not None:
            narrowed["resources"] = _json.entities(resources)
        request_name = name or secrets.token_hex(16)
        return Run(self._client, lambda channel: self._issue(channel, spec, narrowed, ttl, request_name), self._fields)

    async def _issue(self, channel: Channel, spec: Message, narrowed: Message, ttl: float | None, request_name: str) -> Message:
        parent_id = (await self._open(channel)).grant
        spec = spec | narrowed | {"parentId": parent_id, "inherit": not narrowed}
        if len(narrowed) == 1:
            parent = (await read_grant(channel, parent_id))["grant"]["spec"]
            spec = {"tools": parent.get("tools"), "resources": parent.get("resources")} | spec
        if ttl is None:
            spec["expiresAt"] = (await self._described(channel))["spec"]["expiresAt"]
        else:
            spec["ttl"] = _json.duration(ttl)
        request_id = hashlib.sha256(f"{parent_id} {request_name}".encode()).hexdigest()
        return await channel.send("GrantService/IssueGrant", {"spec": spec, "requestId": request_id})

    async def _enter(self, channel: Channel) -> Run:
        await self._open(channel)
        await self._client._catalog.warn_of_new(channel)
        _entered.set((*_entered.get(), self))
        return self

    async def _open(self, channel: Channel) -> Identity:
        if self._identity is None:
            grant = await self._described(channel)
            self._identity = Identity(grant["id"], grant["spec"]["subject"]["id"])
        return self._identity

    async def _described(self, channel: Channel) -> Message:
        if self._grant is None:
            self._grant = (await self._fetch(channel))["grant"]
        return self._grant

    async def _caller(self, channel: Channel) -> Message:
        identity = await self._open(channel)
        return {"principal": {"type": "Agent", "id": identity.agent}, "grantId": identity.grant}

    async def _new_call(self, channel: Channel, tool: str, arguments: Any, options: Options) -> Call:
        return new_call(await self._caller(channel) | self._fields, tool, arguments, options)

    async def _begin(self, channel: Channel, tool: str, arguments: Any, options: Options) -> Effect:
        return await begin(channel, await self._new_call(channel, tool, arguments, options))

    async def _reserve(self, channel: Channel, tool: str, arguments: Any, ttl: float | None, options: Options) -> Reservation:
        return await _reservation.reserve(channel, await self._new_call(channel, tool, arguments, options), ttl)

    async def _tools(self, channel: Channel) -> list[Message]:
        request = await self._caller(channel) | {"factsJson": self._fields.get("factsJson", "")}
        tools = []
        while True:
            page = await channel.send("DecisionService/ListTools", request)
            if page.get("reason"):
                raise Denied(_json.enum_word(page["reason"], "REASON_"), "The grant allows no call.")
            tools += page.get("tools", [])
            if not page.get("nextPageToken"):
                self._last_tools = tools
                return list(tools)
            request["pageToken"] = page["nextPageToken"]

    async def _checker(self, channel: Channel, tool: str, secrets: Iterable[str] = ()) -> Checker:
        return Checker(channel, (await self._open(channel)).grant, tool, [*self._client._secrets, *strings("secrets", secrets)])

    async def _check_output(self, channel: Channel, tool: str, result: Any, secrets: Iterable[str], untrusted: bool) -> str:
        checker = await self._checker(channel, tool, secrets)
        if isinstance(result, BaseException):
            return await checker.show_failure(str(result) or type(result).__name__)
        shown, _ = await checker.show(result, untrusted=untrusted)
        return shown


def strings(name: str, given: Iterable[str]) -> list[str]:
    """A string is an iterable of strings too, and would be taken letter by letter."""
    if isinstance(given, str):
        raise TypeError(f"{name} takes a list of strings, not one string")
    return list(given)
