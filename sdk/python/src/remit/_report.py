"""Tells Remit what became of an attempt."""

import json
from typing import Any, Literal

from remit import _json
from remit._channel import Channel, log
from remit._encode import encode
from remit._errors import Refused, RemitError, Unavailable
from remit._json import Message

Outcome = Literal["succeeded", "failed", "not_attempted", "unknown"]

_MAX_DETAIL_BYTES = 1 << 20


class Report:
    def __init__(self, channel: Channel, attempt: Message) -> None:
        self._channel = channel
        self._attempt = attempt
        self.outcome: Outcome | None = None
        """What the effect says of itself."""
        self.tainted = False
        self.details: Message = {}
        """The fields that may be left out, by the names that Remit's errors use."""
        self.recorded = False
        self.error: RemitError | None = None

    def keep_value(self, value: Any) -> None:
        try:
            self.details["result_json"] = _json.dumps(encode(value))
        except (TypeError, ValueError) as error:
            self.error = RemitError(f"the result was left out: {error}")

    async def send(self, outcome: Outcome) -> None:
        """Report even if the caller is cancelled. A failure is only noted, so that nobody repeats an effect because of it."""
        if outcome not in ("succeeded", "failed"):
            self.details.pop("used", None)
        self._drop_unsendable()
        await self._channel.http.finish(lambda: self._send(outcome))
        if self.error is not None:
            what = "recorded only in part" if self.recorded else "not recorded"
            log.warning("The outcome %s of %s was %s: %s", outcome, self._attempt["decisionId"], what, self.error)

    def _drop_unsendable(self) -> None:
        """Drop the details that would fail the request before Remit could name them."""
        for name, detail in list(self.details.items()):
            text = detail if isinstance(detail, str) else json.dumps(detail, ensure_ascii=False)
            if _json.valid_text(text) != text or len(text.encode()) > _MAX_DETAIL_BYTES:
                del self.details[name]
                self.error = RemitError(f"{name} is larger than 1 MiB, or not UTF-8")

    async def _send(self, outcome: Outcome) -> None:
        """Leave out any detail that Remit refuses, so that the outcome and the taint are recorded regardless."""
        request = self._attempt | {"outcome": f"OUTCOME_{outcome.upper()}", "tainted": self.tainted}
        while not self.recorded:
            try:
                await self._channel.send("DecisionService/Report", request | self.details)
                self.recorded = True
            except (Refused, Unavailable) as error:
                self.error = error
                if not isinstance(error, Refused) or error.field not in self.details:
                    return
                del self.details[error.field]


def outcome_of(error: BaseException | None) -> Outcome:
    if error is None:
        return "succeeded"
    # What is no Exception is a cancellation, an interrupt or an exit.
    if not isinstance(error, Exception) or _timed_out(error):
        return "unknown"
    return "failed"


def _timed_out(error: BaseException | None) -> bool:
    """Libraries' timeouts have no common base, so this goes by the names of the classes, down the chain of causes."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        names = " ".join(kind.__name__ for kind in type(error).__mro__)
        if any(word in names for word in ("Timeout", "DeadlineExceeded", "CancelledError")):
            return True
        error = error.__cause__ or error.__context__
    return False
