// One real server for each test file, with a fresh grant for each test.
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";
import { Remit, type RemitOptions } from "../src/index.js";
import { startServer } from "../src/testing.js";

export const packageFolder = fileURLToPath(new URL("..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "remit-sdk-"));

const policies = join(scratch, "bundle");
cpSync(join(packageFolder, "../../policies/billing"), policies, { recursive: true });
cpSync(join(packageFolder, "test/policies"), policies, { recursive: true });

export const server = await startServer({ policies, seed: join(policies, "seed.yaml") });

after(async () => {
  await server.stop();
  rmSync(scratch, { recursive: true });
});

export async function newGrant(budgets = { usd: "500", tokens: "10000" }): Promise<string> {
  const spec = {
    tenant: "acme",
    delegator: { type: "User", id: "dana" },
    subject: { type: "Agent", id: "billing" },
    tools: ["get_invoice", "refund", "echo", "tune", "customer", "page", "sign", "llm", "find", "remind"],
    resources: [{ type: "Tenant", id: "acme" }],
    budgets,
    ttl: "3600s",
    maxHops: 1,
  };
  const { grant } = await server.admin<any>("GrantService/IssueGrant", { spec });
  return grant.id;
}

export async function newRun(options: RemitOptions = {}) {
  const warnings: (Error & { code: string })[] = [];
  const remit = new Remit({
    url: server.url,
    token: server.token,
    timeoutMs: 60_000,
    onWarning: (each) => warnings.push(each),
    ...options,
  });
  const run = await remit.run({ grant: await newGrant() });
  return {
    remit,
    run,
    warnings,
    spent: async (unit = "usd") => (await server.balance(run.grant, unit)).spent,
    outcomes: async () => (await server.calls(run.grant)).map((call) => call.outcome?.replace("OUTCOME_", "").toLowerCase()).sort(),
  };
}

/** Client options under which one RPC is never answered. */
export function losing(rpc: string): RemitOptions {
  return {
    retryForMs: 0,
    fetch: (url, init) => (String(url).endsWith(`/${rpc}`) ? Promise.reject(new Error("lost at db.internal")) : fetch(url, init)),
  };
}
