// The adapter for LangGraph, and for LangChain's agents, which run on it.
import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, isStructuredTool, type StructuredToolInterface, type ToolRunnableConfig } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { Command, interrupt, isCommand, isGraphBubbleUp, isParentCommand } from "@langchain/langgraph";
import type { ToolDefinition } from "../definitions.js";
import type { Run } from "../run.js";
import { cannotGuard, drain, Guard, type GuardOptions, type Reply } from "./guard.js";
import { Metered, type MeterOptions } from "./meter.js";

/** The members of StructuredTool that its interface leaves out. */
type CallableTool = StructuredToolInterface &
  Pick<DynamicStructuredTool, "responseFormat" | "defaultConfig" | "metadata" | "tags" | "callbacks" | "verboseParsingErrors"> & {
    _call(input: unknown, manager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): unknown;
  };

/** What a tool returned, apart from the way in which it is wrapped. */
interface Output {
  content: unknown;
  artifact: unknown;
}

/** Guards every tool, and leaves out those that the run cannot use. A needed approval is an `interrupt`, with a checkpointer. */
export async function guard(
  run: Run,
  tools: readonly StructuredToolInterface[],
  options: GuardOptions = {},
): Promise<DynamicStructuredTool[]> {
  const guardian = await Guard.open(run, await toolList(tools), options);
  return tools.filter((tool) => guardian.usable.has(tool.name)).map((tool) => guardTool(guardian, callable(tool)));
}

/** Describes the tools for `remit init --from-tools`. */
export async function toolList(tools: readonly StructuredToolInterface[]): Promise<ToolDefinition[]> {
  return tools.map(callable).map(({ name, description, schema }) => ({ name, description, parameters: toJsonSchema(schema) }));
}

function callable(tool: StructuredToolInterface): CallableTool {
  const { name } = tool;
  if (!isStructuredTool(tool) || !("_call" in tool)) {
    throw cannotGuard(name);
  }
  return tool as CallableTool;
}

/** The new tool parses the arguments and tells the callbacks, so that traces and streams get only checked results. */
function guardTool(guardian: Guard, tool: CallableTool): DynamicStructuredTool {
  const { name, description, schema, returnDirect, responseFormat, defaultConfig, extras } = tool;
  const { metadata, tags, callbacks, verboseParsingErrors } = tool;
  const hasArtifact = responseFormat === "content_and_artifact";

  async function func(input: unknown, manager?: CallbackManagerForToolRun, config?: ToolRunnableConfig): Promise<unknown> {
    const toolCallId = config?.toolCall?.id;
    // A tool that takes one string is offered to the model as {input}, and is called with the bare string.
    const takesString = typeof input !== "object";
    const request = {
      tool: name,
      toolCallId,
      arguments: takesString ? { input } : input,
      written: config?.toolCall?.args,
      scope: askingMessageId(config),
      signal: config?.signal,
    };
    const call = (): Promise<Reply<Output>> =>
      guardian.call<Output>(request, {
        async run(args) {
          const { returned } = await drain(await tool._call(takesString ? (args as { input: unknown }).input : args, manager, config));
          const [content, artifact] = hasArtifact ? (returned as unknown[]) : [returned];
          return { content, artifact };
        },
        content: ({ content }) => (isCommand(content) || ToolMessage.isInstance(content) ? replyIn(content)?.content : content),
        extra: ({ content }) => (isCommand(content) ? withoutReply(content) : undefined),
        isPause: isGraphBubbleUp,
        isHandover: isParentCommand,
      });
    const reply = await callUntilAnswered(call, config);
    const { content, artifact } = outputOf(reply, name, toolCallId);
    return hasArtifact ? [content, artifact] : content;
  }

  const settings = { returnDirect, responseFormat, defaultConfig, extras, metadata, tags, callbacks, verboseParsingErrors };
  return new DynamicStructuredTool({ name, description, schema, func, ...settings }) as DynamicStructuredTool;
}

/** The ID of the model's message that asked for the call. Unlike the grant, it stays the same however the graph is resumed. */
function askingMessageId(config: (ToolRunnableConfig & { state?: { messages?: unknown } }) | undefined): string | undefined {
  const messages = Array.isArray(config?.state?.messages) ? config.state.messages : [];
  const asks = (message: unknown): boolean =>
    AIMessage.isInstance(message) && (message.tool_calls ?? []).some((call) => call.id === config?.toolCall?.id);
  return messages.findLast(asks)?.id;
}

