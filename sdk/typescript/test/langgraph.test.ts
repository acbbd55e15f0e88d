import assert from "node:assert/strict";
import { test } from "node:test";
import { ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, interrupt, ParentCommand } from "@langchain/langgraph";
import { createAgent } from "langchain";
import { z } from "zod";
import { guard, meter, toolList } from "../src/adapters/langgraph.js";
import { converse, makeTools, ScriptedModel, toolNodeGraph } from "./frameworks/langgraph.js";
import { newConversation, refund, testAdapter } from "./frameworks/suite.js";
import { server } from "./world.js";

testAdapter("langgraph", converse, () => toolList(makeTools("")));

test("LangChain's agent pauses with the request, and resumes", async () => {
  const { base, effects, approve, pauses } = await newConversation();
  const own = makeTools(base.effectsFile);
  const { paused, state } = await converse({ ...base, calls: [refund(150), refund(7)] }, own, createAgent);
  assert.deepEqual(state.__interrupt__[0].value, pauses[0]);
  await approve();
  const { results } = await converse({ ...base, resume: paused }, own, createAgent);
  assert.match(results.join(), /RF-150.*RF-7/);
  assert.equal(effects().length, 2);
});

test("two calls that wait in one node each act once", async () => {
  const { base, effects, pauses } = await newConversation();
  let { paused } = await converse({ ...base, calls: [refund(150), refund(160)] });
  for (const [index, { approvalId }] of [...pauses].entries()) {
    assert.equal(effects().length, index);
    await server.approve(approvalId, "olga");
    ({ paused } = await converse({ ...base, resume: paused }));
  }
  assert.equal(paused, undefined);
  assert.equal(effects().length, 2);
});

test("a call beside the paused one is not repeated under a new grant", async () => {
  const { base, effects } = await newConversation();
  const { paused } = await converse({ ...base, calls: [refund(150), refund(7)] });
  const { run } = await newConversation();
  await converse({ ...base, run, resume: paused });
  assert.equal(effects().length, 1);
});

test("two conversations whose calls have the same IDs both act", async () => {
  const { base, effects } = await newConversation();
  await converse({ ...base, calls: [refund(7)] });
  await converse({ ...base, calls: [refund(7)] });
  assert.equal(effects().length, 2);
});

test("without a checkpointer, the model is told that the call waits", async () => {
  const { base, effects } = await newConversation();
  const build = (parts: object) => toolNodeGraph({ ...parts, checkpointer: undefined });
  const { results } = await converse({ ...base, calls: [refund(150)] }, undefined, build);
  assert.match(results[0] ?? "", /waiting for approval/);
  assert.deepEqual(effects(), []);
});

test("a tool's own interrupt pauses, and is not charged", async () => {
  const { base, spent } = await newConversation();
  const schema = z.object({ invoice_id: z.string(), amount: z.number() });
  const own = [tool(() => ({ refund_id: `sure: ${interrupt("Sure?")}` }), { name: "refund", schema })];
  const { paused } = await converse({ ...base, calls: [refund(7)] }, own);
  assert.equal(await spent(), "0");
  const { results } = await converse({ ...base, resume: paused }, own);
  assert.deepEqual(results, ['{"refund_id":"sure: true"}']);
  assert.equal(await spent(), "7");
});

test("a tool that acts and then hands over to the parent graph stays charged", async () => {
  const { run, spent, outcomes } = await newConversation();
  const schema = z.object({ invoice_id: z.string(), amount: z.number() });
  const handOver = new ParentCommand(new Command({ goto: "other", graph: Command.PARENT }));
  const [guarded] = await guard(run, [tool(() => Promise.reject(handOver), { name: "refund", schema })]);
  await assert.rejects(async () => guarded?.invoke({ invoice_id: "INV-1", amount: 7 }), handOver);
  assert.deepEqual(await outcomes(), ["succeeded"]);
  assert.equal(await spent(), "7");
});

test("a Command's answer is masked, and its update survives a pause", async () => {
  const { base, approve } = await newConversation();
  let effects = 0;
  function lookUp(_: unknown, config: any) {
    effects++;
    const answer = new ToolMessage({ content: "Mail ann@northwind.example", tool_call_id: config.toolCall.id });
    return new Command({ update: { messages: [answer, { role: "user", content: "a note" }] } });
  }
  const own = [makeTools(base.effectsFile)[0], tool(lookUp, { name: "customer", schema: z.object({}) })];
  const direct = await converse({ ...base, calls: [["customer", {}]] }, own);
  const { paused } = await converse({ ...base, calls: [["customer", {}], refund(150)] }, own);
  await approve();
  for (const { results, state } of [direct, await converse({ ...base, resume: paused }, own)]) {
    assert.match(results[0] ?? "", /^Mail \[masked/);
    assert.ok(state.messages.some((message: any) => message.text === "a note"));
  }
  assert.equal(effects, 2);
});

test("an artifact stays with its masked content", async () => {
  const { base } = await newConversation();
  const definition = { name: "customer", schema: z.object({}), responseFormat: "content_and_artifact" };
  const { state } = await converse({ ...base, calls: [["customer", {}]] }, [tool(() => ["ann@northwind.example", { row: 1 }], definition)]);
  assert.match(state.messages[2].text, /^\[masked/);
  assert.deepEqual(state.messages[2].artifact, { row: 1 });
});

test("a tool that takes one string is guarded, also when it is invoked directly", async () => {
  const { run } = await newConversation();
  const own = [tool((text) => `found ${text}`, { name: "find", description: "" })];
  const [find] = await guard(run, own);
  assert.equal(await find?.invoke({ input: "it" }), "found it");
  await assert.rejects(async () => find?.invoke({ input: "far too long" }), /invalid_arguments/);
});

test("a model is charged its tokens, and is not asked without room for the estimate", async () => {
  const { run, spent } = await newConversation();
  const agent = createAgent({ model: new ScriptedModel(), middleware: [meter(run, { estimate: 9990 })] });
  await agent.invoke({ messages: "Go." });
  assert.equal(await spent("tokens"), "42");
  await assert.rejects(agent.invoke({ messages: "Go." }), /budget has 9958 left/);
});
