import type { Call } from "./call.js";
import type { Connection, RequestOptions } from "./connection.js";
import { requireAllow } from "./errors.js";
import { type Decision, duration } from "./wire.js";

/**
 * A call whose cost is held for later. It goes through a queue as JSON, arguments included, to any worker whose credential
 * has the same name. It is no permission: `callReserved` decides again.
 */
export interface Reservation {
  readonly decisionId: string;
  /** When the hold runs out, in RFC 3339. */
  readonly expiresAt: string;
  /** Only for this package to read. */
  readonly call: unknown;
}

export interface HoldOptions extends RequestOptions {
  /** How long to hold, from now. The default is the bundle's, which is 5 minutes unless it is set. */
  ttlMs?: number;
}

/** Returns a reservation's call. One that came from a queue may be anything. */
export function reservedCall(reservation: Reservation): Call {
  const call = reservation?.call as Call | undefined;
  if (typeof reservation?.decisionId !== "string" || !call?.message) {
    throw new TypeError("this is not a reservation; one that came as text needs JSON.parse first");
  }
  return call;
}

export async function hold(connection: Connection, decisionId: string, call: Call, options: HoldOptions): Promise<Reservation> {
  const request = { decisionId, call: call.message, ttl: duration(options.ttlMs || undefined) };
  const { decision } = await connection.send<{ decision?: Decision }>("DecisionService/Reserve", request, options);
  return { decisionId, expiresAt: requireAllow(decision).expiresAt ?? "", call };
}

export async function release(connection: Connection, decisionId: string, options?: RequestOptions): Promise<void> {
  await connection.send("DecisionService/Release", { decisionId }, options);
}
