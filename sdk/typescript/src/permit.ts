import { AsyncLocalStorage } from "node:async_hooks";
import { isGeneratorFunction } from "node:util/types";
import { parseJson } from "./json.js";
import type { Amount, Decision, Entity } from "./wire.js";

/** What became of an effect. "not_attempted" gives the whole cost back; "unknown" stays charged until an operator settles it. */
export type Outcome = "succeeded" | "failed" | "not_attempted" | "unknown";

/** An effect's account of itself. It counts also if the effect then throws. */
export interface Report {
  /** The default is "succeeded". After an error it is "failed", or "unknown" if the error is a timeout or a cancellation. */
  outcome?: Outcome;
  /** What was really used, by unit. A unit that is left out is charged its whole cost. */
  used?: Record<string, Amount | undefined>;
  /** Such as a transaction ID; at most 1,000 bytes. */
  effectRef?: string;
  /** A short code for a failure; at most 200 bytes. */
  errorCode?: string;
  /** What the effect changed, for the log. */
  changed?: readonly Entity[];
  /** The result is untrusted content, which taints the run. */
  tainted?: boolean;
}

/** Allows an effect to act once, now. */
export class Permit {
  /** The contract's derived values. */
  readonly derived: Record<string, unknown>;
  readonly #receipt: string;
  /** @internal */
  reported: Report = {};

  /** @internal */
  constructor(decision: Decision, argumentsJson: string, receipt: string, signal: AbortSignal | undefined) {
    this.decision = decision;
    this.argumentsJson = argumentsJson;
    this.signal = signal;
    this.derived = parseJson(decision.derivedJson || "{}") as Record<string, unknown>;
    this.#receipt = receipt;
  }

  /** The rest of Commit's answer: the call's ID in the audit log, its resources and its cost. */
  readonly decision: Decision;
  /** The effect's arguments as canonical JSON, to pass on to an upstream. */
  readonly argumentsJson: string;
  /** The call's signal, for the effect to heed. */
  readonly signal: AbortSignal | undefined;

  /** A JWT for this one call; empty unless `audience` asked for it. It is a credential, so inspection does not show it. */
  get receipt(): string {
    return this.#receipt;
  }

  /** Adds to what Remit is told when the effect ends. Taint cannot be taken back. */
  report(details: Report): void {
    const { used, tainted } = this.reported;
    this.reported = { ...this.reported, ...details, used: { ...used, ...details.used }, tainted: tainted || details.tainted };
  }
}

/** Does what a call asks, with the arguments that the policies saw, and each derived value at its `into`. */
export type Effect<Args, Result> = (args: Args, permit: Permit) => Result | PromiseLike<Result>;

/** @internal */
export function requireEffect(effect: unknown): void {
  if (typeof effect !== "function") {
    throw new TypeError("the effect must be a function");
  }
  if (isGeneratorFunction(effect)) {
    throw new TypeError("the effect is a generator, which would act after its call has ended; run it to its end inside a function");
  }
}

/** @internal */
export const permits = new AsyncLocalStorage<Permit>();

/** Returns the permit of the effect that is running, for a tool that a framework calls. Outside an effect, it throws. */
export function currentPermit(): Permit {
  const permit = permits.getStore();
  if (!permit) {
    throw new Error("currentPermit() was called outside a tool that Remit guards");
  }
  return permit;
}
