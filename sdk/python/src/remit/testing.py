"""Starts the real server for a test, so that an enforcement point is tested against its real policies."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

from remit import _json
from remit._client import Client
from remit._http import block

__all__ = ["Server"]

_PATIENCE = 60


class Server:
    """A running Remit, on loopback and with a store of its own. Use it in `with`, or call `stop`.

    Args:
        policies: The bundle's folder.
        seed: A seed or scenario file, as for `remit serve --seed`.
        binary: The `remit` program. The default is REMIT_BIN, and then the one on the PATH.
    """

    url: str
    data: Path
    """The data folder. With it as REMIT_DATA, the `remit` command reaches this server."""
    token: str
    """A key with the enforcer role, for every tenant."""
    client: Client
    """A client with that key. It repeats a request for only a moment."""

    def __init__(
        self, policies: str | os.PathLike[str], seed: str | os.PathLike[str] | None = None, *, binary: str | os.PathLike[str] | None = None
    ) -> None:
        program = shutil.which(os.fspath(binary or os.environ.get("REMIT_BIN") or "remit"))
        if program is None:
            raise FileNotFoundError("the remit program was not found; put it on the PATH, or name it in REMIT_BIN")
        with ExitStack() as cleanup:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="remit-")))
            self.data = folder / "data"
            command = [program, "serve", f"--policies={os.fspath(policies)}", f"--data={self.data}", "--format=json"]
            command += ["--grpc=127.0.0.1:0", "--http=127.0.0.1:0"]
            if seed is not None:
                command.append(f"--seed={os.fspath(seed)}")
            self.url = _serve(command, folder / "log", cleanup)
            self._admin = Client(self.url, (self.data / "admin.token").read_text(), timeout=_PATIENCE, retry_for=0)
            cleanup.callback(self._admin.close)
            self.token = self._new_key({"name": "enforcer", "roles": ["ROLE_ENFORCER"]})
            self.client = Client(self.url, self.token, timeout=_PATIENCE, retry_for=0.1)
            cleanup.callback(self.client.close)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """End the server and delete its store. Call it early to test an outage."""
        self._cleanup.close()

    def admin(self, rpc: str, request: dict[str, Any]) -> dict[str, Any]:
        """Make any request of the API as an admin, such as "GrantService/IssueGrant"."""
        return block(self._admin._blocking.send(rpc, request))

    def grant(self, label: str) -> str:
        """Return the ID of a seeded grant. Its label is its name in the file, unless it has another."""
        for tenant in self._list("AdminService/ListTenants", {}, "tenants"):
            for grant in self._list("GrantService/ListGrants", {"tenant": tenant, "label": label, "includeEnded": True}, "grants"):
                return str(grant["id"])
        raise LookupError(f"no grant is labelled {label!r}")

    def revoke(self, grant: str) -> None:
        self.admin("GrantService/RevokeGrant", {"grantId": grant})

    def approve(self, approval_id: str, user: str) -> None:
        """Answer with a key that stands for the user. The policies say whether they may, and T2 needs `step_up: false`."""
        shown = self.admin("ApprovalService/GetApproval", {"approvalId": approval_id})["approval"]
        self._send_as(user, "ApprovalService/Approve", {"approvalId": approval_id, "digest": shown["digest"]})

    def reject(self, approval_id: str, user: str, *, tell: str = "") -> None:
        self._send_as(user, "ApprovalService/Reject", {"approvalId": approval_id, "tell": tell})

    def balance(self, grant: str, unit: str) -> dict[str, Decimal]:
        """Return the `limit` of one budget, and what is `held`, `spent` and `remaining`."""
        for balance in self.admin("GrantService/GetGrant", {"grantId": grant})["grant"].get("balances", []):
            if balance["unit"] == unit:
                return {name: Decimal(balance[name]) for name in ("limit", "held", "spent", "remaining")}
        raise LookupError(f"the grant has no budget in {unit!r}")

    def calls(self, grant: str) -> list[dict[str, Any]]:
        """Return the API's CallStatus of each call that was reserved or committed under a grant or below it, oldest first."""
        return self._list("AdminService/ListCalls", {"grantId": grant, "oldestFirst": True}, "calls")

    def _list(self, rpc: str, request: _json.Message, key: str) -> list[Any]:
        page = self.admin(rpc, request)
        items: list[Any] = page.get(key, [])
        while page.get("nextPageToken"):
            page = self.admin(rpc, request | {"pageToken": page["nextPageToken"]})
            items += page.get(key, [])
        return items

    def _new_key(self, credential: _json.Message) -> str:
        return str(self.admin("AdminService/CreateKey", {"credential": credential | {"tenants": ["*"]}})["token"])

    def _send_as(self, user: str, rpc: str, request: _json.Message) -> None:
        person = Client(self.url, self._new_key({"name": "approver", "user": {"type": "User", "id": user}}), timeout=_PATIENCE)
        try:
            block(person._blocking.send(rpc, request))
        finally:
            person.close()


def _serve(command: list[str], log: Path, cleanup: ExitStack) -> str:
    """Return the URL once the server listens."""
    # The variables of whoever runs the tests could name a real store, provider or collector.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("REMIT_", "OTEL_"))}
    with log.open("wb") as errors:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, env=environment)
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    printed = b""
    for line in process.stdout or ():
        printed += line
        if line.rstrip().endswith(b"}"):
            break
    try:
        return str(json.loads(printed)["http"])
    except (ValueError, KeyError):
        raise RuntimeError(f"remit serve did not start:\n{(printed + log.read_bytes()).decode(errors='replace')}") from None
