import { parseJson } from "./json.js";
import { type Decision, enumWord } from "./wire.js";

/** No, or a verdict that this version does not know. The effect did not run. The message is safe to show the agent. */
export class Denied extends Error {
  override readonly name = "Denied";
  /** Such as "budget_exceeded". It is empty for an unknown verdict. */
  readonly reason: string;

  constructor(readonly decision: Decision) {
    super(decision.message || "The call is not allowed.");
    this.reason = enumWord(decision.reason, "REASON_");
  }
}

/** Not until people approve; then make the same call again. The effect did not run. The message is safe to show the agent. */
export class ApprovalRequired extends Error {
  override readonly name = "ApprovalRequired";
  readonly approvalId: string;
  /** Where people answer. It is empty if the server has no console. */
  readonly url: string;

  constructor(readonly decision: Decision) {
    super(decision.message || "The call needs approval.");
    this.approvalId = decision.approvalId ?? "";
    this.url = decision.approvalUrl ?? "";
  }
}

/** The idempotency key has had its effect, which did not run again. The message is safe to show the agent. */
export class Duplicate extends Error {
  override readonly name = "Duplicate";
  /** The first call's outcome, such as "succeeded". It is empty until that call is reported. */
  readonly outcome: string;

  constructor(readonly decision: Decision) {
    super(decision.message || "The call has already been made.");
    this.outcome = enumWord(decision.firstCall?.outcome, "OUTCOME_");
  }

  /** The first call's result, if it was made with `keepResult`. */
  get result(): unknown {
    const kept = this.decision.firstCall?.resultJson;
    return kept ? parseJson(kept) : undefined;
  }
}

/** No answer could be had. The effect did not run, and the call may be made again. The message is not for the agent. */
export class Unavailable extends Error {
  override readonly name = "Unavailable";
}

/** Remit refused the credential or the request itself. The effect did not run. */
export class Refused extends Error {
  override readonly name = "Refused";

  /**
   * @param code Connect's code, such as "unauthenticated".
   * @param reason A stable word for the cause, such as "MISSING_ROLE"; may be empty.
   * @param field The field at fault; may be empty.
   */
  constructor(
    message: string,
    readonly code: string,
    readonly reason = "",
    readonly field = "",
  ) {
    super(message);
  }
}

/** The effect ran, but the agent may not see its result. Do not repeat the call. The message is safe to show the agent. */
export class Withheld extends Error {
  override readonly name = "Withheld";
}

/** A receipt does not show that Remit allowed this call. */
export class BadReceipt extends Error {
  override readonly name = "BadReceipt";
}

/** Returns an allow, and throws for everything else. */
export function requireAllow(decision: Decision = {}): Decision {
  switch (decision.verdict) {
    case "VERDICT_ALLOW":
      return decision;
    case "VERDICT_APPROVAL_REQUIRED":
      throw new ApprovalRequired(decision);
    case "VERDICT_DUPLICATE":
      throw new Duplicate(decision);
    default:
      throw new Denied(decision);
  }
}

/** Whether Remit certainly charged and held nothing. A repeated Commit can be refused although the first was applied. */
export function changedNothing(decision: Decision | undefined): boolean {
  const refusals = ["VERDICT_DENY", "VERDICT_APPROVAL_REQUIRED", "VERDICT_DUPLICATE"];
  return refusals.includes(decision?.verdict ?? "") && !decision?.replayed;
}

/** A denial that does not come from a decision of the server's. */
export function denial(reason: string, message: string): Denied {
  return new Denied({ verdict: "VERDICT_DENY", reason, message });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
