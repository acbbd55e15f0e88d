import type { Connection, RequestOptions } from "./connection.js";
import { resultJson } from "./json.js";

/** A tool as the program has it. A list of these, as JSON, is what `remit init --from-tools` reads. */
export interface ToolDefinition {
  name: string;
  description?: string;
  /** The JSON Schema of its arguments. Without it, only the name is checked. */
  parameters?: object;
}

/** One way in which a tool and its contract disagree. */
export interface Mismatch {
  tool: string;
  /** A JSON Pointer to the argument; empty if it concerns the whole tool. */
  argument: string;
  /** A sentence for the programmer. */
  message: string;
  /** No call of the tool can work. Otherwise only some are affected. */
  fatal: boolean;
}

const functionsPerRequest = 100;

export async function checkTools(connection: Connection, tools: readonly ToolDefinition[], options?: RequestOptions): Promise<Mismatch[]> {
  const found: Mismatch[] = [];
  for (let start = 0; start < tools.length; start += functionsPerRequest) {
    const functions = tools
      .slice(start, start + functionsPerRequest)
      .map(({ name, parameters }) => ({ name, inputSchemaJson: parameters && resultJson(parameters) }));
    const response = await connection.send<{ mismatches?: Partial<Mismatch>[] }>("DecisionService/CheckTools", { functions }, options);
    for (const { tool = "", argument = "", message = "", fatal = false } of response.mismatches ?? []) {
      found.push({ tool, argument, message, fatal });
    }
  }
  return found;
}
