import { Agent, RunState, run as runAgent, setTracingDisabled, tool, Usage } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { guard } from "../../src/adapters/openai-agents.js";
import { type Conversation, type Ending, toolsWritingTo } from "./tools.js";

setTracingDisabled(true);

export function scriptedModel(calls: Conversation["calls"] = []) {
  const seen: Ending = { offered: [], results: [] };
  const step = modelResponder(({ request }: any) => {
    const results = [request.input].flat().filter((item) => item.type === "function_call_result");
    results.sort((a, b) => a.callId.localeCompare(b.callId));
    seen.offered = request.tools.map((each: any) => each.name);
    seen.results = results.map((item) => item.output.text);
    const asks = calls.map(([name, args], index) => functionCall(name, JSON.stringify(args), { callId: `call_${index}` }));
    const output = results.length > 0 || asks.length === 0 ? [assistantMessage("done")] : asks;
    return { output, usage: new Usage({ inputTokens: 30, outputTokens: 12, totalTokens: 42 }) };
  });
  return { model: new ScriptedModel([step, step]), seen };
}

export function makeTools(effectsFile: string, schemas?: Conversation["schemas"]): any[] {
  return toolsWritingTo(effectsFile, schemas).map(({ name, description, schema, act }) =>
    tool({ name, description, parameters: schema, execute: act }),
  );
}

export async function converse(
  conversation: Conversation,
  own = makeTools(conversation.effectsFile, conversation.schemas),
): Promise<Ending> {
  const { run, calls, resume, options } = conversation;
  const { model, seen } = scriptedModel(calls);
  const agent = new Agent({ name: "billing", model, tools: await guard(run, own, options) });
  const state = resume ? await RunState.fromString(agent, resume) : undefined;
  for (const interruption of state?.getInterruptions() ?? []) {
    state?.approve(interruption);
  }
  const result = await runAgent(agent, state ?? "Go.");
  return { ...seen, paused: result.interruptions.length > 0 ? result.state.toString() : undefined };
}
