"""Runs the Python of a Markdown page. Each section has a client, a run and a scripted model of its own.

Usage: play_manual.py PAGE METERED_GRANT. It prints `approve ID` for each request that the page shows to people.
"""

import ast
import asyncio
import inspect
import os
import re
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import langchain_agent
import openai_agent
import pydantic_agent
from agents import function_tool
from conversation import Conversation

from remit import Client


def notify(url):
    print("approve", url.rpartition("/")[2], flush=True)


def setting_of(title, talk):
    refund = talk.tools()[0]
    setting = {"model": langchain_agent.ScriptedModel(conversation=talk), "tools": [refund]}
    if title == "The OpenAI Agents SDK":
        setting = {"model": openai_agent.model_of(talk, {}), "tools": [function_tool(refund)]}
    if title == "Pydantic AI":
        setting["model"] = pydantic_agent.model_of(talk, {})
    return setting | {"remit": talk.remit, "notify": notify, "payments": SimpleNamespace(refund=lambda payee, amount: "RF-1")}


async def play(section, folder, metered_grant):
    title = section.partition("\n")[0]
    amount = re.search(r"Refund (\d+) on INV-1", section)
    calls = [("refund", {"invoice_id": "INV-1", "amount": int(amount[1])})] if amount else []
    talk = Conversation(Client(timeout=60), Path(folder), calls, id_prefix=title)
    grant = metered_grant if title == "Metering a model" else os.environ["GRANT"]
    with talk.remit.run(grant=grant) as run:
        names = setting_of(title, talk) | {"run": run}
        for code in re.findall(r"^```python\n(.*?)^```", section, re.MULTILINE | re.DOTALL):
            started = eval(compile(code, title, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.iscoroutine(started):
                await started
    for effect in talk.effects():
        print("effect:", effect)


page, metered_grant = sys.argv[1:]
for section in Path(page).read_text().split("\n## "):
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(play(section, folder, metered_grant))
