"""Meters a model's requests: an estimate is charged before each, and corrected after it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from remit._client import Client
from remit._permit import Block, Permit
from remit._run import current_run

Estimate = int | Callable[[Any], int]


@dataclass
class Meter:
    client: Client
    estimate: Estimate
    tool: str
    unit: str
    arguments: Mapping[str, Any] | None

    def call(self, request: Any) -> Block:
        """The prompt is never sent to Remit."""
        estimate = self.estimate(request) if callable(self.estimate) else self.estimate
        return current_run(self.client, "a metered model").call(self.tool, self.arguments, extra_cost={self.unit: estimate})

    def count(self, permit: Permit, tokens: int) -> None:
        """The frameworks give 0 for a model that does not say what it used. The estimate then stays charged."""
        if tokens:
            permit.report(used={self.unit: tokens})
