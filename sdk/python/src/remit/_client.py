"""The client."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast, overload

from remit import _approval, _json, _reservation, _schema
from remit._catalog import Catalog
from remit._channel import Channel
from remit._encode import encode
from remit._function import GuardedFunction
from remit._http import block, connect
from remit._json import Amount, Message
from remit._permit import Block
from remit._reservation import Reservation
from remit._run import Identity, Run, read_grant, strings

F = TypeVar("F", bound=Callable[..., Any])


class Client:
    """Talks to one Remit server. Threads, event loops and forked processes can share it.

    Each method that waits has a twin for `await`, whose name starts with `a`. Times are in seconds.

    Args:
        url: The server's HTTP port. The default is REMIT_URL.
        token: A key with the enforcer role. The default is REMIT_TOKEN.
        timeout: How long a request waits for the server. It never bounds an effect.
        retry_for: How long a request is repeated after it first gets no answer.
        secrets: Texts to mask in every result, such as the keys that the tools use. They are never sent to Remit.
        tls: In place of the system's roots.
        insecure: Allow http off loopback, where something else encrypts the traffic.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 10,
        retry_for: float = 5,
        secrets: Iterable[str] = (),
        tls: ssl.SSLContext | None = None,
        insecure: bool = False,
    ) -> None:
        url = os.environ.get("REMIT_URL", "") if url is None else url
        token = os.environ.get("REMIT_TOKEN", "") if token is None else token
        token = token.removeprefix("\ufeff").strip()
        if not url:
            raise ValueError("give the URL of Remit's HTTP port, such as http://127.0.0.1:7412, or set REMIT_URL")
        if not re.fullmatch("[!-~]+", token):
            raise ValueError("give a token, or set REMIT_TOKEN to one; `remit keys create NAME --role enforcer` makes it")
        if timeout <= 0:
            raise ValueError("timeout must be more than 0")
        blocking, suspending = connect(url, tls, insecure=insecure)
        self._blocking = Channel(blocking, token, timeout, retry_for)
        self._suspending = Channel(suspending, token, timeout, retry_for)
        self._secrets = strings("secrets", secrets)
        self._catalog = Catalog()

    def run(
        self,
        *,
        grant: str | None = None,
        agent: str | None = None,
        user: str | None = None,
        profile: str = "",
        name: str = "",
        user_token: str = "",
        tenant: str = "",
        facts: Iterable[Mapping[str, Any]] | None = None,
        site: Mapping[str, Any] | None = None,
    ) -> Run:
        """Return the run of a grant, or that of a user and an agent under a profile. None of it may come from the model.

        Args:
            grant: The grant's ID.
            agent: The agent that you authenticated. With a grant, the default is whichever it was given to.
            user: The user for whom the agent acts.
            profile: May be left out where only one fits.
            name: The same name gives the same run. Use your ID of the conversation.
            user_token: The user's token for this agent. Make the run again with each fresh one.
            tenant: With a grant, the tenant that it must belong to. With a user, needed if the key has several.
            facts: Entities of the types whose source is `caller`, in Cedar's JSON format.
            site: The API's Site, for tools that take paths or a shell line.
        """
        fields: Message = {"expectedTenant": tenant}
        if facts is not None:
            fields["factsJson"] = _json.dumps(encode(list(facts)))
        if site is not None:
            fields["site"] = encode(site)
        if grant and not (user or profile or name or user_token):
            return Run(self, lambda channel: read_grant(channel, grant), fields, None if agent is None else Identity(grant, agent))
        if grant is not None or not user or not agent:
            raise ValueError("a run needs either a grant, or a user and an agent; profile, name and user_token go with a user")
        request = {
            "tenant": tenant,
            "user": {"type": "User", "id": user},
            "agent": {"type": "Agent", "id": agent},
            "profile": profile,
            "name": name,
            "userToken": user_token,
        }
        return Run(self, lambda channel: channel.send("GrantService/OpenRun", request), fields)

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        ignore: Iterable[str] = (),
        idempotency_key: Callable[[dict[str, Any]], str] | None = None,
        extra_cost: Mapping[str, Amount] | Callable[[dict[str, Any]], Mapping[str, Amount]] | None = None,
        audience: str = "",
        approval_wait: float = 0,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        ignore: Iterable[str] = (),
        idempotency_key: Callable[[dict[str, Any]], str] | None = None,
        extra_cost: Mapping[str, Amount] | Callable[[dict[str, Any]], Mapping[str, Amount]] | None = None,
        audience: str = "",
        approval_wait: float = 0,
    ) -> Callable[..., Any]:
        """Guard a function, sync or async. It runs under the current run, and is given the canonical arguments.

        Args:
            name: The contract's name. The default is the function's.
            ignore: Parameters that the model cannot choose, such as a connection. Remit does not see them.
            idempotency_key: Makes the key from a dict of the arguments. The result is then kept for a duplicate.
            extra_cost: As for `Run.call`, or a function that makes it from a dict of the arguments.
            audience: As for `Run.call`.
            approval_wait: As for `Run.call`.
        """
        ignored = strings("ignore", ignore)
        options = {
            "idempotency_key": idempotency_key or "",
            "extra_cost": extra_cost or {},
            "audience": audience,
            "approval_wait": approval_wait,
        }

        def decorate(function: F) -> F:
            if not callable(function):
                raise TypeError('a contract of another name is given by keyword, as in @remit.tool(name="refund")')
            contract = name or function.__name__
            guarded = GuardedFunction(self, function, contract, ignored, options)
            self._catalog.add(contract, guarded.describe)
            return cast(F, guarded.wrapper())

        return decorate if function is None else decorate(function)

    def tool_list(self) -> str:
        """Describe the tools that this client guards, as JSON for `remit init --from-tools`."""
        return _schema.tool_list(self._catalog.tools())

    def check_tools(self, tool_list: str | None = None) -> list[str]:
        """Compare the tools that this client guards, or those of a list, with their contracts.

        Raise ContractMismatch if a tool cannot work at all. Log and return the mismatches that affect only some calls.
        """
        return block(self._check_tools(self._blocking, tool_list))

    async def acheck_tools(self, tool_list: str | None = None) -> list[str]:
        return await self._check_tools(self._suspending, tool_list)

    async def _check_tools(self, channel: Channel, tool_list: str | None) -> list[str]:
        return await self._catalog.check(channel, self._catalog.tools() if tool_list is None else _json.loads(tool_list)["tools"])

    def call_reserved(self, reservation: Reservation) -> Block:
        """`Run.call` for a reservation. Of all the workers that are handed one, at most one runs the block."""
        return Block(self._blocking, self._suspending, lambda channel: _reservation.redeem(channel, reservation))

    def extend(self, reservation: Reservation, ttl: float | None = None) -> Reservation:
        """Decide again, and keep the hold for `ttl` from now, up to 24 hours from when it began."""
        return block(_reservation.extend(self._blocking, reservation, ttl))

    async def aextend(self, reservation: Reservation, ttl: float | None = None) -> Reservation:
        return await _reservation.extend(self._suspending, reservation, ttl)

    def release(self, reservation: Reservation) -> None:
        """Give a reservation's hold back. This raises Refused once the call is committed."""
        block(_reservation.release(self._blocking, reservation.decision_id))

    async def arelease(self, reservation: Reservation) -> None:
        await _reservation.release(self._suspending, reservation.decision_id)

    def wait_for_approval(self, approval_id: str, timeout: float | None = None) -> str:
        """Return "approved", "rejected", "expired" or "spent", or "pending" after the timeout. Then make the call again."""
        return block(_approval.wait(self._blocking, approval_id, timeout))

    async def await_for_approval(self, approval_id: str, timeout: float | None = None) -> str:
        return await _approval.wait(self._suspending, approval_id, timeout)

    def question(self, approval_id: str) -> dict[str, Any] | None:
        """Return the API's Approval if your own prompt may put it to the user, and None if it has to be answered elsewhere."""
        return block(_approval.question(self._blocking, approval_id))

    async def aquestion(self, approval_id: str) -> dict[str, Any] | None:
        return await _approval.question(self._suspending, approval_id)

    def answer(self, question: dict[str, Any], *, agreed: bool, tell: str = "", reuse_for: float | None = None) -> None:
        """Record the user's answer, never the model's. `tell` is for the agent, with a no. `reuse_for` allows later calls too."""
        block(_approval.answer(self._blocking, question, agreed, tell, reuse_for))

    async def aanswer(self, question: dict[str, Any], *, agreed: bool, tell: str = "", reuse_for: float | None = None) -> None:
        await _approval.answer(self._suspending, question, agreed, tell, reuse_for)

    def close(self) -> None:
        """Close the blocking connections. Those of an event loop close with it."""
        block(self._blocking.http.close())

    async def aclose(self) -> None:
        """Close the blocking connections, and those of the running event loop."""
        self.close()
        await self._suspending.http.close()
