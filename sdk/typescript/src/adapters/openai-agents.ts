// The adapter for the OpenAI Agents SDK, npm's `@openai/agents`.
import type { FunctionTool, Model, ModelRequest, Tool } from "@openai/agents";
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import type { ToolDefinition } from "../definitions.js";
import { canonicalJson } from "../json.js";
import type { Permit } from "../permit.js";
import type { Run } from "../run.js";
import { cannotGuard, Guard, type GuardOptions } from "./guard.js";
import { Metered, type MeterOptions } from "./meter.js";

/** The SDK catches a tool's error before any wrapper can, and by default returns this in its place. */
const defaultFailure = "An error occurred while running the tool.";

/** Guards every tool, and disables those that the run cannot use. A needed approval is one of the run's `interruptions`. */
export async function guard<Context>(run: Run, tools: readonly Tool<Context>[], options: GuardOptions = {}): Promise<Tool<Context>[]> {
  const guardian = await Guard.open(run, await toolList(tools), options);
  return tools.map((tool) => guardTool(guardian, functionTool(tool)));
}

/** Describes the tools for `remit init --from-tools`. */
export async function toolList<Context>(tools: readonly Tool<Context>[]): Promise<ToolDefinition[]> {
  return tools.map(functionTool).map(({ name, description, parameters }) => ({ name, description, parameters }));
}

function functionTool<Context>(tool: Tool<Context>): FunctionTool<Context> {
  if (tool.type !== "function") {
    throw cannotGuard(tool.name);
  }
  return tool;
}

function guardTool<Context>(guardian: Guard, tool: FunctionTool<Context>): FunctionTool<Context> {
  const { name } = tool;
  return {
    ...tool,
    isEnabled: async (context, agent) => guardian.usable.has(name) && tool.isEnabled(context, agent),
    async needsApproval(context, input, callId) {
      const { args } = applySchema(tool, JSON.stringify(input));
      const own = await tool.needsApproval(context, args as typeof input, callId);
      return guardian.needsApproval({ tool: name, toolCallId: callId, written: input, arguments: args }, own);
    },
    async invoke(context, input, details = {}) {
      const { prepared, args } = applySchema(tool, input);
      const request = { tool: name, toolCallId: details.toolCall?.callId, written: parsed(input), arguments: args, signal: details.signal };
      // An agent that serves as a tool is invoked again, under the same ID, to go on from a pause of its own.
      const reply = await guardian.call(
        { ...request, scope: details.resumeState },
        {
          async run(canonical, permit) {
            if (prepared) {
              // The schema must not run again, since it could change a value that the policies have seen.
              const result = prepared.result.success ? { ...prepared.result, value: canonical } : prepared.result;
              setFunctionToolPreparedInput(details, { ...prepared, input: permit.argumentsJson, result });
            } else {
              requireNoRounding(permit);
            }
            const output = await tool.invoke(context, permit.argumentsJson, details);
            if (typeof output === "string" && output.startsWith(defaultFailure) && !permit.reported.outcome) {
              permit.report({ outcome: "failed" });
            }
            return output;
          },
        },
      );
      // An error that comes this far is one that the tool wants to end the run, so it never reaches the model.
      if (reply.kind === "failure") {
        throw reply.error;
      }
      return reply.kind === "result" && !reply.changed ? reply.result : reply.text;
    },
  };
}

/** The SDK applies a tool's defaults and transforms only as it calls the function. This applies them first, for the policies to see. */
function applySchema<Context>(tool: FunctionTool<Context>, input: string) {
  const prepared = prepareFunctionToolInput(tool, input);
  const value: unknown = prepared?.result.success ? prepared.result.value : undefined;
  return { prepared, args: typeof value === "object" ? value : parsed(input) };
}

/** Reads the model's arguments as the SDK does for needsApproval, so that both name one call. Remit refuses what is not JSON. */
function parsed(input: string): unknown {
  try {
    const value: unknown = JSON.parse(input);
    return typeof value === "string" ? input : value;
  } catch {
    return input;
  }
}

/** An `invoke` that `tool()` did not make parses the arguments itself, and JSON.parse could round a default or a derived value. */
function requireNoRounding(permit: Permit): void {
  try {
    if (canonicalJson(JSON.parse(permit.argumentsJson)) !== permit.argumentsJson) {
      throw new TypeError("a default or a derived value has more digits than a JavaScript number holds");
    }
  } catch (error) {
    permit.report({ outcome: "not_attempted" });
    throw error;
  }
}

/** Returns a model that charges each request to the run. A refusal is thrown, and ends the agent's run. */
export function meter(run: Run, model: Model, options: MeterOptions<ModelRequest>): Model {
  return {
    supportsPromptModelSelection: model.supportsPromptModelSelection,
    getRetryAdvice: model.getRetryAdvice?.bind(model),
    async getResponse(request) {
      const metered = await Metered.start(run, options, request, request.signal);
      return metered.answer(
        () => model.getResponse(request),
        (response) => response.usage?.totalTokens,
      );
    },
    async *getStreamedResponse(request) {
      const metered = await Metered.start(run, options, request, request.signal);
      const events = await metered.open(() => model.getStreamedResponse(request));
      yield* metered.stream(events, (event) => (event.type === "response_done" ? event.response.usage?.totalTokens : undefined));
    },
  };
}
