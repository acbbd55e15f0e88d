// What the adapters share: one guarded call, from the framework's ID for it to the text that the model reads.
import { createHash } from "node:crypto";
import { Attempt, outcomeOf } from "../attempt.js";
import { argumentsJson, authorize, type Call, type CallOptions, prepareCall } from "../call.js";
import type { Connection, RequestOptions } from "../connection.js";
import { checkTools, type ToolDefinition } from "../definitions.js";
import { ApprovalRequired, Denied, Duplicate, messageOf, Withheld } from "../errors.js";
import { checkOutput } from "../output.js";
import { type Permit, permits } from "../permit.js";
import type { Run } from "../run.js";

/** A call that the model asked for. */
export interface ToolCall {
  tool: string;
  /** The framework's ID for the call. */
  toolCallId: string | undefined;
  arguments: unknown;
}

/** Why a run pauses, and where people answer. It is plain JSON. */
export interface Pause {
  tool: string;
  toolCallId: string | undefined;
  approvalId: string;
  url: string;
  message: string;
}

/** How a list of tools is guarded. */
export interface GuardOptions {
  /** Is told of each call that needs approval. It can be told of one request again. */
  onApproval?: (pause: Pause) => void | PromiseLike<void>;
  /** Texts to hide in results and errors, such as the tools' own credentials. They are not sent to Remit. */
  secrets?: readonly string[];
  /** Throws if a tool and its contract disagree. By default that is a warning. */
  strict?: boolean;
  /** Options for each call, or a function that returns them. It must give the same call the same options on resuming. */
  call?: GuardedCallOptions | ((call: ToolCall) => GuardedCallOptions);
}

type GuardedCallOptions = Omit<CallOptions, "signal" | "keepResult" | "clientAsks">;

/** A call, with what only the adapter knows of it. */
export interface Request extends ToolCall {
  /** Within what the call's ID is unique. The default is the grant. */
  scope?: string;
  /** The arguments as the model wrote them, if the tool's schema has parsed them since. */
  written?: unknown;
  signal?: AbortSignal;
}

/** How an adapter runs a tool. */
export interface Execution<Result> {
  run(args: unknown, permit: Permit): Promise<Result>;
  /** The part of a result that the model would read. The default is all of it. */
  content?(result: Result): unknown;
  /** What else is needed to answer a repeat of the call. */
  extra?(result: Result): unknown;
  /** Whether an error is the framework's way to stop, and to run the tool again later. */
  isPause?(error: unknown): boolean;
  /** Whether an error means that the tool has done its work, and only steers the framework. */
  isHandover?(error: unknown): boolean;
}

/** What became of a call. `text` is always safe for the model, and `result` only if it is not `changed`. */
export type Reply<Result> =
  | { kind: "result"; text: string; result: Result; changed: boolean }
  | { kind: "repeat"; text: string; extra: unknown }
  | { kind: "failure"; text: string; error: unknown }
  | { kind: "refusal"; text: string; error: unknown; pause?: Pause };

/** What Remit keeps of a call, to answer a repeat. */
interface Kept {
  checked_text: string;
  failed: boolean;
  extra?: unknown;
}

interface Authorized {
  call: Call;
  decisionId: string;
  options: RequestOptions;
}

/** A framework asks whether a call needs approval, and then at once runs it. For this long, both use one decision. */
const decisionReuseMs = 5000;

const reportedMismatches = new WeakMap<Connection, Set<string>>();

export class Guard {
  readonly #decisions = new Map<string, Promise<Authorized>>();

  private constructor(
    private readonly run: Run,
    private readonly options: GuardOptions,
    /** The tools that the run could use. */
    readonly usable: ReadonlySet<string>,
  ) {}

