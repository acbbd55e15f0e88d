import type { Connection, RequestOptions } from "./connection.js";
import { Unavailable } from "./errors.js";
import { pauseMs, sleep } from "./http.js";
import { type Entity, enumWord } from "./wire.js";

/** Remit's `Approval` message, as JSON. proto/remit/v1/approval.proto documents each field. */
export interface Question {
  id: string;
  digest: string;
  tool: string;
  title?: string;
  description?: string;
  argumentsJson?: string;
  derivedJson?: string;
  resources?: (Entity & { role?: string })[];
  cost?: Record<string, string>;
  purpose?: string;
  rules?: { tier?: string; message?: string }[];
  expiresAt?: string;
  reuseLimit?: string;
  suggestedWithin?: Entity;
}

/** What the user said to a question. None of it may come from the model. */
export interface Answer {
  /** False rejects the call, which then stays refused for the time of T2. */
  agreed: boolean;
  /** With a yes: allow later calls too, for no longer than the question's `reuseLimit`. */
  reuse?: { forMs: number; within?: Entity };
  /** With a no: what the agent is told. */
  tell?: string;
}

type Approval = Question & { state?: string; clientMayAnswer?: boolean };

export async function getApproval(connection: Connection, approvalId: string, options?: RequestOptions): Promise<Approval | undefined> {
  const request = { approvalId, skipNeeded: true };
  const response = await connection.send<{ approval?: Approval }>("ApprovalService/GetApproval", request, options);
  return response.approval;
}

export async function waitForApproval(connection: Connection, approvalId: string, options: RequestOptions = {}): Promise<string> {
  for (let tries = 0; ; tries++) {
    await sleep(pauseMs(tries), options.signal);
    try {
      const approval = await getApproval(connection, approvalId, options);
      const state = enumWord(approval?.state, "APPROVAL_STATE_");
      if (state !== "pending") {
        return state;
      }
    } catch (error) {
      // People take hours, so an outage does not end the wait.
      if (!(error instanceof Unavailable)) {
        throw error;
      }
    }
  }
}
