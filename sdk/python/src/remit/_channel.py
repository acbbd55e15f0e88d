"""Sends the API's requests as Connect's JSON, and repeats those that get no answer."""

import base64
import json
import logging
import random
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import httpx

from remit._errors import Refused, Unavailable
from remit._http import Http
from remit._json import Message

log = logging.getLogger("remit")

# After one of these codes, the request may or may not have been applied.
_UNANSWERED = ("unavailable", "deadline_exceeded", "canceled", "internal", "unknown")
# What a status means when a proxy sends it, with no error of Remit's in the body.
_CODE_OF_STATUS = {401: "unauthenticated", 403: "permission_denied", 404: "unimplemented", 413: "resource_exhausted"}


def pauses() -> Iterator[float]:
    pause = 0.02
    while True:
        yield random.uniform(pause / 2, pause)
        pause = min(2 * pause, 1)


@dataclass(frozen=True)
class Channel:
    """One credential's requests, in one way of waiting."""

    http: Http
    token: str = field(repr=False)
    timeout: float
    retry_for: float

    async def send(self, rpc: str, request: Message) -> Message:
        """Repeat the very same request until it is answered. Every RPC that this package uses is safe to repeat."""
        give_up = None
        waits = pauses()
        while True:
            try:
                return await self.send_once(rpc, request, self.timeout)
            except Unavailable:
                give_up = give_up or time.monotonic() + self.retry_for
                left = give_up - time.monotonic()
                if left <= 0:
                    raise
            await self.http.sleep(min(left, next(waits)))

    async def send_once(self, rpc: str, request: Message, timeout: float) -> Message:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"} | _trace_context()
        # A lone surrogate goes as its JSON escape, for Remit to refuse.
        body = json.dumps(request, ensure_ascii=False).encode(errors="backslashreplace")
        response = await fetch(self.http, "POST", f"/remit.v1.{rpc}", body, headers, timeout)
        reply = json_object(response)
        if response.status_code == 200 and reply is not None:
            return reply
        if response.is_redirect:
            raise Unavailable("Remit is unavailable: the URL leads to a redirect, which is never followed")
        refused = _read_error(response.status_code, reply or {})
        if refused.code in _UNANSWERED or (refused.code, refused.cause) == ("resource_exhausted", "OVERLOADED"):
            raise Unavailable(f"Remit is unavailable: {refused.message}")
        raise refused


async def fetch(http: Http, method: str, path: str, body: bytes, headers: dict[str, str], timeout: float) -> httpx.Response:
    try:
        return await http.request(method, path, body, headers, timeout)
    except httpx.RequestError as error:
        cause = f"{type(error).__name__}: {error}"
    # This is raised outside the handler, since httpx's error holds the request and so the token.
    raise Unavailable(f"Remit is unavailable: {cause}")


def json_object(response: httpx.Response) -> Message | None:
    try:
        parsed = response.json()
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _read_error(status: int, reply: Message) -> Refused:
    if not isinstance(reply.get("code"), str):
        return Refused(_CODE_OF_STATUS.get(status, "unknown"), f"HTTP {status}, with no answer of Remit's; is the URL its HTTP port?")
    details = {detail["type"]: base64.b64decode(detail["value"] + "==") for detail in reply.get("details", [])}
    cause = _first_field(details.get("google.rpc.ErrorInfo", b""))
    violation = _first_field(details.get("google.rpc.BadRequest", b""))
    return Refused(reply["code"], reply.get("message", ""), cause.decode(), _first_field(violation).decode())


def _first_field(message: bytes) -> bytes:
    """Read field 1 of a protobuf message: its tag, a length in groups of 7 bits, and that many bytes."""
    if not message.startswith(b"\x0a"):
        return b""
    length = 0
    for index, byte in enumerate(message[1:]):
        length |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return message[index + 2 :][:length]
    return b""


def _trace_context() -> dict[str, str]:
    """The W3C headers of OpenTelemetry's current span. A program that has one has imported it."""
    headers: dict[str, str] = {}
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers
