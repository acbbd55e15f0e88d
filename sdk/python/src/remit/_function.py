"""Guards a plain function."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from inspect import Parameter
from typing import TYPE_CHECKING, Any, cast

from remit import _schema
from remit._call import Options
from remit._channel import Channel
from remit._hints import hints_of
from remit._http import block
from remit._json import Message
from remit._rebuild import rebuild
from remit._run import current_run

if TYPE_CHECKING:
    from remit._client import Client


class GuardedFunction:
    def __init__(
        self, client: Client, function: Callable[..., Any], name: str, ignore: Collection[str], options: Mapping[str, Any]
    ) -> None:
        if any(inspect.isgeneratorfunction(each) or inspect.isasyncgenfunction(each) for each in (function, inspect.unwrap(function))):
            raise TypeError(f"{name} is a generator, which would act after its call has ended; use `with run.call(...)` inside it")
        self._client = client
        self._function = function
        self._name = name
        self._options = options
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        unknown = set(ignore) - set(parameters)
        if unknown:
            raise TypeError(f"{name} has no parameter {min(unknown)!r} to ignore")
        receiver = [first for first in list(parameters)[:1] if first in ("self", "cls")]
        judged = [parameter for parameter in parameters.values() if parameter.name not in (*ignore, *receiver)]
        if any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in judged):
            raise TypeError(f"{name} takes *args, but a contract needs a name for each argument")
        self._named = {parameter.name: parameter for parameter in judged if parameter.kind is not Parameter.VAR_KEYWORD}
        self._others = next((parameter.name for parameter in judged if parameter.kind is Parameter.VAR_KEYWORD), None)

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        return hints_of(self._function)

    def describe(self) -> Message:
        fields = [
            _schema.Field(name, self._hints.get(name, Any), parameter.default is Parameter.empty, parameter.default)
            for name, parameter in self._named.items()
        ]
        schema = _schema.schema_of(fields, takes_others=self._others is not None)
        return _schema.describe(self._name, inspect.getdoc(self._function) or "", schema)

    def wrapper(self) -> Callable[..., Any]:
        async def call_blocking(*args: Any, **kwargs: Any) -> Any:
            return self._function(*args, **kwargs)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            return block(self._call(self._client._blocking, call_blocking, self._signature.bind_partial(*args, **kwargs)))

        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            return await self._call(self._client._suspending, self._function, self._signature.bind_partial(*args, **kwargs))

        return functools.wraps(self._function)(guarded_async if inspect.iscoroutinefunction(self._function) else guarded)

    async def _call(self, channel: Channel, function: Callable[..., Awaitable[Any]], bound: inspect.BoundArguments) -> Any:
        run = current_run(self._client, f"the tool {self._name!r}")
        sent = self._arguments_of(bound)
        options = cast(Options, {key: option(sent) if callable(option) else option for key, option in self._options.items()})
        checker = await run._checker(channel, self._name)
        effect = await run._begin(channel, self._name, sent, options)
        async with effect as permit:
            try:
                self._replace_arguments(bound, permit.arguments, sent)
            except Exception:
                effect.ended("not_attempted")
                raise
            result = await function(*bound.args, **bound.kwargs)
            if inspect.iscoroutine(result):
                result.close()
                raise TypeError(f"{self._name} returns a coroutine, which would act after its call has ended; make it an `async def`")
            effect.ended("succeeded")
            if permit.decision.get("checkOutput") or self._client._secrets:
                result = await checker.check(result, untrusted=effect.report.tainted)
            if options.get("idempotency_key") and "result_json" not in effect.report.details:
                permit.report(value=result)
        return result

    def _arguments_of(self, bound: inspect.BoundArguments) -> Message:
        """Defaults are sent too, so that the policies see what the function would use. One of None is as good as absent."""
        sent = dict(bound.arguments.get(self._others, {})) if self._others else {}
        for name, parameter in self._named.items():
            value = bound.arguments.get(name, parameter.default)
            is_absent = value is Parameter.empty or (value is None and parameter.default is None)
            if not is_absent:
                sent[name] = value
        return sent

    def _replace_arguments(self, bound: inspect.BoundArguments, canonical: Message, sent: Message) -> None:
        others = {}
        for name, value in canonical.items():
            if name in self._named:
                bound.arguments[name] = rebuild(value, self._hints.get(name, Any), sent.get(name))
            elif self._others and name not in self._signature.parameters.keys() - {self._others}:
                others[name] = rebuild(value, self._hints.get(self._others, Any), sent.get(name))
        if self._others:
            bound.arguments[self._others] = others
        bound.apply_defaults()
        # This raises if neither the caller nor the contract gave an argument that the function needs.
        self._signature.bind(*bound.args, **bound.kwargs)
