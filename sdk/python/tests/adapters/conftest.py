import pytest
from conversation import UPSTREAM_KEY, Conversation

from remit import Client


@pytest.fixture
def remit(server):
    client = Client(server.url, server.token, timeout=60, retry_for=0, secrets=[UPSTREAM_KEY])
    yield client
    client.close()


@pytest.fixture
def talk(remit, run, tmp_path):
    return Conversation(remit, tmp_path)
