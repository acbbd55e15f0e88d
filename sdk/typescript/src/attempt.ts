import { randomUUID } from "node:crypto";
import type { Call } from "./call.js";
import type { Connection, RequestOptions } from "./connection.js";
import { changedNothing, messageOf, Refused, requireAllow, Unavailable, Withheld } from "./errors.js";
import { parseJson, resultJson } from "./json.js";
import { type Effect, type Outcome, Permit, permits, type Report } from "./permit.js";
import { amounts, type Decision } from "./wire.js";

interface CommitResponse {
  decision?: Decision;
  receipt?: string;
  receiptArgumentsJson?: string;
  toolArgumentsJson?: string;
}

const maxDetailBytes = 1 << 20;

/** One try at committing a decision. Its ID is secret, and is sent only to Remit. */
export class Attempt {
  readonly #id = randomUUID();

  constructor(
    private readonly connection: Connection,
    private readonly decisionId: string,
    private readonly options: RequestOptions,
  ) {}

  /** Commits, runs the effect and reports. `original` is the caller's arguments, whose types the canonical ones keep. */
  async perform<Args, Result>(call: Call, original: unknown, effect: Effect<Args, Result>): Promise<Result> {
    const { permit, args } = await this.commit(call, original);
    let result: Result;
    try {
      result = await permits.run(permit, () => effect(args as Args, permit));
    } catch (error) {
      await this.finish(permit, outcomeOf(error, permit.signal));
      throw error;
    }
    await this.finish(permit, "succeeded", call.keepResult ? result : undefined);
    return result;
  }

  /** Returns only if the effect may start now. The caller must then call finish. */
  async commit(call: Call, original: unknown): Promise<{ permit: Permit; args: unknown }> {
    let mayBeApplied = true;
    try {
      const request = { decisionId: this.decisionId, attemptId: this.#id, call: call.message, ...call.commit, insertDerived: true };
      const response = await this.connection.send<CommitResponse>("DecisionService/Commit", request, this.options);
      mayBeApplied = !changedNothing(response.decision);
      const allow = requireAllow(response.decision);
      const argumentsJson = response.receiptArgumentsJson || response.toolArgumentsJson || allow.argumentsJson || "{}";
      const permit = new Permit(allow, argumentsJson, response.receipt ?? "", this.options.signal);
      const args = parseJson(argumentsJson, original);
      this.#requireInTime(allow);
      return { permit, args };
    } catch (error) {
      if (mayBeApplied) {
        // This gives the Commit back, and refuses one that is still on its way.
        await this.#report({ outcome: "not_attempted" });
      }
      throw error;
    }
  }

  /**
   * Reports, even after a cancellation. A failure is only a warning, so that nobody repeats the effect because of it. The
   * exception is an untrusted result, which must not reach the agent while its run counts as clean.
   */
  async finish(permit: Permit, outcome: Outcome, keep?: unknown): Promise<void> {
    const report = { ...permit.reported, outcome: permit.reported.outcome ?? outcome };
    const recorded = await this.#report(report, keep);
    if (report.tainted && !recorded) {
      throw new Withheld("The call was made, but its untrusted result could not be recorded, and is withheld.");
    }
  }

  #requireInTime(allow: Decision): void {
    this.options.signal?.throwIfAborted();
    const inTime = Date.now() < Date.parse(allow.actBefore ?? "");
    if (!inTime) {
      throw new Unavailable(`Remit's permission ran out at ${allow.actBefore}, before it arrived; are the clocks in step?`);
    }
  }

  /** Leaves out any detail that Remit refuses, so that the outcome and the taint are recorded regardless. */
  async #report(report: Report & { outcome: Outcome }, keep?: unknown): Promise<boolean> {
    const warn = (what: string, error: unknown): void =>
      this.connection.warn("REMIT_REPORT_FAILED", `Remit did not record ${what} of ${this.decisionId}: ${messageOf(error)}`, error);
    const details = sendableDetails(report, keep, warn);
    const known = ["succeeded", "failed", "not_attempted"].includes(report.outcome);
    const outcome = known ? `OUTCOME_${report.outcome.toUpperCase()}` : "OUTCOME_UNKNOWN";
    for (;;) {
      try {
        const request = { decisionId: this.decisionId, attemptId: this.#id, outcome, tainted: Boolean(report.tainted) };
        const options = { traceparent: this.options.traceparent };
        await this.connection.send("DecisionService/Report", { ...request, ...Object.fromEntries(details) }, options);
        return true;
      } catch (error) {
        const field = error instanceof Refused ? error.field : "";
        if (!details.has(field)) {
          warn("the outcome", error);
          return false;
        }
        details.delete(field);
        warn(field, error);
      }
    }
  }
}

/** Returns a report's details by the names that Remit's errors use, less those that would fail it before Remit could name them. */
function sendableDetails(report: Report, keep: unknown, warn: (field: string, error: unknown) => void): Map<string, unknown> {
  const text = (value: unknown): string | undefined => (value == null ? undefined : String(value).toWellFormed());
  const writers: Record<string, () => unknown> = {
    used: () => (report.outcome === "succeeded" || report.outcome === "failed" ? amounts(report.used) : undefined),
    effect_ref: () => text(report.effectRef),
    error_code: () => text(report.errorCode),
    changed_resources: () => report.changed?.map(({ type, id }) => ({ type: text(type), id: text(id) })),
    result_json: () => (keep === undefined ? undefined : resultJson(keep)),
  };
  const details = new Map<string, unknown>();
  for (const [field, write] of Object.entries(writers)) {
    try {
      const value = write();
      const bytes = Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value ?? ""));
      if (bytes > maxDetailBytes) {
        throw new RangeError("it is larger than 1 MiB");
      }
      details.set(field, value);
    } catch (error) {
      warn(field, error);
    }
  }
  return details;
}

/** After a timeout or a cancellation, nobody knows whether the effect happened. Libraries wrap those, so causes count too. */
export function outcomeOf(error: unknown, signal: AbortSignal | undefined): Outcome {
  const seen = new Set<unknown>();
  for (let each = error; each && !seen.has(each); each = (each as Error).cause) {
    seen.add(each);
    const { name, code } = each as { name?: unknown; code?: unknown };
    if (/Abort|Timeout/.test(String(name)) || /ETIMEDOUT|_TIMEOUT$|ABORT|CANCELED/.test(String(code))) {
      return "unknown";
    }
  }
  return signal?.aborted ? "unknown" : "failed";
}
