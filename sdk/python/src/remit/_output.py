"""Has Remit check a result before the agent sees it. Only the program's own secrets are masked here."""

import base64
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus

from remit import _json
from remit._channel import Channel, log
from remit._encode import encode
from remit._errors import Refused, Unavailable, Withheld
from remit._json import Message
from remit._rebuild import rebuild

_UNCHECKED = "The tool ran, but its result is withheld, because it could not be checked."


class Checker:
    """Checks the results of one tool under one grant. Each method raises Withheld if nothing may be shown."""

    def __init__(self, channel: Channel, grant: str, tool: str, secrets: Iterable[str]) -> None:
        self._channel = channel
        self._subject = {"grantId": grant, "tool": tool}
        self._secrets = {spelling for secret in secrets for spelling in _spellings(secret.strip()) if spelling}

    async def show(self, result: Any, *, untrusted: bool = False, with_schema: bool = True) -> tuple[str, bool]:
        """Return all that a model is to read, and whether the check changed anything."""
        try:
            data = encode(result, for_model=True)
            hidden = self._hide(data)
            text = hidden if isinstance(hidden, str) else _json.dumps(hidden)
        except (TypeError, ValueError) as error:
            raise self._unchecked(error) from None
        text = _json.valid_text(text)
        request = {"text": [text], "masked": hidden != data, "untrusted": untrusted}
        if with_schema and (not isinstance(hidden, str) or _is_json_object(text)):
            request["structuredJson"] = text
        reply = await self._send(request)
        shown = _all_text(reply)
        return shown, shown != text or hidden != data

    async def show_failure(self, text: str) -> str:
        return _all_text(await self._send({"text": [_json.valid_text(self._hide(text))], "failed": True}))

    async def check(self, result: Any, *, untrusted: bool) -> Any:
        """Return the result in its own types, for a program. It is text if masks took it out of its schema."""
        if type(result) is str:
            shown, _ = await self.show(result, untrusted=untrusted)
            return shown
        try:
            data = encode(result)
            hidden = self._hide(data)
            structured = _json.valid_text(_json.dumps(hidden))
        except (TypeError, ValueError) as error:
            raise self._unchecked(error) from None
        reply = await self._send({"structuredJson": structured, "masked": hidden != data, "untrusted": untrusted})
        if "structuredJson" not in reply:
            return _all_text(reply)
        checked = _json.loads(reply["structuredJson"])
        return result if checked == data else rebuild(checked, Any, result)

    async def _send(self, request: Message) -> Message:
        try:
            reply = await self._channel.send("DecisionService/CheckOutput", self._subject | request)
        except (Refused, Unavailable) as error:
            raise self._unchecked(error) from None
        if reply.get("withheld"):
            raise Withheld(f"The tool ran, but its result is withheld: {reply['withheld']}")
        return reply

    def _unchecked(self, error: Exception) -> Withheld:
        log.warning("A result of %r could not be checked: %s", self._subject["tool"], error)
        return Withheld(_UNCHECKED)

    def _hide(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self._hide(key): self._hide(member) for key, member in data.items()}
        if isinstance(data, list):
            return [self._hide(item) for item in data]
        if isinstance(data, bool) or data is None:
            return data
        # A secret such as a PIN can stand in a result as a number.
        text = data if isinstance(data, str) else _json.dumps(data)
        hidden = _hide_in(text, self._secrets)
        return data if hidden == text else hidden


def _spellings(secret: str) -> list[str]:
    """The secret as it is, and as it reads inside JSON, a URL or base64."""
    in_base64 = base64.b64encode(secret.encode()).decode().rstrip("=")
    return [secret, _json.dumps(secret)[1:-1], quote_plus(secret), quote(secret, safe=""), quote(secret, safe="$&+=:@"), in_base64]


def _hide_in(text: str, secrets: Iterable[str]) -> str:
    """All matches are found before any is replaced, so one cannot break up another."""
    spans = sorted(match.span() for secret in secrets if secret in text for match in re.finditer(re.escape(secret), text))
    parts = []
    done = 0
    for start, end in spans:
        if start >= done:
            parts += [text[done:start], "[masked secret]"]
        done = max(done, end)
    return "".join(parts) + text[done:]


def _is_json_object(text: str) -> bool:
    try:
        return text.lstrip().startswith("{") and isinstance(_json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _all_text(reply: Message) -> str:
    return "\n\n".join(part for part in reply.get("text", []) + reply.get("notes", []) if part)
