"""The life of a guarded function's call. sdk/cases.yaml has the faults of the network."""

import asyncio
import contextlib
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import anyio
import httpx
import pytest

from remit import ApprovalRequired, Denied, Duplicate, Refused, Reservation, Unavailable, current_permit

SMALL = {"invoice_id": "INV-1", "amount": 20}
LARGE = {"invoice_id": "INV-1", "amount": 150}


@pytest.fixture
def effects():
    return []


@pytest.fixture
def guarded_refund(remit, effects):
    def make(**options):
        @remit.tool(**options)
        def refund(invoice_id: str, amount: Decimal):
            effects.append(amount)
            return {"refund_id": f"RF-{len(effects)}"}

        return refund

    return make


def test_only_an_allowed_call_acts(run, guarded_refund, effects, spent):
    refund = guarded_refund()
    assert refund("INV-1", Decimal("19.99")) == {"refund_id": "RF-1"}
    with pytest.raises(Denied) as caught:
        refund("INV-4", Decimal(5))
    assert caught.value.reason == "no_permit"
    assert effects == [Decimal("19.99")]
    assert spent() == Decimal("19.99")


def test_in_an_outage_nothing_acts_or_stays_charged(run, guarded_refund, effects, wire, spent):
    wire.lost.add("Commit")
    with pytest.raises(Unavailable):
        guarded_refund()(**SMALL)
    assert (effects, spent()) == ([], 0)


def test_actual_use_is_charged(server, run, spent):
    with run.call("refund", SMALL) as permit:
        permit.report(used={"usd": 12.3}, effect_ref="TX-1")
    assert spent() == Decimal("12.3")
    assert server.calls(run.grant)[0]["effectRef"] == "TX-1"


def test_a_model_call_is_metered(run, spent):
    with run.call("llm", extra_cost={"tokens": 4000}) as permit:
        assert spent("tokens") == 4000
        permit.report(used={"tokens": 70})
    assert spent("tokens") == 70
    with pytest.raises(Denied, match="budget_exceeded"), run.call("llm", extra_cost={"tokens": 9931}):
        pytest.fail("the effect ran")


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (KeyError("x"), "failed"),
        (TimeoutError(), "unknown"),
        (httpx.ReadTimeout("slow"), "unknown"),
        (KeyboardInterrupt(), "unknown"),
    ],
)
def test_an_exception_comes_out_unchanged_and_is_reported(run, outcomes, error, outcome):
    with pytest.raises(type(error)) as caught, run.call("refund", SMALL):
        raise error
    assert caught.value is error
    assert outcomes() == [outcome]


def test_a_cancelled_task_still_reports(remit, run, outcomes):
    async def main():
        started = asyncio.Event()

        @remit.tool
        async def echo():
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(echo())
        await started.wait()
        while not task.done():
            task.cancel()
            await asyncio.sleep(0)
        assert task.cancelled()

    asyncio.run(main())
    assert outcomes() == ["unknown"]


def test_a_cancelled_scope_still_reports(run, outcomes):
    async def main():
        with anyio.CancelScope() as scope:
            async with run.call("echo"):
                scope.cancel()
                await anyio.sleep_forever()
        assert scope.cancelled_caught

    anyio.run(main)
    assert outcomes() == ["unknown"]


def test_a_key_gives_one_effect_and_keeps_the_result(run, guarded_refund, effects):
    refund = guarded_refund(idempotency_key=lambda arguments: f"{run.grant}/{arguments['invoice_id']}")
    refund("INV-1", 5)
    with pytest.raises(Duplicate) as caught:
        refund("INV-1", 5)
    refund("INV-2", 6)
    assert (caught.value.outcome, caught.value.value) == ("succeeded", {"refund_id": "RF-1"})
    assert effects == [5, 6]


def test_an_approved_call_acts_once(server, remit, run, guarded_refund, effects):
    refund = guarded_refund()
    with pytest.raises(ApprovalRequired) as caught:
        refund(**LARGE)
    needed = caught.value
    assert needed.approval_id in needed.url
    assert remit.wait_for_approval(needed.approval_id, timeout=0) == "pending"
    server.approve(needed.approval_id, "olga")
    assert remit.wait_for_approval(needed.approval_id) == "approved"
    refund(**LARGE)
    with pytest.raises(ApprovalRequired):
        refund(**LARGE)
    assert effects == [150]