  static async open(run: Run, tools: readonly ToolDefinition[], options: GuardOptions): Promise<Guard> {
    if (!run?.connection) {
      throw new TypeError("guard takes a run first, as in guard(await remit.run({ grant }), tools)");
    }
    const names = tools.map((tool) => tool.name).sort();
    const repeated = names.find((name, index) => name === names[index + 1]);
    if (repeated !== undefined) {
      throw new TypeError(`two tools are named ${JSON.stringify(repeated)}, and would share one contract`);
    }
    const shared = typeof options.call === "object" ? options.call : {};
    const [contracts] = await Promise.all([run.tools(shared), reportMismatches(run.connection, tools, options.strict === true)]);
    return new Guard(run, options, new Set(contracts.map((contract) => contract.name)));
  }

  /**
   * Whether the framework has to pause, for Remit or because the tool itself asks. Any other refusal is left for `call` to
   * give to the model.
   */
  async needsApproval(request: Request, toolAsks: boolean): Promise<boolean> {
    const authorizing = this.#authorize(request);
    const error = await authorizing.then(
      () => undefined,
      (refusal: unknown) => refusal,
    );
    if (error instanceof ApprovalRequired) {
      await this.options.onApproval?.(pauseOf(request, error));
      return true;
    }
    if (toolAsks) {
      return true;
    }
    const key = this.#key(request);
    if (key) {
      this.#decisions.set(key, authorizing);
      setTimeout(() => this.#decisions.delete(key), decisionReuseMs).unref();
    }
    return false;
  }

  /** Makes a call. It throws only a cancellation, or the framework's own pause or handover. */
  async call<Result>(request: Request, execution: Execution<Result>): Promise<Reply<Result>> {
    const key = this.#key(request) ?? "";
    const authorizing = this.#decisions.get(key) ?? this.#authorize(request);
    this.#decisions.delete(key);
    try {
      const { call, decisionId, options } = await authorizing;
      const attempt = new Attempt(this.run.connection, decisionId, { ...options, signal: request.signal });
      const { permit, args } = await attempt.commit(call, request.arguments);
      return await this.#act(attempt, permit, () => execution.run(args, permit), execution, { ...options, tool: request.tool });
    } catch (error) {
      request.signal?.throwIfAborted();
      if (execution.isPause?.(error) || execution.isHandover?.(error)) {
        throw error;
      }
      return this.#refusal(request, error);
    }
  }

  /** The result is checked before it is reported, so that Remit keeps only what the model was shown. */
  async #act<Result>(
    attempt: Attempt,
    permit: Permit,
    effect: () => Promise<Result>,
    execution: Execution<Result>,
    call: RequestOptions & { tool: string },
  ): Promise<Reply<Result>> {
    const check = (content: unknown) => {
      const target = { grantId: this.run.grant, tool: call.tool, structured: permit.decision.checkOutput === true };
      const options = { secrets: this.options.secrets, untrusted: permit.reported.tainted, traceparent: call.traceparent };
      return checkOutput(this.run.connection, target, content, options);
    };
    let result: Result;
    try {
      result = await permits.run(permit, effect);
    } catch (error) {
      if (execution.isHandover?.(error)) {
        await attempt.finish(permit, "succeeded");
        throw error;
      }
      if (execution.isPause?.(error)) {
        await attempt.finish(permit, "not_attempted");
        throw error;
      }
      const outcome = outcomeOf(error, permit.signal);
      const text = await check(new Error(messageOf(error))).then((checked) => checked.text, messageOf);
      await attempt.finish(permit, outcome, { checked_text: text, failed: true } satisfies Kept);
      permit.signal?.throwIfAborted();
      return { kind: "failure", text, error };
    }
    let kept: Kept | undefined;
    try {
      const content = execution.content ? execution.content(result) : result;
      const { text, changed } = await check(content);
      kept = { checked_text: text, failed: false, extra: execution.extra?.(result) };
      return { kind: "result", text, result, changed: changed || !isJson(content) };
    } finally {
      await attempt.finish(permit, "succeeded", kept);
    }
  }

  async #authorize(request: Request): Promise<Authorized> {
    const { call: given } = this.options;
    const toolCall = { tool: request.tool, toolCallId: request.toolCallId, arguments: request.arguments };
    const chosen = typeof given === "function" ? given(toolCall) : given;
    const options = { idempotencyKey: this.#key(request), ...chosen, clientAsks: false, signal: request.signal };
    const call = prepareCall(this.run, request.tool, request.arguments, options);
    const decisionId = await authorize(this.run.connection, call, options);
    return { call, decisionId, options: { traceparent: options.traceparent } };
  }

