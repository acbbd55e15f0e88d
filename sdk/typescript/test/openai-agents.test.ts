import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, run as runAgent, tool, webSearchTool } from "@openai/agents";
import { z } from "zod";
import { guard, meter, toolList } from "../src/adapters/openai-agents.js";
import { converse, makeTools, scriptedModel } from "./frameworks/openai-agents.js";
import { newConversation, refund, testAdapter } from "./frameworks/suite.js";
import { server } from "./world.js";

testAdapter("openai-agents", converse, () => toolList(makeTools("")));

test("a tool's own needsApproval and isEnabled still count", async () => {
  const { base, effects } = await newConversation();
  const [refundTool, invoiceTool] = makeTools(base.effectsFile);
  const own = [
    { ...refundTool, needsApproval: async (_: unknown, { amount }: any) => amount > 10 },
    { ...invoiceTool, isEnabled: async () => false },
  ];
  const { paused, offered } = await converse({ ...base, calls: [refund(11), refund(9)] }, own);
  assert.deepEqual(offered, ["refund"]);
  assert.equal(effects().length, 1);
  await converse({ ...base, resume: paused }, own);
  assert.equal(effects().length, 2);
});

test("a tool's own needsApproval sees the schema's defaults", async () => {
  const { base } = await newConversation();
  const parameters = z.object({ value: z.string().default("everything") });
  const needsApproval = async (_: unknown, { value }: any) => value === "everything";
  const own = [tool({ name: "echo", description: "", parameters, needsApproval, execute: () => "done" })];
  assert.ok((await converse({ ...base, calls: [["echo", {}]] }, own)).paused);
  assert.ok(!(await converse({ ...base, calls: [["echo", { value: "one" }]] }, own)).paused);
});

test("a paused call of a tool that was withdrawn since does not act", async () => {
  const { base, effects, approve } = await newConversation();
  const { paused } = await converse({ ...base, calls: [refund(150)] });
  await approve();
  await server.admin("GrantService/ReviseGrant", {
    grantId: base.run.grant,
    expectedRevision: 1,
    spec: { tools: ["echo"] },
    updateMask: "tools",
  });
  await assert.rejects(converse({ ...base, resume: paused }), /refund/);
  assert.deepEqual(effects(), []);
});

test("a default keeps every digit, or stops a tool that would round it", async () => {
  const { base, outcomes } = await newConversation();
  const given: unknown[] = [];
  const parameters = z.object({ rate: z.number().optional() });
  const tune = tool({ name: "tune", description: "", parameters, execute: ({ rate }) => given.push(String(rate)) });
  const byHand = { ...tune, invoke: async (_: unknown, input: string) => given.push(JSON.parse(input).rate) };
  await converse({ ...base, calls: [["tune", {}]] }, [tune]);
  const other = await newConversation();
  await assert.rejects(converse({ ...other.base, calls: [["tune", {}]] }, [byHand]), /more digits/);
  await converse({ ...other.base, calls: [["tune", { rate: 0.5 }]] }, [byHand]);
  assert.deepEqual(given, ["0.12345678901234567890123", 0.5]);
  assert.deepEqual([await outcomes(), await other.outcomes()], [["succeeded"], ["not_attempted", "succeeded"]]);
});

test("arguments that the tool's schema refuses do not reach its function", async () => {
  const { base, effects } = await newConversation();
  const schemas = { refund: z.object({ invoice_id: z.string(), amount: z.number().max(5) }) };
  await converse({ ...base, schemas, calls: [refund(6), refund(5)] });
  assert.deepEqual(effects(), [{ tool: "refund", args: { invoice_id: "INV-1", amount: 5 } }]);
});

test("a hosted tool is refused, not passed through", async () => {
  const { run } = await newConversation();
  await assert.rejects(guard(run, [webSearchTool()]), /web_search.*cannot guard/);
});

test("a model is charged its tokens, streamed or not, and is not asked without room for the estimate", async () => {
  const { run, spent } = await newConversation();
  const agent = new Agent({ name: "billing", model: meter(run, scriptedModel().model, { estimate: 9950 }) });
  await runAgent(agent, "Go.");
  await (await runAgent(agent, "Go.", { stream: true })).completed;
  assert.equal(await spent("tokens"), "84");
  await assert.rejects(runAgent(agent, "Go."), { name: "Denied", reason: "budget_exceeded" });
});
