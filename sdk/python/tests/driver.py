"""Turns the commands of the shared cases into calls of the SDK. sdk/README.md has the protocol."""

import asyncio
import contextlib
import json
import signal
import sys
import time
from pathlib import Path

from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

sys.path.insert(0, str(Path(__file__).parent.parent / "src"))

import remit
from remit._http import block
from remit._json import dumps, loads

IS_ASYNC = sys.argv[1] == "async"


async def ask(owner, method, *args, **kwargs):
    """Use a method, or its async twin."""
    if IS_ASYNC:
        return await getattr(owner, "a" + method)(*args, **kwargs)
    return getattr(owner, method)(*args, **kwargs)


async def enter(stack, manager):
    return await stack.enter_async_context(manager) if IS_ASYNC else stack.enter_context(manager)


def write(line):
    print(json.dumps(line), flush=True)


class Command:
    def __init__(self, line):
        self.line = line
        self.call = line.get("call", {})
        self.effect = line.get("effect", {})
        settings = line["client"]
        self.client = remit.Client(
            settings["url"], settings["token"], timeout=settings["timeout_ms"] / 1000, retry_for=settings["retry_for_ms"] / 1000
        )
        self.ttl = line.get("ttl_ms", 0) / 1000

    def run(self):
        return self.client.run(grant=self.call["grant"], agent=self.call["agent"])

    def options(self):
        options = {key: self.call[key] for key in ("idempotency_key", "extra_cost", "tainted", "purpose", "audience") if key in self.call}
        return options | {"approval_wait": self.call.get("approval_wait_ms", 0) / 1000}

    def arguments(self):
        return loads(self.call.get("arguments", "{}"))

    def reservation(self):
        return remit.Reservation.from_json(self.line["reservation"])

    async def do(self):
        return await self.act(self.run().call(self.call["tool"], self.arguments(), **self.options()))

    async def do_reserved(self):
        return await self.act(self.client.call_reserved(self.reservation()))

    async def act(self, call):
        value = loads(self.effect.get("value", "null"))
        kinds = {"raise": RuntimeError, "time_out": TimeoutError}
        failure = kinds[self.effect["then"]](self.effect.get("message", "")) if self.effect.get("then") in kinds else None
        answer = {"result": "ok"}
        try:
            async with contextlib.AsyncExitStack() as stack:
                permit = await enter(stack, call)
                details = {
                    key: self.effect[key] for key in ("used", "effect_ref", "error_code", "tainted", "outcome") if key in self.effect
                }
                permit.report(**details, value=None if self.call.get("show") else value)
                write({"effect": {"arguments": dumps(permit.arguments), "derived": dumps(permit.derived), "receipt": permit.receipt}})
                if self.effect.get("then") == "hang":
                    await hang()
                if failure:
                    raise failure
        except Exception as error:
            if error is not failure:
                raise
            answer = {"result": "raised"}
        if self.call.get("show"):
            checks = {"secrets": self.call.get("secrets", []), "untrusted": self.effect.get("tainted", False)}
            answer["shown"] = await ask(self.run(), "check_output", self.call["tool"], failure or value, **checks)
        return answer | {"report_failed": permit.report_error is not None}

    async def reserve(self):
        held = await ask(self.run(), "reserve", self.call["tool"], self.arguments(), ttl=self.ttl, **self.options())
        return {"reservation": held.to_json()}

    async def extend(self):
        return {"reservation": (await ask(self.client, "extend", self.reservation(), self.ttl)).to_json()}

    async def release(self):
        await ask(self.client, "release", self.reservation())
        return {}

    async def wait(self):
        return {"state": await ask(self.client, "wait_for_approval", self.line["approval_id"])}

    async def tools(self):
        return {"tools": [tool["name"] for tool in await ask(self.run(), "tools")]}

    async def delegate(self):
        child = self.line["child"]
        resources = [(resource["type"], resource["id"]) for resource in child["resources"]]
        terms = {"tools": child["tools"], "resources": resources, "budgets": child.get("budgets"), "ttl": child["ttl_ms"] / 1000}
        return await opened(self.run().delegate(child["agent"], **terms))

    async def open_run(self):
        return await opened(self.client.run(**self.line["run"]))


async def opened(run):
    async with contextlib.AsyncExitStack() as stack:
        await enter(stack, run)
        return {"grant": run.grant}


async def hang():
    while True:
        if IS_ASYNC:
            await asyncio.sleep(1)
        else:
            time.sleep(0.05)  # noqa: ASYNC251


async def carry_out(line):
    command = Command(line)
    traced = context.attach(TraceContextTextMapPropagator().extract(command.call))
    try:
        return {"result": "ok"} | await getattr(command, line["op"])()
    except remit.Denied as denied:
        return {"result": "denied", "reason": denied.reason, "message": denied.message}
    except remit.ApprovalRequired as needed:
        return {"result": "approval_required", "approval_id": needed.approval_id, "message": needed.message}
    except remit.Duplicate as duplicate:
        return {"result": "duplicate", "first_outcome": duplicate.outcome, "first_value": dumps(duplicate.value)}
    except remit.Unavailable:
        return {"result": "unavailable"}
    except remit.Refused as refused:
        return {"result": "refused", "code": refused.code}
    except remit.Withheld:
        return {"result": "withheld"}
    except (KeyboardInterrupt, asyncio.CancelledError):
        return {"result": "cancelled"}
    except Exception as error:
        return {"result": "crashed", "message": repr(error)}
    finally:
        context.detach(traced)
        command.client.close()


async def carry_out_in_task(line):
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, asyncio.current_task().cancel)
    return await carry_out(line)


for text in sys.stdin:
    # A program that a shell starts in the background ignores SIGINT unless it says otherwise.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    write(asyncio.run(carry_out_in_task(json.loads(text))) if IS_ASYNC else block(carry_out(json.loads(text))))