@pytest.mark.parametrize("agreed", [True, False])
def test_a_call_waits_for_people(server, run, guarded_refund, effects, wire, agreed):
    refund = guarded_refund(approval_wait=120)

    async def main():
        call = asyncio.create_task(asyncio.to_thread(refund, **LARGE))
        while "GetApproval" not in wire.rpcs() and not call.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        answer = server.approve if agreed else server.reject
        answer(dict(wire.sent)["GetApproval"]["approvalId"], "olga")
        await call

    if agreed:
        asyncio.run(main())
    else:
        with pytest.raises(Denied, match="approval_rejected"):
            asyncio.run(main())
    assert effects == ([150] if agreed else [])


def test_the_user_answers_in_the_programs_own_prompt_only_where_the_bundle_says(remit, run, outcomes):
    with pytest.raises(ApprovalRequired) as caught, run.call("refund", LARGE):
        pass
    assert remit.question(caught.value.approval_id) is None
    with pytest.raises(ApprovalRequired) as caught, run.call("sign"):
        pass
    remit.answer(remit.question(caught.value.approval_id), agreed=True)
    with run.call("sign"):
        pass
    assert outcomes() == ["succeeded"]


def test_of_the_workers_that_get_a_job_one_acts(server, remit, run, effects, spent):
    job = run.reserve("refund", {"invoice_id": "INV-1", "amount": Decimal("19.99")}, ttl=600).to_json()
    assert server.token not in job
    assert server.balance(run.grant, "usd")["held"] == Decimal("19.99")

    def work():
        with remit.call_reserved(Reservation.from_json(job)) as permit:
            effects.append(permit.arguments["amount"])

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work) for _ in range(4)]
    assert sum(isinstance(worker.exception(), Denied) for worker in workers) == 3
    assert effects == [Decimal("19.99")]
    assert spent() == Decimal("19.99")


def test_a_hold_is_extended_and_released(server, remit, run):
    held = run.reserve("refund", SMALL, ttl=600)
    assert remit.extend(held, 1200).expires_at > held.expires_at
    remit.release(held)
    assert server.balance(run.grant, "usd")["remaining"] == 1000


def test_a_revocation_stops_queued_work(server, remit, run):
    held = run.reserve("refund", SMALL)
    server.revoke(run.grant)
    with pytest.raises(Denied, match="grant_revoked"), remit.call_reserved(held):
        pytest.fail("the effect ran")


def test_a_job_that_is_no_reservation_is_named():
    with pytest.raises(ValueError, match="did not come from Reservation"):
        Reservation.from_json('{"call": 1}')


def test_a_block_is_entered_once(run, outcomes):
    call = run.call("echo")
    with call:
        pass
    with pytest.raises(RuntimeError, match="only once"), call:
        pytest.fail("the effect ran")
    assert outcomes() == ["succeeded"]


def test_a_misspelt_option_is_refused(run):
    with pytest.raises(TypeError, match="no option 'idempotent_key'"), run.call("echo", idempotent_key="k"):
        pytest.fail("the effect ran")


def test_a_function_that_would_act_after_its_call_is_refused(remit, run, effects):
    def generator():
        yield

    async def act():
        effects.append(1)

    with pytest.raises(TypeError, match="is a generator"):
        remit.tool(generator)
    with pytest.raises(TypeError, match="is a generator"):
        remit.tool(contextlib.contextmanager(generator))
    with pytest.raises(TypeError, match="returns a coroutine"):
        remit.tool(name="echo")(lambda: act())()
    assert effects == []


def test_there_is_no_permit_outside_an_effect(run):
    with run.call("echo") as permit:
        assert current_permit() is permit
    with pytest.raises(LookupError):
        current_permit()


@pytest.mark.parametrize(
    "error", [Denied("no_permit", "No."), ApprovalRequired("a", "u", "Wait."), Duplicate(None, 1, "Done."), Refused("c", "m")], ids=repr
)
def test_an_error_crosses_a_queue(error):
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)
