import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { z } from "zod";
import { guard, meter, toolList } from "../src/adapters/ai.js";
import { currentPermit } from "../src/index.js";
import { converse, converseWith, makeTools, scriptedModel } from "./frameworks/ai.js";
import { newConversation, refund, testAdapter } from "./frameworks/suite.js";
import { server } from "./world.js";

testAdapter("ai", converse, () => toolList(makeTools("")));

test("streamText pauses and resumes too", async () => {
  const { base, effects, approve } = await newConversation();
  const { paused } = await converseWith(streamText, { ...base, calls: [refund(150)] });
  assert.deepEqual(effects(), []);
  await approve();
  const { results } = await converseWith(streamText, { ...base, resume: paused });
  assert.match(results[0] ?? "", /RF-150/);
  assert.equal(effects().length, 1);
});

test("an approved call still needs approval when the SDK asks again", async () => {
  const { base, approve } = await newConversation();
  const { paused = "" } = await converse({ ...base, calls: [refund(150)] });
  await approve();
  const tools: any = await guard(base.run, makeTools(base.effectsFile));
  const ask = (messages: unknown[]) => tools.refund.needsApproval(refund(150)[1], { toolCallId: "call_0", messages });
  assert.equal(await ask(JSON.parse(paused)), true);
  assert.equal(await ask([]), false);
});

test("a tool's own needsApproval still pauses", async () => {
  const { base, effects } = await newConversation();
  const own: any = makeTools(base.effectsFile);
  own.refund.needsApproval = ({ amount }: any) => amount > 10;
  const { paused } = await converseWith(generateText, { ...base, calls: [refund(11), refund(9)] }, own);
  assert.equal(effects().length, 1);
  await converseWith(generateText, { ...base, resume: paused }, own);
  assert.equal(effects().length, 2);
});

test("a paused call of a tool that was withdrawn since ends with Remit's denial", async () => {
  const { base, effects, approve } = await newConversation();
  const { paused } = await converse({ ...base, calls: [refund(150)] });
  await approve();
  await server.admin("GrantService/ReviseGrant", {
    grantId: base.run.grant,
    expectedRevision: 1,
    spec: { tools: ["echo"] },
    updateMask: "tools",
  });
  const { results, offered } = await converse({ ...base, resume: paused });
  assert.deepEqual(offered, ["echo"]);
  assert.match(results[0] ?? "", /tool_not_granted/);
  assert.deepEqual(effects(), []);
});

test("a tool that streams runs to its end under its permit, and keeps its toModelOutput", async () => {
  const { base } = await newConversation();
  const echo = tool({
    inputSchema: z.object({}),
    async *execute(args) {
      yield "working";
      currentPermit().report({ effectRef: "late" });
      yield JSON.stringify(args);
    },
    toModelOutput: ({ output }) => ({ type: "text", value: `got ${output}` }),
  });
  const { results } = await converseWith(generateText, { ...base, calls: [["echo", {}]] }, { echo } as any);
  assert.deepEqual(results, ['got {"mode":"plain"}']);
  assert.equal((await server.calls(base.run.grant))[0]?.effectRef, "late");
});

test("the framework's signal cancels a call, whose outcome is then unknown", async () => {
  const { run, outcomes } = await newConversation();
  const controller = new AbortController();
  const execute = (): string => {
    controller.abort();
    throw currentPermit().signal?.reason;
  };
  const tools = await guard(run, { echo: tool({ inputSchema: z.object({}), execute }) });
  const { model } = scriptedModel([["echo", {}]]);
  await assert.rejects(generateText({ model, tools, prompt: "Go.", stopWhen: stepCountIs(3), abortSignal: controller.signal }), {
    name: "AbortError",
  });
  assert.deepEqual(await outcomes(), ["unknown"]);
});

test("a tool that runs elsewhere is refused, not passed through", async () => {
  const { run } = await newConversation();
  await assert.rejects(guard(run, { echo: tool({ inputSchema: z.object({}) }) }), /"echo".*cannot guard/);
});

test("a model is charged its tokens, streamed or not, and is not asked without room for the estimate", async () => {
  const { run, spent } = await newConversation();
  const { model: inner } = scriptedModel();
  const model = wrapLanguageModel({ model: inner, middleware: meter(run, { estimate: 9950 }) });
  await generateText({ model, prompt: "Go." });
  await streamText({ model, prompt: "Go." }).consumeStream();
  assert.equal(await spent("tokens"), "84");
  await assert.rejects(generateText({ model, prompt: "Go." }), { name: "Denied", reason: "budget_exceeded" });
  assert.equal(inner.doGenerateCalls.length, 1);
});
