import os
from decimal import Decimal

from langchain.agents import create_agent
from scripted import ScriptedModel

import remit.langchain


def refund(invoice_id: str, amount: Decimal, note: str | None = None) -> dict[str, str]:
    """Refund all or part of an invoice."""
    print(f"Refunding {amount} on {invoice_id}")
    return {"refund_id": f"RF-{invoice_id}"}


client = remit.Client()
agent = create_agent(
    ScriptedModel(),
    tools=[refund],
    middleware=[remit.langchain.middleware(client)],
)
with client.run(grant=os.environ["GRANT"]):
    state = agent.invoke({"messages": "Settle today's complaints."})
print(state["messages"][-1].text)
