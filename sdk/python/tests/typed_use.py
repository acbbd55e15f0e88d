"""mypy reads this, to hold that a program keeps its types. Each `ignore` marks a mistake that it must find."""

from decimal import Decimal

from remit import Client

remit = Client()


@remit.tool
def refund(invoice_id: str, amount: Decimal) -> dict[str, str]:
    return {"refund_id": invoice_id}


@remit.tool(name="get_invoice", approval_wait=5)
async def total(invoice_id: str) -> Decimal:
    return Decimal(1)


async def main() -> str:
    async with remit.run(grant="g") as run, run.call("llm", extra_cost={"tokens": 5}) as permit:
        permit.report(used={"tokens": 1}, outcome="failed")
        permit.report(outcome="fine")  # type: ignore[arg-type]
        run.call("llm", idempotent_key="k")  # type: ignore[call-arg]
        refund("INV-1", "5")  # type: ignore[arg-type]
        return refund("INV-1", await total("INV-1"))["refund_id"]
