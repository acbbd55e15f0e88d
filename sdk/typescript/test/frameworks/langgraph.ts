import { deserialize, serialize } from "node:v8";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { guard } from "../../src/adapters/langgraph.js";
import { type Conversation, type Ending, toolsWritingTo } from "./tools.js";

for (const name of Object.keys(process.env).filter((each) => /^LANG(SMITH|CHAIN)_/.test(each))) {
  delete process.env[name];
}

export class ScriptedModel extends BaseChatModel {
  seen: Ending = { offered: [], results: [] };

  constructor(private readonly calls: Conversation["calls"] = []) {
    super({});
  }

  _llmType() {
    return "scripted";
  }

  override bindTools(tools: any[]) {
    this.seen.offered = tools.map((each) => each.name);
    return this;
  }

  async _generate(messages: BaseMessage[]) {
    const results = messages.filter(ToolMessage.isInstance).sort((a, b) => a.tool_call_id.localeCompare(b.tool_call_id));
    this.seen.results = results.map((each) => each.text);
    const asks = (this.calls ?? []).map(([name, args], index) => ({ name, args, id: `call_${index}` }));
    const usage_metadata = { input_tokens: 30, output_tokens: 12, total_tokens: 42 };
    const message = new AIMessage({ content: "done", tool_calls: results.length > 0 ? [] : asks, usage_metadata } as any);
    return { generations: [{ text: "done", message }] };
  }
}

export function makeTools(effectsFile: string, schemas?: Conversation["schemas"]): any[] {
  return toolsWritingTo(effectsFile, schemas).map(({ act, ...definition }) => tool(act, definition));
}

/** A ToolNode runs all of one answer's calls in one task, and so runs all of them again on resuming. */
export function toolNodeGraph({ model, tools, checkpointer }: any): any {
  const bound = model.bindTools(tools);
  return new StateGraph(MessagesAnnotation)
    .addNode("model", async ({ messages }) => ({ messages: [await bound.invoke(messages)] }))
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile({ checkpointer });
}

export async function converse(
  conversation: Conversation,
  own = makeTools(conversation.effectsFile, conversation.schemas),
  build = toolNodeGraph,
) {
  const { run, calls, resume, options } = conversation;
  const model = new ScriptedModel(calls);
  const checkpointer = Object.assign(new MemorySaver(), resume && deserialize(Buffer.from(resume, "base64")));
  const graph = build({ model, tools: await guard(run, own, options), checkpointer });
  const input = resume ? new Command({ resume: true }) : { messages: [{ role: "user", content: "Go." }] };
  const state = await graph.invoke(input, { configurable: { thread_id: "1" } });
  const saved = serialize({ storage: checkpointer.storage, writes: checkpointer.writes }).toString("base64");
  return { ...model.seen, state, paused: state.__interrupt__ ? saved : undefined };
}
