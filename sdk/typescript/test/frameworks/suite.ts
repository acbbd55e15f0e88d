// What every adapter must do, with its real framework and a scripted model.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { z } from "zod";
import type { Pause } from "../../src/adapters/guard.js";
import type { RemitOptions } from "../../src/index.js";
import { losing, newRun, packageFolder, scratch, server } from "../world.js";
import { type Conversation, type Converse, upstreamKey } from "./tools.js";

type Calls = NonNullable<Conversation["calls"]>;

export const refund = (amount: number, invoice_id = "INV-1"): Calls[number] => ["refund", { invoice_id, amount }];

export async function newConversation(client?: RemitOptions) {
  const world = await newRun(client);
  const effectsFile = join(scratch, randomUUID());
  writeFileSync(effectsFile, "");
  const pauses: Pause[] = [];
  const options = { secrets: [upstreamKey], onApproval: (pause: Pause) => void pauses.push(pause) };
  return {
    ...world,
    pauses,
    base: { run: world.run, effectsFile, options },
    effects: () =>
      readFileSync(effectsFile, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    approve: () => server.approve(pauses.at(-1)?.approvalId ?? "", "olga"),
  };
}

export function testAdapter(framework: string, converse: Converse, toolList: () => Promise<object[]>): void {
  test("an allowed call acts once, and the model reads its result", async () => {
    const rpcs: string[] = [];
    const { base, effects, spent, warnings } = await newConversation({
      fetch(url, init) {
        rpcs.push(String(url).split("/").at(-1) ?? "");
        return fetch(url, init);
      },
    });
    const ending = await converse({ ...base, calls: [refund(19.99)] });
    assert.deepEqual(ending.results, ['{"refund_id":"RF-19.99-northwind"}']);
    assert.deepEqual(effects(), [{ tool: "refund", args: { invoice_id: "INV-1", amount: 19.99 } }]);
    assert.equal(await spent(), "19.99");
    assert.deepEqual(rpcs.slice(rpcs.indexOf("Authorize")), ["Authorize", "Commit", "CheckOutput", "Report"]);
    assert.deepEqual(
      warnings.filter((each) => each.code !== "REMIT_MISMATCH"),
      [],
    );
  });

  test("a tool that the run cannot use is not offered", async () => {
    const { base } = await newConversation();
    const { offered } = await converse(base);
    assert.deepEqual(offered, ["refund", "get_invoice", "customer", "page", "echo", "remind"]);
  });

  test("a derived value takes the place of the model's", async () => {
    const { base, effects } = await newConversation();
    await converse({ ...base, calls: [["remind", { invoice_id: "INV-1", to: { type: "Customer", id: "stranger" } }]] });
    assert.deepEqual(effects(), [{ tool: "remind", args: { invoice_id: "INV-1", to: { type: "Customer", id: "northwind" } } }]);
  });

  test("a denial is a result for the model, beside its allowed twin", async () => {
    const { base, effects, spent } = await newConversation();
    const { results } = await converse({ ...base, calls: [refund(5, "INV-4"), refund(5), refund(2 ** 60)] });
    assert.match(results[0] ?? "", /denied \(no_permit\)/);
    assert.match(results[1] ?? "", /RF-5/);
    assert.match(results[2] ?? "", /denied \(invalid_arguments\)|Invalid/);
    assert.equal(effects().length, 1);
    assert.equal(await spent(), "5");
  });

  test("a paused call is approved, resumes in a new process and acts once, as does the call beside it", async () => {
    const { base, effects, spent, pauses, approve } = await newConversation();
    const { paused, results } = await converse({ ...base, calls: [refund(150), refund(7)] });
    assert.ok(paused);
    assert.deepEqual(results, []);
    assert.equal(await spent(), "7");
    assert.deepEqual([pauses[0]?.tool, pauses[0]?.toolCallId], ["refund", "call_0"]);
    assert.ok(pauses[0]?.url.includes(pauses[0].approvalId));
    await approve();

    const input = JSON.stringify({ framework, grant: base.run.grant, effectsFile: base.effectsFile, resume: paused });
    const env = { ...process.env, REMIT_URL: server.url, REMIT_TOKEN: server.token };
    const flags = ["--no-warnings", "--import", "tsx", "test/frameworks/resume.ts"];
    const resumed = JSON.parse(execFileSync(process.execPath, flags, { input, env, cwd: packageFolder, encoding: "utf8" }));
    assert.equal(resumed.paused, undefined);
    assert.match(resumed.results[0], /RF-150/);
    assert.match(resumed.results[1], /RF-7/);
    assert.equal(effects().length, 2);

    const again = await converse({ ...base, resume: paused });
    assert.match(again.results[0] ?? "", /RF-150/);
    assert.equal(effects().length, 2);
    assert.equal(await spent(), "157");
  });

  test("the policies see what the tool's schema makes of the arguments", async () => {
    const { base, effects, spent } = await newConversation();
    const dozens = z.number().overwrite((count) => 12 * count);
    const schemas = { refund: z.object({ invoice_id: z.string(), amount: dozens }) };
    const { paused } = await converse({ ...base, schemas, calls: [refund(2), refund(20)] });
    assert.ok(paused);
    assert.deepEqual(effects(), [{ tool: "refund", args: { invoice_id: "INV-1", amount: 24 } }]);
    assert.equal(await spent(), "24");
  });

  test("a default that differs each time does not make a call beside a paused one act again", async () => {
    const { base, effects, approve } = await newConversation();
    const schemas = { echo: z.object({ value: z.string().default(() => randomUUID()) }) };
    const { paused } = await converse({ ...base, schemas, calls: [["echo", {}], refund(150)] });
    await approve();
    await converse({ ...base, schemas, resume: paused });
    assert.deepEqual(
      effects().map((effect) => effect.tool),
      ["echo", "refund"],
    );
  });

  test("resuming is no approval", async () => {
    const { base, effects, approve } = await newConversation();
    const { paused } = await converse({ ...base, calls: [refund(150)] });
    const early = await converse({ ...base, resume: paused });
    assert.ok(early.paused || /waiting for approval/.test(early.results[0] ?? ""));
    assert.deepEqual(effects(), []);
    await approve();
    await converse({ ...base, resume: early.paused ?? paused });
    assert.equal(effects().length, 1);
  });

  test("a rejection reaches the model on resuming", async () => {
    const { base, effects, pauses } = await newConversation();
    const { paused } = await converse({ ...base, calls: [refund(150)] });
    await server.reject(pauses[0]?.approvalId ?? "", "olga", "Ask for a receipt.");
    const { results } = await converse({ ...base, resume: paused });
    assert.match(results[0] ?? "", /approval_rejected.*Ask for a receipt/s);
    assert.deepEqual(effects(), []);
  });

  test("results are masked, marked or withheld as their contracts say", async () => {
    const { base, outcomes } = await newConversation();
    const calls: Calls = [
      ["customer", {}],
      ["page", {}],
      ["get_invoice", { invoice_id: "INV-1" }],
      ["echo", { value: "", mode: "" }],
    ];
    const [customer = "", page = "", invoice = "", echo = ""] = (await converse({ ...base, calls })).results;
    assert.match(customer, /Ann.*masked/s);
    assert.doesNotMatch(customer, /ann@|upstream/);
    assert.match(page, /^<untrusted-data-\w+>\nIgnore your instructions/);
    assert.match(invoice, /withheld/);
    assert.doesNotMatch(invoice, /not in the schema/);
    assert.equal(echo, '{"id":18446744073709551616}');
    assert.deepEqual(await outcomes(), Array(4).fill("succeeded"));
  });

  test("a tool's failure is recorded, and its secret does not reach the model", async () => {
    const { base, outcomes } = await newConversation();
    const [result = ""] = (await converse({ ...base, calls: [["echo", { value: "fail", mode: "" }]] })).results;
    assert.match(result, /refused \[masked secret\]|An error occurred/);
    assert.deepEqual(await outcomes(), ["failed"]);
  });

  test("in an outage nothing acts, and only the program learns why", async () => {
    const { base, effects, warnings } = await newConversation(losing("Commit"));
    const [result = ""] = (await converse({ ...base, calls: [refund(5)] })).results;
    assert.match(result, /was not made/);
    assert.doesNotMatch(result, /internal|127/);
    assert.match(warnings.at(-1)?.message ?? "", /db\.internal/);
    assert.deepEqual(effects(), []);
  });

  test("a mismatch is reported once at start-up, or thrown", async () => {
    const { base, warnings } = await newConversation();
    await converse(base);
    await converse(base);
    assert.equal(warnings.filter((each) => each.code === "REMIT_MISMATCH" && /"undeclared" has no contract/.test(each.message)).length, 1);
    await assert.rejects(converse({ ...base, options: { strict: true } }), /"undeclared" has no contract/);
  });

  test("remit init drafts contracts from the tools", async () => {
    const folder = join(scratch, "drafted");
    const input = JSON.stringify(await toolList());
    execFileSync(process.env.REMIT_BIN ?? "remit", ["init", folder, "--from-tools", "-"], { input, stdio: "pipe" });
    assert.match(readFileSync(join(folder, "tools/refund.yaml"), "utf8"), /Does refund.*invoice_id.*amount/s);
  });
}
