import { generateText, type ModelMessage, stepCountIs, type streamText, tool } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { guard } from "../../src/adapters/ai.js";
import { type Conversation, type Converse, type Ending, toolsWritingTo } from "./tools.js";

const usage = { inputTokens: { total: 30, noCache: 30, cacheRead: 0, cacheWrite: 0 }, outputTokens: { total: 12, text: 12, reasoning: 0 } };

export function scriptedModel(calls: Conversation["calls"] = []) {
  const seen: Ending = { offered: [], results: [] };
  function answer({ prompt, tools = [] }: any): any {
    const parts = prompt.flatMap((message: any) => (message.role === "tool" ? message.content : []));
    parts.sort((a: any, b: any) => a.toolCallId.localeCompare(b.toolCallId));
    seen.offered = tools.map((each: any) => each.name);
    seen.results = parts.map(({ output }: any) => (output.type === "json" ? JSON.stringify(output.value) : (output.value ?? output.type)));
    const asks = calls.map(([toolName, args], index) => ({
      type: "tool-call",
      toolCallId: `call_${index}`,
      toolName,
      input: JSON.stringify(args),
    }));
    const content = parts.length > 0 ? [] : asks;
    return { content, finishReason: { unified: content.length > 0 ? "tool-calls" : "stop" }, usage, warnings: [] };
  }
  const model = new MockLanguageModelV3({
    doGenerate: async (request) => answer(request),
    async doStream(request) {
      const { content, finishReason } = answer(request);
      return { stream: convertArrayToReadableStream([...content, { type: "finish", finishReason, usage }]) };
    },
  });
  return { model, seen };
}

export function makeTools(effectsFile: string, schemas?: Conversation["schemas"]) {
  const tools = toolsWritingTo(effectsFile, schemas);
  return Object.fromEntries(
    tools.map(({ name, description, schema, act }) => [name, tool({ description, inputSchema: schema, execute: act })]),
  );
}

export async function converseWith(
  ask: typeof generateText | typeof streamText,
  conversation: Conversation,
  own = makeTools(conversation.effectsFile, conversation.schemas),
) {
  const { run, calls, resume, options } = conversation;
  const { model, seen } = scriptedModel(calls);
  const messages: ModelMessage[] = resume ? JSON.parse(resume) : [{ role: "user", content: "Go." }];
  const result: any = await ask({ model, messages, tools: await guard(run, own, options), stopWhen: stepCountIs(5) });
  const requests = (await result.content).filter((part: any) => part.type === "tool-approval-request");
  const content = requests.map(({ approvalId }: any) => ({ type: "tool-approval-response", approvalId, approved: true }));
  const history = [...messages, ...(await result.response).messages, { role: "tool", content }];
  return { ...seen, paused: requests.length > 0 ? JSON.stringify(history) : undefined };
}

export const converse: Converse = (conversation) => converseWith(generateText, conversation);