/** The guarded calls that are under way, with the graph's task that makes each. */
const callsUnderWay = new Map<Promise<unknown>, unknown>();

async function callUntilAnswered(call: () => Promise<Reply<Output>>, config: ToolRunnableConfig | undefined): Promise<Reply<Output>> {
  const task: unknown = config?.configurable?.checkpoint_ns;
  for (;;) {
    const calling = call();
    callsUnderWay.set(calling, task);
    const reply = await calling.finally(() => callsUnderWay.delete(calling));
    if (reply.kind !== "refusal" || !reply.pause || task === undefined) {
      return reply;
    }
    // A ToolNode ends at its first interrupt. Its other calls must be reported by then, since the process may exit.
    await Promise.allSettled([...callsUnderWay].filter(([, other]) => other === task).map(([sibling]) => sibling));
    try {
      // This returns only for a pause that was resumed. The resume value is no approval, so Remit is asked again.
      interrupt(reply.pause);
    } catch (error) {
      if (isGraphBubbleUp(error)) {
        throw error;
      }
      // A graph with no checkpointer cannot pause, so the model is told.
      return reply;
    }
  }
}

function outputOf(reply: Reply<Output>, name: string, toolCallId: string | undefined): Partial<Output> {
  if (reply.kind === "failure" || (reply.kind === "refusal" && !toolCallId)) {
    throw new Error(reply.text, { cause: reply.error });
  }
  const message = new ToolMessage({ name, tool_call_id: toolCallId ?? "", content: reply.text, status: "success" });
  if (reply.kind === "refusal") {
    message.status = "error";
    return { content: message };
  }
  if (reply.kind === "repeat") {
    return { content: reply.extra ? withReply(reply.extra as CommandFields, message) : reply.text };
  }
  const { content, artifact } = reply.result;
  if (!isCommand(content) && !ToolMessage.isInstance(content)) {
    return { content: reply.changed ? reply.text : content, artifact };
  }
  const original = replyIn(content);
  if (!reply.changed || !original) {
    return reply.result;
  }
  message.status = original.status;
  message.artifact = original.artifact;
  return { content: isCommand(content) ? withReply(withoutReply(content), message) : message, artifact };
}

type CommandFields = Pick<Command, "goto" | "graph"> & { update: { messages?: unknown[] } };

function updateOf(command: Command): CommandFields["update"] {
  const update: { messages?: unknown } = Array.isArray(command.update) ? Object.fromEntries(command.update) : { ...command.update };
  return update.messages === undefined ? (update as object) : { ...update, messages: [update.messages].flat() };
}

/** A message may be an instance, or a plain object such as {role: "tool", tool_call_id, content}. */
function isToolReply(message: unknown): message is ToolMessage {
  return typeof message === "object" && message !== null && "tool_call_id" in message;
}

/** Finds the answer to the model in what a tool returned. In a Command, it is the last tool message. */
function replyIn(content: Command | ToolMessage): ToolMessage | undefined {
  return isCommand(content) ? updateOf(content).messages?.findLast(isToolReply) : content;
}

/** Leaves null where the answer stood. */
function withoutReply(command: Command): CommandFields {
  const update = updateOf(command);
  const reply = replyIn(command);
  const messages = update.messages?.map((message) => (message === reply ? null : message));
  return { goto: command.goto, graph: command.graph, update: messages ? { ...update, messages } : update };
}

function withReply({ goto, graph, update }: CommandFields, reply: ToolMessage): Command {
  const messages = update.messages?.map((message) => message ?? reply);
  return new Command({ goto, graph, update: messages ? { ...update, messages } : update });
}

/** What `createAgent` gives its middleware, as far as an estimate needs it. */
interface ModelRequest {
  messages: readonly { text: string }[];
  runtime?: { signal?: AbortSignal };
}

interface MeterMiddleware {
  name: string;
  wrapModelCall<Request extends ModelRequest, Answer>(
    request: Request,
    handler: (request: Request) => Answer | Promise<Answer>,
  ): Promise<Answer>;
}

/** Returns middleware for LangChain's `createAgent` that charges each request to the run. A refusal is thrown. */
export function meter(run: Run, options: MeterOptions<ModelRequest>): MeterMiddleware {
  return {
    name: "RemitMeter",
    async wrapModelCall(request, handler) {
      const metered = await Metered.start(run, options, request, request.runtime?.signal);
      return metered.answer(
        () => handler(request),
        (answer) => (answer as AIMessage | undefined)?.usage_metadata?.total_tokens,
      );
    },
  };
}
