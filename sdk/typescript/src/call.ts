import { waitForApproval } from "./approval.js";
import type { Connection, RequestOptions } from "./connection.js";
import { denial, messageOf, requireAllow } from "./errors.js";
import { withTimeout } from "./http.js";
import { canonicalJson } from "./json.js";
import { type Amount, agentEntity, amounts, type Decision, type Entity } from "./wire.js";

/** How one call is made. Only `purpose` may come from what the model wrote. */
export interface CallOptions extends RequestOptions {
  /** Names one effect, so that a repeat is a Duplicate. */
  idempotencyKey?: string;
  /** Has Remit keep the effect's result, up to 1 MiB, for `Duplicate.result`. */
  keepResult?: boolean;
  /** Amounts by unit, on top of the contract's cost. */
  extraCost?: Record<string, Amount>;
  /** How long to wait for people before throwing ApprovalRequired. */
  approvalWaitMs?: number;
  /** The agent's account of why, for approvers. */
  purpose?: string;
  /** The agent has seen untrusted content. */
  tainted?: boolean;
  /** Asks for a receipt that this upstream will accept. It covers `permit.argumentsJson`. */
  audience?: string;
  /** The contract that you expect. The default is the current one. */
  contractDigest?: string;
  /** The grant must belong to this tenant. */
  expectedTenant?: string;
  /** Entities of the types whose source is `caller`, in Cedar's JSON format. */
  facts?: readonly object[];
  /** What you know of the machine on which the call runs, for a tool that takes paths or a shell line. */
  site?: { workspace?: string; home?: string; links?: Record<string, string>; globs?: Record<string, { paths: string[] }> };
  /** Promises that, if `permit.decision.askUser` is set, the effect asks the user and acts only on a yes. */
  clientAsks?: boolean;
  /** For a tool that applies its schema's defaults itself. It then gets only those that the decision read. */
  omitDefaults?: boolean;
  /** With omitDefaults, JSON Pointers into the contract's inputSchema to defaults that the tool must still be given. */
  keepDefaults?: readonly string[];
}

/** A call, written down once so that each step sends the same. It is plain JSON. */
export interface Call {
  message: { principal: Entity; grantId: string; tool: string; argumentsJson: string; [field: string]: unknown };
  commit: { receiptAudience?: string; omitDefaults?: boolean; keepDefaults?: readonly string[] };
  keepResult?: boolean;
}

export function prepareCall(run: { agent: string; grant: string }, tool: string, args: unknown, options: CallOptions): Call {
  const message = {
    principal: agentEntity(run.agent),
    grantId: run.grant,
    tool,
    argumentsJson: argumentsJson(args),
    idempotencyKey: options.idempotencyKey,
    extraCost: amounts(options.extraCost),
    contractDigest: options.contractDigest,
    expectedTenant: options.expectedTenant,
    factsJson: options.facts && canonicalJson(options.facts),
    tainted: options.tainted,
    purpose: options.purpose?.toWellFormed(),
    site: structuredClone(options.site),
    clientAsks: options.clientAsks,
  };
  if (!tool.isWellFormed() || !message.argumentsJson.isWellFormed()) {
    throw denial("REASON_INVALID_ARGUMENTS", "The call is not valid Unicode.");
  }
  const commit = { receiptAudience: options.audience, omitDefaults: options.omitDefaults, keepDefaults: options.keepDefaults };
  return { message, commit, keepResult: options.keepResult };
}

/** Text is sent as it is, since it may be a model's own JSON, whose numbers nothing has rounded yet. */
export function argumentsJson(args: unknown): string {
  try {
    return typeof args === "string" ? args : canonicalJson(args === undefined ? {} : args);
  } catch (error) {
    throw denial("REASON_INVALID_ARGUMENTS", `The arguments are not valid: ${messageOf(error)}.`);
  }
}

/** Returns the ID of an allow, for which it waits as long as the options say. */
export async function authorize(connection: Connection, call: Call, options: CallOptions): Promise<string> {
  const waitUntil = performance.now() + (options.approvalWaitMs ?? 0);
  for (;;) {
    const { decision } = await connection.send<{ decision?: Decision }>("DecisionService/Authorize", { call: call.message }, options);
    const leftMs = waitUntil - performance.now();
    const mayWait = decision?.verdict === "VERDICT_APPROVAL_REQUIRED" && leftMs > 0;
    const answered = mayWait && (await answeredWithin(connection, decision.approvalId ?? "", leftMs, options));
    if (!answered) {
      return requireAllow(decision).id ?? "";
    }
  }
}

async function answeredWithin(connection: Connection, approvalId: string, waitMs: number, options: RequestOptions): Promise<boolean> {
  try {
    await withTimeout(waitMs, options.signal, (signal) => waitForApproval(connection, approvalId, { ...options, signal }));
    return true;
  } catch {
    options.signal?.throwIfAborted();
    return false;
  }
}
