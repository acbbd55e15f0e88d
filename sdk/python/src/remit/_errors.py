"""The exceptions. Each is made from positional arguments, so that it can be pickled and cross a queue."""

from dataclasses import dataclass, field
from typing import Any


class RemitError(Exception):
    """The base of this package's exceptions."""


@dataclass(eq=False)
class Denied(RemitError):
    """No. The effect did not run."""

    reason: str
    """Such as "budget_exceeded". It is "unspecified" for a verdict that this version does not know."""
    message: str
    """Safe to show the agent."""
    decision: dict[str, Any] = field(default_factory=dict, repr=False)
    """The API's Decision, with its ID, the deciding policies and the shortfall."""

    def __str__(self) -> str:
        return f"denied ({self.reason}): {self.message}"


@dataclass(eq=False)
class ApprovalRequired(RemitError):
    """Not until people approve. The effect did not run. Make the same call again afterwards."""

    approval_id: str
    url: str
    """Where people answer. It is empty if the server has no console."""
    message: str
    """Safe to show the agent."""

    def __str__(self) -> str:
        return f"approval required ({self.url or self.approval_id}): {self.message}"


@dataclass(eq=False)
class Duplicate(RemitError):
    """The idempotency key has had its effect, which did not run again."""

    outcome: str | None
    """The first call's outcome, such as "succeeded". It is None until that call is reported."""
    value: Any = field(repr=False)
    """The result that the first call left with Remit, or None."""
    message: str
    """Safe to show the agent."""
    first: dict[str, Any] = field(default_factory=dict, repr=False)
    """The API's CallStatus of the first call."""

    def __str__(self) -> str:
        return f"duplicate: {self.message}"


class Unavailable(RemitError):
    """No answer could be had. The effect did not run. The text can name hosts, so keep it from the agent."""


@dataclass(eq=False)
class Refused(RemitError):
    """Remit refused the credential or the request. The effect did not run."""

    code: str
    """Such as "unauthenticated"."""
    message: str
    cause: str = ""
    """A stable word, such as "NO_PROFILE"."""
    field: str = ""
    """The field of the request that is at fault, if one is."""

    def __str__(self) -> str:
        return f"Remit refused the request ({self.code}): {self.message}"


class Withheld(RemitError):
    """The effect ran, but its result may not be shown. Do not repeat the effect. The text is safe to show the agent."""


class NoRun(RemitError):
    """A guarded tool was used outside any run. The effect did not run."""


class ContractMismatch(RemitError):
    """A function and its contract disagree so far that no call of it can work."""