  /**
   * Some providers number their calls from zero in each answer, so an ID alone does not name a call. The parsed arguments would
   * not do, since a default such as the time differs when the same call is parsed again.
   */
  #key(request: Request): string | undefined {
    try {
      const parts = [
        request.scope ?? this.run.grant,
        request.tool,
        request.toolCallId,
        argumentsJson(request.written ?? request.arguments),
      ];
      return request.toolCallId ? `call:${createHash("sha256").update(JSON.stringify(parts)).digest("base64url")}` : undefined;
    } catch {
      // Arguments that cannot be written are denied when the call is prepared.
      return undefined;
    }
  }

  async #refusal(request: Request, error: unknown): Promise<Reply<never>> {
    if (error instanceof ApprovalRequired) {
      const pause = pauseOf(request, error);
      await this.options.onApproval?.(pause);
      return { kind: "refusal", text: `The call was not made: it is waiting for approval. ${error.message}`, error, pause };
    }
    if (error instanceof Duplicate) {
      return repeatOf(error);
    }
    if (error instanceof Denied) {
      return { kind: "refusal", text: `The call was denied (${error.reason || "unknown verdict"}). ${error.message}`, error };
    }
    if (error instanceof Withheld) {
      return { kind: "refusal", text: error.message, error };
    }
    // The cause can name hosts, so it goes to the program and not to the model.
    this.run.connection.warn("REMIT_CALL_FAILED", `A call of ${request.tool} was not made: ${messageOf(error)}`, error);
    return { kind: "refusal", text: "The call was not made, because its authorization could not be checked.", error };
  }
}

/** No framework can write a bigint, so a result that holds one goes to the model as text. */
function isJson(value: unknown): boolean {
  try {
    JSON.stringify(value);
    return true;
  } catch {
    return false;
  }
}

function pauseOf({ tool, toolCallId }: ToolCall, { approvalId, url, message }: ApprovalRequired): Pause {
  return { tool, toolCallId, approvalId, url, message };
}

function repeatOf(error: Duplicate): Reply<never> {
  const kept = error.result as Partial<Kept> | null | undefined;
  const text = kept?.checked_text;
  if (typeof text !== "string") {
    const outcome = error.outcome || "not known yet";
    return { kind: "refusal", text: `The call was made before, and was not repeated. Its outcome: ${outcome}.`, error };
  }
  return kept?.failed ? { kind: "failure", text, error } : { kind: "repeat", text, extra: kept?.extra };
}

/** A program may guard its tools anew for each conversation, so one client warns of a mismatch only once. */
async function reportMismatches(connection: Connection, tools: readonly ToolDefinition[], strict: boolean): Promise<void> {
  const messages = (await checkTools(connection, tools)).map((mismatch) => mismatch.message);
  if (strict && messages.length > 0) {
    throw new Error(`Tools do not fit their contracts:\n${messages.join("\n")}`);
  }
  const reported = reportedMismatches.get(connection) ?? new Set();
  reportedMismatches.set(connection, reported);
  for (const message of messages.filter((each) => !reported.has(each))) {
    reported.add(message);
    connection.warn("REMIT_MISMATCH", message);
  }
}

export function cannotGuard(name: unknown): TypeError {
  return new TypeError(`the tool ${JSON.stringify(name)} does not run in this process, so Remit cannot guard it; leave it out of the list`);
}

/** Runs a tool that streams to its end, since it is acting until then. What comes before has passed no check, and is dropped. */
export async function drain(output: unknown): Promise<{ last: unknown; returned: unknown }> {
  const iterator = (output as Partial<AsyncIterable<unknown>> | null | undefined)?.[Symbol.asyncIterator]?.();
  if (!iterator) {
    return { last: output, returned: output };
  }
  let last: unknown;
  for (;;) {
    const step = await iterator.next();
    if (step.done) {
      return { last, returned: step.value };
    }
    last = step.value;
  }
}
