// The parts of remit.v1 that this package reads and writes, as Connect spells them in JSON. An empty field is left out.

/** A Cedar entity, such as `{ type: "Invoice", id: "INV-1" }`. */
export interface Entity {
  type: string;
  id: string;
}

/** Remit's `Decision` message, as JSON. proto/remit/v1/decision.proto documents each field. */
export interface Decision {
  id?: string;
  verdict?: string;
  reason?: string;
  message?: string;
  policies?: string[];
  argumentsJson?: string;
  resources?: (Entity & { role?: string })[];
  derivedJson?: string;
  runId?: string;
  expiresAt?: string;
  actBefore?: string;
  replayed?: boolean;
  tiers?: string[];
  approvalId?: string;
  approvalUrl?: string;
  contractDigest?: string;
  cost?: Record<string, string>;
  shortfall?: { grantId?: string; limitId?: string; unit?: string; requested?: string; remaining?: string; retryAt?: string };
  firstCall?: CallStatus;
  askUser?: boolean;
  checkOutput?: boolean;
}

/** Remit's `CallStatus` message, as JSON. */
export interface CallStatus {
  decisionId?: string;
  tool?: string;
  state?: string;
  outcome?: string;
  cost?: Record<string, string>;
  charged?: Record<string, string>;
  effectRef?: string;
  errorCode?: string;
  resultJson?: string;
  tainted?: boolean;
}

export interface Grant {
  id: string;
  spec: { subject: Entity; tools?: string[]; resources?: Entity[]; expiresAt?: string; label?: string };
  balances?: { unit: string; limit: string; held: string; spent: string; remaining: string }[];
}

/** An amount of a unit. A string holds a decimal, such as "19.99". */
export type Amount = number | bigint | string | { readonly text: string };

/** Turns REASON_BUDGET_EXCEEDED into budget_exceeded. A value that is unset, or only a number, gives "". */
export function enumWord(value: unknown, prefix: string): string {
  const word = typeof value === "string" && value.startsWith(prefix) ? value.slice(prefix.length).toLowerCase() : "";
  return word === "unspecified" ? "" : word;
}

export function amounts(byUnit: Record<string, Amount | undefined> = {}): Record<string, string> {
  const given = Object.entries(byUnit).filter(([, amount]) => amount !== undefined);
  return Object.fromEntries(given.map(([unit, amount]) => [unit.toWellFormed(), String(amount).toWellFormed()]));
}

export function duration(milliseconds: number | undefined): string | undefined {
  return milliseconds === undefined ? undefined : `${(milliseconds / 1000).toFixed(3)}s`;
}

export function agentEntity(id: string): Entity {
  return { type: "Agent", id };
}
