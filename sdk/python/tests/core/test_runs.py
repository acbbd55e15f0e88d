"""Which run a call is made under."""

import asyncio
import contextvars
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from remit import Client, Denied, NoRun, Refused, current_permit


@pytest.fixture
def whose(remit):
    @remit.tool(name="echo")
    def whose():
        return current_permit().decision["runId"]

    return whose


@pytest.fixture
def two_runs(remit, request):
    return [remit.run(user="dana", agent="billing", tenant="acme", name=f"{request.node.name}-{index}") for index in range(2)]


def grants_charged(server, runs):
    return [server.balance(run.grant, "usd")["spent"] for run in runs]


def test_a_call_outside_a_run_raises(remit, grant):
    effects = []

    @remit.tool
    def echo(value):
        effects.append(value)

    @remit.tool(name="echo")
    async def echo_async(value):
        effects.append(value)

    with pytest.raises(NoRun, match="'echo' was used outside a run"):
        echo("before")
    with pytest.raises(NoRun):
        asyncio.run(echo_async("async"))
    with remit.run(grant=grant):
        echo("inside")
    with pytest.raises(NoRun):
        echo("after")
    assert effects == ["inside"]


def test_another_clients_run_does_not_count(server, grant, whose):
    with server.client.run(grant=grant), pytest.raises(NoRun):
        whose()


def test_a_thread_has_the_run_of_the_context_that_it_is_given(run, whose):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(contextvars.copy_context().run, whose).result() == whose()
        with pytest.raises(NoRun):
            pool.submit(contextvars.Context().run, whose).result()
    assert asyncio.run(asyncio.to_thread(whose)) == whose()


def test_threads_keep_their_runs_apart(server, remit, two_runs):
    both_inside = threading.Barrier(2, timeout=60)

    @remit.tool
    def refund(invoice_id, amount):
        return {"refund_id": "RF-1"}

    def work(run, amount):
        with run:
            both_inside.wait()
            refund("INV-1", amount)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, two_runs, [1, 2]))
    assert grants_charged(server, two_runs) == [1, 2]


def test_tasks_keep_their_runs_and_permits_apart(server, remit, two_runs):
    async def main():
        inside = []
        both_inside = asyncio.Event()

        @remit.tool
        async def refund(invoice_id, amount):
            inside.append(amount)
            if len(inside) == 2:
                both_inside.set()
            await both_inside.wait()
            current_permit().report(used={"usd": amount - 1})
            return {"refund_id": "RF-1"}

        async def work(run, amount):
            async with run:
                await asyncio.create_task(refund("INV-1", amount))

        await asyncio.gather(*map(work, two_runs, [10, 20]))

    asyncio.run(main())
    assert grants_charged(server, two_runs) == [9, 19]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_use_the_client(run, whose, outcomes):
    whose()
    child = multiprocessing.get_context("fork").Process(target=whose)
    child.start()
    child.join()
    whose()
    assert outcomes() == ["succeeded"] * 3


def test_a_name_gives_the_same_run_again(remit):
    first, again, other = (remit.run(user="dana", agent="billing", tenant="acme", name=name).grant for name in ("chat", "chat", "other"))
    assert first == again != other


def test_a_user_with_no_profile_is_refused(remit):
    with pytest.raises(Refused) as caught, remit.run(user="eli", agent="billing", tenant="acme"):
        pytest.fail("the run was entered")
    assert caught.value.cause == "NO_PROFILE"


def test_a_grant_is_held_to_its_agent(remit, grant, whose):
    with remit.run(grant=grant, agent="billing"):
        whose()
    with remit.run(grant=grant, agent="helper"), pytest.raises(Denied):
        whose()


@pytest.mark.parametrize("terms", [{}, {"grant": ""}, {"user": "dana"}, {"grant": "g", "user": "dana", "agent": "billing"}])
def test_a_run_needs_a_grant_or_a_user_and_an_agent(remit, terms):
    with pytest.raises(ValueError, match="either a grant, or a user and an agent"):
        remit.run(**terms)


def test_a_sub_agent_has_less_and_spends_its_parents_budget(remit, run, spent, whose):
    @remit.tool
    def refund(invoice_id, amount):
        return {"refund_id": "RF-1"}

    with run.delegate("helper", tools=["refund"], budgets={"usd": 10}) as helper:
        assert [tool["name"] for tool in helper.tools()] == ["refund"]
        refund("INV-1", 8)
        with pytest.raises(Denied, match="budget_exceeded"):
            refund("INV-1", 8)
        with pytest.raises(Denied, match="tool_not_granted"):
            whose()
    refund("INV-1", 8)
    assert spent() == 16


def test_a_sub_agent_can_be_held_to_resources(run):
    helper = run.delegate("helper", resources=[("Customer", "contoso")], ttl=60)
    with helper.call("get_invoice", {"invoice_id": "INV-3"}):
        pass
    with pytest.raises(Denied), helper.call("get_invoice", {"invoice_id": "INV-1"}):
        pytest.fail("the effect ran")


def test_a_sub_agent_inherits_what_is_not_narrowed(run):
    assert run.delegate("helper").tools() == run.tools()


def test_a_sub_agent_cannot_have_more(run):
    with pytest.raises(Refused):
        run.delegate("helper", tools=["wipe"]).tools()


def test_a_named_delegation_is_made_once(remit, run):
    again = remit.run(grant=run.grant)
    assert run.delegate("helper", name="step").grant == again.delegate("helper", name="step").grant != run.delegate("helper").grant


def test_the_client_reads_its_environment(server, grant, monkeypatch):
    monkeypatch.setenv("REMIT_URL", server.url + "/")
    monkeypatch.setenv("REMIT_TOKEN", f"\ufeff{server.token}\r\n")
    client = Client()
    assert client.run(grant=grant).tools()
    client.close()


@pytest.mark.parametrize(
    ("url", "token", "problem"),
    [
        ("", "key", "set REMIT_URL"),
        ("127.0.0.1:7412", "key", "the URL must be"),
        ("https://dana:hunter2@remit.example", "key", "no user"),
        ("http://remit.example", "key", "http is only for loopback"),
        ("https://remit.example", "", "set REMIT_TOKEN"),
        ("https://remit.example", "hunter2\nX: y", "give a token"),
    ],
)
def test_bad_settings_are_named_and_not_quoted(url, token, problem):
    with pytest.raises(ValueError, match=problem) as caught:
        Client(url, token)
    assert "hunter2" not in str(caught.value)
