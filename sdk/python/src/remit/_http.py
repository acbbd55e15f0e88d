"""The two ways of waiting.

Everything above this module is written once, as coroutines that wait only through an `Http`. Those of `Blocking` never
suspend, so `block` runs the same code with no event loop.
"""

import asyncio
import ipaddress
import os
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, TypeVar, cast

import anyio
import httpx

T = TypeVar("T")


def block(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that waits only through a `Blocking`."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    coroutine.close()
    raise RuntimeError("a blocking call tried to suspend")


def connect(url: str, tls: ssl.SSLContext | None, *, insecure: bool) -> tuple["Blocking", "Async"]:
    """Check the server's URL. Connections are made when they are first needed."""
    try:
        base = httpx.URL(url.strip())
    except httpx.InvalidURL:
        base = httpx.URL()
    # No error quotes the URL, since it can hold a password.
    if base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
        raise ValueError("the URL must be that of Remit's HTTP port, such as https://remit.example.com, with no user or query")
    encrypted = base.scheme == "https"
    if not encrypted and tls is not None:
        raise ValueError("tls is given, so the URL must start with https")
    if not encrypted and not insecure and not _is_loopback(base.host):
        raise ValueError("http is only for loopback; use https, or pass insecure=True if something else encrypts the traffic")
    if tls is None:
        # Loading the system's roots takes longer than a call does.
        tls = ssl.create_default_context() if encrypted else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A proxy that the environment names would read a request that is not encrypted.
    options = {"base_url": base, "verify": tls, "trust_env": encrypted, "follow_redirects": False}
    return Blocking(options), Async(options)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Http(ABC):
    @abstractmethod
    async def request(self, method: str, path: str, body: bytes, headers: dict[str, str], timeout: float) -> httpx.Response:
        """Send one request, or raise httpx.RequestError."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def finish(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Do work that is safe to repeat, and hold back a cancellation until it is done."""

    @abstractmethod
    async def close(self) -> None: ...


class Blocking(Http):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        # A forked process that shared its parent's connections could read an allow that was meant for the other.
        self._by_process: dict[int, httpx.Client] = {}

    async def request(self, method: str, path: str, body: bytes, headers: dict[str, str], timeout: float) -> httpx.Response:
        client = self._by_process.get(os.getpid()) or self._by_process.setdefault(os.getpid(), httpx.Client(**self._options))
        return client.request(method, path, content=body, headers=headers, timeout=timeout)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def finish(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        try:
            await work()
        except KeyboardInterrupt:
            # A second interrupt gets through.
            await work()
            raise

    async def close(self) -> None:
        client = self._by_process.pop(os.getpid(), None)
        if client is not None:
            client.close()


class Async(Http):
    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        # A connection works only on the event loop that made it.
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, AsyncGenerator[None, None]]] = {}

    async def request(self, method: str, path: str, body: bytes, headers: dict[str, str], timeout: float) -> httpx.Response:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            client = httpx.AsyncClient(**self._options)
            closer = self._close_with(loop, client)
            self._by_loop[loop] = (client, closer)
            await anext(closer)
        client, _ = self._by_loop[loop]
        return await client.request(method, path, content=body, headers=headers, timeout=timeout)

    async def _close_with(self, loop: asyncio.AbstractEventLoop, client: httpx.AsyncClient) -> AsyncGenerator[None, None]:
        """A loop closes its unfinished generators when it shuts down. It has no other hook for that."""
        try:
            yield
        finally:
            self._by_loop.pop(loop, None)
            await client.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def finish(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        task = asyncio.create_task(work())
        cancelled = None
        # The scope holds off AnyIO's cancellations, which are repeated at every await. The loop holds off asyncio's.
        with anyio.CancelScope(shield=True):
            while not task.done():
                try:
                    await asyncio.wait([task])
                except asyncio.CancelledError as error:
                    cancelled = error
        if cancelled is not None:
            raise cancelled
        task.result()

    async def close(self) -> None:
        opened = self._by_loop.get(asyncio.get_running_loop())
        if opened is not None:
            _, closer = opened
            await closer.aclose()
