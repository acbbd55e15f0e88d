// What the examples in docs/enforcement/typescript.md take for granted. It runs beside the installed package.
import { tool as langChainTool } from "@langchain/core/tools";
import { tool as openAiTool, setTracingDisabled } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { tool as aiTool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { FakeToolCallingModel } from "langchain";
import { Remit } from "remit-sdk";
import { z } from "zod";

setTracingDisabled(true);

const payments = { refund: (payee, amount) => `refunded ${amount} to ${payee}` };
const schema = z.object({ invoice_id: z.string(), amount: z.number(), note: z.string().optional() });
const args = { invoice_id: "INV-1", amount: 150 };
const description = "Refunds.";

function execute({ amount }) {
  console.log(`effect: ${amount}`);
  return { refund_id: "RF-1" };
}

function aiModel() {
  const usage = { inputTokens: { total: 3 }, outputTokens: { total: 4 } };
  const call = { type: "tool-call", toolCallId: "call_ai", toolName: "refund", input: JSON.stringify(args) };
  return new MockLanguageModelV3({
    async doGenerate({ prompt, tools }) {
      const asks = tools && prompt.length === 1;
      return { content: asks ? [call] : [], finishReason: { unified: asks ? "tool-calls" : "stop" }, usage, warnings: [] };
    },
  });
}

const frameworks = {
  "The OpenAI Agents SDK": () => ({
    model: new ScriptedModel([[functionCall("refund", args, { callId: "call_openai" })], [assistantMessage("done")]]),
    tools: [openAiTool({ name: "refund", description, parameters: schema, execute })],
  }),
  LangGraph: () => ({
    model: new FakeToolCallingModel({ toolCalls: [[{ name: "refund", args, id: "call_graph" }], []] }),
    tools: [langChainTool(execute, { name: "refund", description, schema })],
  }),
};

export async function settingOf(section) {
  const remit = new Remit({ timeoutMs: 60_000 });
  const run = await remit.run({ grant: process.env.GRANT });
  const notified = {};
  function notify(pause) {
    Object.assign(notified, pause);
    // The test reads this line, and approves.
    console.error(`approve ${pause.approvalId}`);
  }
  const agent = frameworks[section]?.() ?? { model: aiModel(), tools: { refund: aiTool({ description, inputSchema: schema, execute }) } };
  return { remit, run, payments, notify, notified, ...agent };
}
