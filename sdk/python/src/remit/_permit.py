"""The life of a call, from the start of its effect."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextvars import ContextVar
from types import TracebackType
from typing import Any, get_args

from remit import _json
from remit._channel import Channel
from remit._errors import RemitError, Withheld
from remit._http import block
from remit._json import Amount, Message
from remit._report import Outcome, Report, outcome_of

_current: ContextVar["Permit | None"] = ContextVar("remit.permit", default=None)


class Permit:
    """Allows an effect to act once, now. Only this package makes one."""

    def __init__(self, committed: Message, report: Report) -> None:
        self._report = report
        self.decision: dict[str, Any] = committed["decision"]
        """The API's Decision, with its ID, the run, the resources and the cost."""
        self.arguments_json: str = (
            committed.get("receiptArgumentsJson") or committed.get("toolArgumentsJson") or self.decision["argumentsJson"]
        )
        """The canonical arguments with each derived value at its `into`, as a receipt covers them."""
        self.arguments: dict[str, Any] = _json.loads(self.arguments_json)
        """The same, parsed. A number is an int, or a Decimal if it has a fraction. Act on these and never on the call's."""
        self.derived: dict[str, Any] = _json.loads(self.decision.get("derivedJson") or "{}")
        """The contract's derived values."""
        self.receipt: str = committed.get("receipt", "")
        """A JWT for this one call, if the call named an audience. It is a credential."""

    def __repr__(self) -> str:
        return f"<Permit {self.decision.get('id')}>"

    def report(
        self,
        *,
        used: Mapping[str, Amount] | None = None,
        effect_ref: str | None = None,
        error_code: str | None = None,
        changed: Iterable[tuple[str, str]] | None = None,
        value: Any = None,
        tainted: bool = False,
        outcome: Outcome | None = None,
    ) -> None:
        """Add to the report that is sent when the effect ends. It counts also if the effect then raises.

        Args:
            used: What was really used, by unit. A unit that is left out is charged its whole cost.
            effect_ref: Such as a transaction's ID.
            error_code: A short code for a failure.
            changed: The type and the ID of each entity that the effect changed, for the log.
            value: A result for Remit to keep, which a duplicate is given.
            tainted: The result is untrusted content, which taints the run.
            outcome: In place of the one that follows from how the effect ends. "not_attempted" gives the cost back.
        """
        report = self._report
        report.tainted = report.tainted or bool(tainted)
        if outcome is not None and outcome not in get_args(Outcome):
            raise ValueError(f"the outcome must be one of {', '.join(get_args(Outcome))}")
        report.outcome = outcome or report.outcome
        if used is not None:
            report.details["used"] = report.details.get("used", {}) | _json.amounts(used)
        if effect_ref is not None:
            report.details["effect_ref"] = _json.valid_text(str(effect_ref))
        if error_code is not None:
            report.details["error_code"] = _json.valid_text(str(error_code))
        if changed is not None:
            report.details["changed_resources"] = _json.entities((str(kind), str(name)) for kind, name in changed)
        if value is not None:
            report.keep_value(value)

    @property
    def report_error(self) -> RemitError | None:
        """Once the effect has ended: why Remit did not record all of the report, or None. It is also logged."""
        return self._report.error


def current_permit() -> Permit:
    """Return the permit of the guarded function that is running. Outside one, raise LookupError."""
    permit = _current.get()
    if permit is None:
        raise LookupError("current_permit() works only while a guarded function runs")
    return permit


class Effect:
    """A committed call. `async with` makes its permit the current one, and reports at the end."""

    def __init__(self, permit: Permit, report: Report) -> None:
        self.permit = permit
        self.report = report
        self._outer: Permit | None = None

    def ended(self, outcome: Outcome) -> None:
        """Fix the outcome, unless the effect gave its own, so that a later failure of a check cannot change it."""
        self.report.outcome = self.report.outcome or outcome

    async def __aenter__(self) -> Permit:
        self._outer = _current.get()
        _current.set(self.permit)
        return self.permit

    async def __aexit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        # A token would not do: a generator can be left in another context than the one that entered it.
        _current.set(self._outer)
        await self.report.send(self.report.outcome or outcome_of(error))
        is_cancelled = error is not None and not isinstance(error, Exception)
        if self.report.tainted and not self.report.recorded and not is_cancelled:
            # The agent must not see untrusted content while its run counts as clean.
            raise Withheld("The tool ran, but its result is withheld: it is untrusted, and that could not be recorded.")


class Block:
    """A call for `with` or `async with`. The body is the effect, and runs only on an allow."""

    def __init__(self, blocking: Channel, suspending: Channel, start: Callable[[Channel], Coroutine[Any, Any, Effect]]) -> None:
        self._blocking = blocking
        self._suspending = suspending
        self._start = start
        self._entered = False

    async def _enter(self, channel: Channel) -> Permit:
        if self._entered:
            raise RuntimeError("a call can be entered only once; make a new one")
        self._entered = True
        self._effect = await self._start(channel)
        return await self._effect.__aenter__()

    def __enter__(self) -> Permit:
        return block(self._enter(self._blocking))

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        block(self._effect.__aexit__(kind, error, traceback))

    async def __aenter__(self) -> Permit:
        return await self._enter(self._suspending)

    async def __aexit__(self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        await self._effect.__aexit__(kind, error, traceback)
