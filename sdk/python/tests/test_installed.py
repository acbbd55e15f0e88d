"""Builds the wheel, installs it outside the checkout, and runs the example and the manual there."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from decimal import Decimal
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent
MANUAL = PACKAGE / "../../docs/enforcement/python.md"


class Project:
    """A folder with a virtual environment, and the variables of a user's shell."""

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "venv/bin/python"
        self.environment = {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "HOME": str(folder)}

    def run(self, *command):
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def run_shell_block(self, start, then=""):
        (block,) = re.findall(rf"^```sh\n({start}.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
        return self.run("bash", "-eu", "-c", block + then)


@pytest.fixture(scope="module")
def project(tmp_path_factory, server):
    project = Project(tmp_path_factory.mktemp("project"))
    (project.folder / "bin").mkdir()
    (project.folder / "bin/remit").symlink_to(os.environ["REMIT_BIN"])
    subprocess.run([sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", project.folder], cwd=PACKAGE, check=True)
    (wheel,) = project.folder.glob("*.whl")
    uv = os.environ["UV"]
    subprocess.run([uv, "venv", "--python", sys.executable, project.folder / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "--python", project.python, "--constraint", PACKAGE / "requirements.txt", wheel], check=True)

    # The core must work before any framework is there.
    installed = Path(project.run(project.python, "-c", "import remit.testing; print(remit.__path__[0])").strip())
    assert installed.is_relative_to(project.folder.resolve())
    assert (installed / "py.typed").exists()
    # The frameworks are borrowed from this environment, where they are already compiled.
    (installed.parent / "frameworks.pth").write_text(sysconfig.get_path("purelib"))

    project.environment["REMIT_DATA"] = str(server.data)
    grant, token = project.run_shell_block("export REMIT_URL", 'echo "$GRANT" "$REMIT_TOKEN"').split()
    project.environment |= {"REMIT_URL": server.url, "REMIT_TOKEN": token, "GRANT": grant}
    return project


def test_five_added_lines_guard_the_example(project, server):
    shutil.copytree(PACKAGE / "examples/langchain", project.folder, dirs_exist_ok=True)
    before, after = ([line.strip() for line in (project.folder / name).read_text().splitlines()] for name in ("unguarded.py", "guarded.py"))
    added = [line for line in after if line not in before]
    assert added == [line.strip() for line in re.findall(r"^(.*)  # added$", MANUAL.read_text(), re.MULTILINE)]
    assert len(added) <= 5
    assert [line for line in after if line and line not in added] == [line for line in before if line]

    assert "Refunding 50 on INV-4" in project.run(project.python, "unguarded.py")
    grant = project.environment["GRANT"]
    spent = server.balance(grant, "usd")["spent"]
    printed = project.run(project.python, "guarded.py")
    assert re.findall("Refunding.*", printed) == ["Refunding 19.99 on INV-1"]
    assert "The model read: The call was denied (no_permit)" in printed
    assert server.balance(grant, "usd")["spent"] - spent == Decimal("19.99")


def test_the_manuals_examples_print_what_it_says(project, server, grant, spent):
    shutil.copytree(PACKAGE / "../../policies/billing", project.folder / "policies/billing")
    printed = []
    command = [project.python, PACKAGE / "tests/adapters/play_manual.py", MANUAL, grant]
    with subprocess.Popen(command, cwd=project.folder, env=project.environment, stdout=subprocess.PIPE, text=True) as player:
        try:
            for line in player.stdout:
                if line.startswith("approve "):
                    server.approve(line.split()[1], "olga")
                else:
                    printed.append(line.rstrip())
        except BaseException:
            # It would wait for its approval for ever.
            player.kill()
            raise
    assert player.returncode == 0
    effects = [f"effect: refund Decimal('{amount}') None" for amount in (20, 150, 150, 150)]
    assert printed == effects + re.findall(r"^ *print\(.*\)  # (.*)$", MANUAL.read_text(), re.MULTILINE)
    assert spent("tokens") == 14

    project.run_shell_block("remit init")
    assert "Read one invoice." in (project.folder / "drafted/tools/get_invoice.yaml").read_text()
