// The adapter for the AI SDK, npm's `ai`.
import { asSchema, type JSONValue, type LanguageModelMiddleware, type ModelMessage, type Tool, type ToolSet } from "ai";
import type { ToolDefinition } from "../definitions.js";
import type { Run } from "../run.js";
import { cannotGuard, drain, Guard, type GuardOptions } from "./guard.js";
import { Metered, type MeterOptions } from "./meter.js";

/**
 * Guards every tool, and hides those that the run cannot use. A refusal is a tool error, whose `cause` is Remit's. A result
 * that had to be masked, cut or marked, or that is repeated, becomes `{ checkedText }` in place of the tool's own type.
 */
export async function guard<Tools extends ToolSet>(run: Run, tools: Tools, options: GuardOptions = {}): Promise<Tools> {
  const guardian = await Guard.open(run, await toolList(tools), options);
  const guarded = {};
  for (const [name, tool] of Object.entries(tools)) {
    // The model is not offered a tool that is not enumerable, but a paused call of it still ends with Remit's answer.
    const enumerable = guardian.usable.has(name);
    Object.defineProperty(guarded, name, { value: guardTool(guardian, name, tool), enumerable, configurable: true, writable: true });
  }
  return guarded as Tools;
}

/** Describes the tools for `remit init --from-tools`. */
export async function toolList(tools: ToolSet): Promise<ToolDefinition[]> {
  const definitions = Object.entries(tools).map(async ([name, tool]) => ({
    name,
    description: typeof tool.description === "string" ? tool.description : undefined,
    parameters: await asSchema(tool.inputSchema).jsonSchema,
  }));
  return Promise.all(definitions);
}

function guardTool(guardian: Guard, name: string, tool: Tool): Tool {
  const { execute, needsApproval, toModelOutput } = tool;
  if (!execute) {
    throw cannotGuard(name);
  }
  return {
    ...tool,
    async needsApproval(input, options) {
      // The SDK asks again on resuming, and some versions drop a call that no longer needs approval. Commit still decides.
      if (isResuming(options.messages, options.toolCallId)) {
        return true;
      }
      const own = typeof needsApproval === "function" ? await needsApproval.call(tool, input, options) : needsApproval;
      return guardian.needsApproval({ tool: name, toolCallId: options.toolCallId, arguments: input }, Boolean(own));
    },
    async execute(input, options) {
      const request = { tool: name, toolCallId: options.toolCallId, arguments: input, signal: options.abortSignal };
      const reply = await guardian.call(request, { run: async (args) => (await drain(await execute.call(tool, args, options))).last });
      if (reply.kind === "failure" || reply.kind === "refusal") {
        throw new Error(reply.text, { cause: reply.error });
      }
      return reply.kind === "result" && !reply.changed ? reply.result : { checkedText: reply.text };
    },
    toModelOutput(options) {
      const { output } = options;
      if (typeof output?.checkedText === "string") {
        return { type: "text", value: output.checkedText };
      }
      if (toModelOutput) {
        return toModelOutput.call(tool, options);
      }
      return typeof output === "string" ? { type: "text", value: output } : { type: "json", value: (output ?? null) as JSONValue };
    },
  } as Tool;
}

function isResuming(messages: ModelMessage[], toolCallId: string): boolean {
  const last = messages.at(-1);
  const parts = last?.role === "tool" ? last.content : [];
  const answered = new Set(parts.flatMap((part) => (part.type === "tool-approval-response" ? [part.approvalId] : [])));
  const asked = messages.flatMap(({ role, content }) => (role === "assistant" && Array.isArray(content) ? content : []));
  return asked.some((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId && answered.has(part.approvalId));
}

type ModelRequest = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0]["params"];

/** Returns middleware for `wrapLanguageModel` that charges each request to the run. A refusal is thrown, and ends the loop. */
export function meter(run: Run, options: MeterOptions<ModelRequest>): LanguageModelMiddleware {
  return {
    async wrapGenerate({ doGenerate, params }) {
      const metered = await Metered.start(run, options, params, params.abortSignal);
      return metered.answer(doGenerate, (answer) => tokensOf(answer.usage));
    },
    async wrapStream({ doStream, params }) {
      const metered = await Metered.start(run, options, params, params.abortSignal);
      const answer = await metered.open(doStream);
      const parts = metered.stream(answer.stream, (part) => (part.type === "finish" ? tokensOf(part.usage) : undefined));
      return { ...answer, stream: ReadableStream.from(parts) };
    },
  };
}

function tokensOf(usage: { inputTokens?: { total?: number }; outputTokens?: { total?: number } } | undefined): number | undefined {
  const input = usage?.inputTokens?.total;
  const output = usage?.outputTokens?.total;
  return input === undefined || output === undefined ? undefined : input + output;
}
