"""Knows the tools that a client guards, and compares them with their contracts."""

from collections.abc import Callable

from remit import _json
from remit._channel import Channel, log
from remit._errors import ContractMismatch, Refused, Unavailable
from remit._json import Message

_MAX_FUNCTIONS = 1000


class Catalog:
    def __init__(self) -> None:
        # A tool is described late, because its annotations may name types that are defined after it.
        self._describers: dict[str, Callable[[], Message]] = {}
        self._compared: set[str] = set()

    def add(self, name: str, describer: Callable[[], Message]) -> None:
        self._describers[name] = describer

    def tools(self) -> list[Message]:
        return [describer() for describer in list(self._describers.values())]

    async def check(self, channel: Channel, tools: list[Message]) -> list[str]:
        mismatches = []
        for start in range(0, len(tools), _MAX_FUNCTIONS):
            reply = await channel.send("DecisionService/CheckTools", _request(tools[start : start + _MAX_FUNCTIONS]))
            mismatches += reply.get("mismatches", [])
        self._compared.update(tool["name"] for tool in tools)
        messages = [mismatch["message"] for mismatch in mismatches]
        if any(mismatch.get("fatal") for mismatch in mismatches):
            raise ContractMismatch("\n".join(messages))
        _warn(mismatches)
        return messages

    async def warn_of_new(self, channel: Channel) -> None:
        """Log the mismatches of tools that were never compared. This is advice, so it neither repeats a request nor raises."""
        names = [name for name in list(self._describers) if name not in self._compared][:_MAX_FUNCTIONS]
        if not names:
            return
        self._compared.update(names)
        try:
            request = _request([self._describers[name]() for name in names])
            reply = await channel.send_once("DecisionService/CheckTools", request, channel.timeout)
        except Unavailable:
            self._compared.difference_update(names)
        except (Refused, TypeError, ValueError, RuntimeError) as error:
            log.warning("The tools could not be compared with their contracts: %s", error)
        else:
            _warn(reply.get("mismatches", []))


def _request(tools: list[Message]) -> Message:
    return {"functions": [{"name": tool["name"], "inputSchemaJson": _json.dumps(tool["parameters"])} for tool in tools]}


def _warn(mismatches: list[Message]) -> None:
    for mismatch in mismatches:
        log.warning("Contract mismatch: %s", mismatch["message"])
