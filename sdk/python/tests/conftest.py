"""One real server for all tests, with a fresh grant and client for each."""

import shutil
from pathlib import Path

import pytest

from remit import Client, Unavailable
from remit._channel import Channel
from remit.testing import Server

TESTS = Path(__file__).parent


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    shutil.copytree(TESTS / "../../../policies/billing", folder, dirs_exist_ok=True)
    shutil.copytree(TESTS / "policies", folder, dirs_exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def server(bundle):
    with Server(bundle, bundle / "seed.yaml") as started:
        yield started


@pytest.fixture
def grant(server):
    spec = {
        "tenant": "acme",
        "delegator": {"type": "User", "id": "dana"},
        "subject": {"type": "Agent", "id": "billing"},
        "tools": ["get_invoice", "refund", "echo", "mail", "customer", "page", "sign", "llm"],
        "resources": [{"type": "Tenant", "id": "acme"}],
        "budgets": {"usd": "1000", "tokens": "10000"},
        "ttl": "3600s",
        "maxHops": 1,
    }
    return server.admin("GrantService/IssueGrant", {"spec": spec})["grant"]["id"]


@pytest.fixture
def remit(server):
    client = Client(server.url, server.token, timeout=60, retry_for=0)
    yield client
    client.close()


@pytest.fixture
def run(remit, grant):
    with remit.run(grant=grant) as entered:
        yield entered


@pytest.fixture
def spent(server, grant):
    return lambda unit="usd": server.balance(grant, unit)["spent"]


@pytest.fixture
def outcomes(server, grant):
    return lambda: [call.get("outcome", "").removeprefix("OUTCOME_").lower() for call in server.calls(grant)]


class Wire:
    def __init__(self):
        self.sent = []
        self.lost = set()

    def rpcs(self):
        return [rpc for rpc, _ in self.sent]


@pytest.fixture
def wire(monkeypatch):
    """Records each request, and answers none whose RPC is in `lost`."""
    wire = Wire()
    send_once = Channel.send_once

    async def send_or_lose(channel, rpc, request, timeout):
        name = rpc.partition("/")[2]
        wire.sent.append((name, request))
        if name in wire.lost:
            raise Unavailable("lost at db.internal")
        return await send_once(channel, rpc, request, timeout)

    monkeypatch.setattr(Channel, "send_once", send_or_lose)
    return wire
