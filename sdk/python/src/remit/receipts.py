"""Verifies receipts, in an upstream. It needs the extra `receipts`."""

import hashlib
import math
import ssl
import threading
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import jwt

from remit import _json
from remit._channel import fetch, json_object
from remit._encode import encode
from remit._errors import RemitError, Unavailable
from remit._http import Http, block, connect
from remit._json import Message

__all__ = ["BadReceipt", "Receipt", "ReceiptVerifier"]

_KEYS_PATH = "/.well-known/jwks.json"
_KEYS_LIFETIME = 300  # how long a key that Remit withdrew can still be trusted
_FETCH_INTERVAL = 1  # made-up receipts cannot cause fetches more often
_FETCH_TIMEOUT = 10


class BadReceipt(RemitError):
    """The receipt is not valid for this call."""


@dataclass(frozen=True)
class Receipt:
    """Remit's word that a call was committed."""

    decision_id: str
    """Names the call in the audit log, and makes a good idempotency key."""
    tenant: str
    user: str
    agents: tuple[str, ...]
    """The chain, the caller last."""
    run_id: str
    enforcer: str
    call_digest: str
    expires_at: datetime


class ReceiptVerifier:
    """Checks receipts for one audience. It needs no credential, and threads can share it.

    It accepts each receipt once. Replicas that must not act twice between them keep `decision_id` in a shared store.
    """

    def __init__(self, url: str, audience: str, *, tls: ssl.SSLContext | None = None, insecure: bool = False) -> None:
        if not audience:
            raise ValueError("give this upstream's name as the audience")
        self._blocking, self._suspending = connect(url, tls, insecure=insecure)
        self._audience = audience
        self._keys = _Keys()
        self._lock = threading.Lock()
        self._used: dict[str, float] = {}
        self._sweep_at = 0

    def verify(self, token: str, tool: str, arguments: Any) -> Receipt:
        """Check that the receipt is for this tool and these arguments, given as values or as JSON in any spelling.

        Raise BadReceipt if it is not, or Unavailable if Remit's keys cannot be fetched.
        """
        return block(self._verify(self._blocking, token, tool, arguments))

    async def averify(self, token: str, tool: str, arguments: Any) -> Receipt:
        return await self._verify(self._suspending, token, tool, arguments)

    async def _verify(self, http: Http, token: str, tool: str, arguments: Any) -> Receipt:
        claims = await self._signed_claims(http, token)
        if claims["tool"] != tool:
            raise BadReceipt("the receipt is for another tool")
        if claims["arguments_sha256"] != _digest(arguments):
            raise BadReceipt("the receipt is for other arguments")
        self._use(claims["jti"], claims["exp"])
        return Receipt(
            decision_id=claims["jti"],
            tenant=claims["tenant"],
            user=claims["sub"],
            agents=_agents(claims["act"]),
            run_id=claims["run_id"],
            enforcer=claims["enforcer"],
            call_digest=claims["call_digest"],
            expires_at=datetime.fromtimestamp(claims["exp"], timezone.utc),
        )

    async def _signed_claims(self, http: Http, token: str) -> Message:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.InvalidTokenError, ValueError):
            header = {}
        if header.get("typ") != "remit-receipt+jwt" or header.get("alg") != "EdDSA":
            raise BadReceipt("the token is not one of Remit's receipts")
        key = await self._keys.find(http, header.get("kid", ""))
        if key is None:
            raise BadReceipt("no key of this Remit server signed the receipt")
        try:
            # `_use` reads the clock. A receipt is fresh, so a clock that is a moment behind must not refuse its `iat`.
            return jwt.decode(
                token, key, ["EdDSA"], audience=self._audience, issuer="remit", options={"verify_iat": False, "verify_exp": False}
            )
        except jwt.InvalidAudienceError:
            raise BadReceipt("the receipt is for another audience") from None
        except jwt.InvalidTokenError:
            raise BadReceipt("no key of this Remit server signed the receipt") from None

    def _use(self, decision_id: str, expiry: float) -> None:
        """The clock is read under the lock, so that a receipt is never forgotten while it can still pass."""
        with self._lock:
            now = time.time()
            if now >= expiry:
                raise BadReceipt("the receipt has expired")
            if decision_id in self._used:
                raise BadReceipt("the receipt was already used")
            self._used[decision_id] = expiry
            if len(self._used) > self._sweep_at:
                self._used = {used: until for used, until in self._used.items() if until > now}
                self._sweep_at = 2 * len(self._used)


def _digest(arguments: Any) -> str:
    try:
        parsed = _json.loads(arguments or "{}") if isinstance(arguments, str | bytes) else encode(arguments)
        return hashlib.sha256(_json.dumps(parsed, sort=True).encode()).hexdigest()
    except (ValueError, ArithmeticError, RecursionError):
        raise BadReceipt("the receipt is for other arguments") from None


def _agents(actor: Message | None) -> tuple[str, ...]:
    return () if actor is None else (*_agents(actor.get("act")), actor["sub"])


class _Keys:
    """Holds Remit's public keys, and fetches them when they are old or none fits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next_fetch = -math.inf
        self._latest: tuple[float, dict[str, jwt.PyJWK]] = (-math.inf, {})
        self._failure = (-math.inf, "")

    async def find(self, http: Http, key_id: str) -> jwt.PyJWK | None:
        """Wait for the next fetch rather than refuse, so that a new key works from its first receipt."""
        asked = time.monotonic()
        while True:
            fetched, keys = self._latest
            failed, cause = self._failure
            if fetched >= asked or (key_id in keys and asked - fetched < _KEYS_LIFETIME):
                return keys.get(key_id)
            if failed >= asked:
                raise Unavailable(cause)
            if self._take_turn():
                await self._fetch(http)
            else:
                await http.sleep(0.02)

    def _take_turn(self) -> bool:
        with self._lock:
            if time.monotonic() < self._next_fetch:
                return False
            self._next_fetch = time.monotonic() + _FETCH_INTERVAL
            return True

    async def _fetch(self, http: Http) -> None:
        started = time.monotonic()
        try:
            response = await fetch(http, "GET", _KEYS_PATH, b"", {}, _FETCH_TIMEOUT)
            if response.status_code != 200:
                raise Unavailable(f"{_KEYS_PATH} answered HTTP {response.status_code}")
            key_set = jwt.PyJWKSet.from_dict(json_object(response) or {})
        except (Unavailable, jwt.PyJWTError) as error:
            self._failure = (time.monotonic(), f"Remit's keys cannot be fetched: {error}")
            return
        with self._lock:
            if started > self._latest[0]:
                self._latest = (started, {key.key_id or "": key for key in key_set.keys})
