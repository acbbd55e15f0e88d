import { randomUUID } from "node:crypto";
import { Attempt } from "./attempt.js";
import { authorize, type CallOptions, prepareCall } from "./call.js";
import type { Connection, RequestOptions } from "./connection.js";
import { changedNothing, Denied, denial, Unavailable } from "./errors.js";
import { parseJson, resultJson } from "./json.js";
import { type Checked, checkOutput, type OutputOptions } from "./output.js";
import { type Effect, requireEffect } from "./permit.js";
import { type HoldOptions, hold, type Reservation, release } from "./reservation.js";
import { type Amount, agentEntity, amounts, duration, type Entity, type Grant } from "./wire.js";

/** A tool's contract, as an agent is offered it. */
export interface Contract {
  name: string;
  description: string;
  inputSchema: object;
  /** For `contractDigest`. */
  digest: string;
  /** The whole contract, with the keys of a contract file. */
  definition: Record<string, unknown>;
}

/** What a sub-agent is given. It can never do more than its parent. */
export interface Delegation extends RequestOptions {
  /** The sub-agent's ID. */
  agent: string;
  /** The default is the parent's. */
  tools?: readonly string[];
  /** The default is the parent's. */
  resources?: readonly Entity[];
  /** The most that it may spend, by unit. What it spends also counts against the parent. */
  budgets?: Record<string, Amount>;
  /** The default is as long as the parent lasts. */
  ttlMs?: number;
  /** A Cedar expression that must hold for each of its calls. */
  condition?: string;
  /** How many further delegations may follow. The default is none. */
  maxHops?: number;
  label?: string;
  /** The same ID gives the same grant again, as for a run that resumes in another process. */
  requestId?: string;
}

interface ToolsPage {
  tools?: { name: string; description?: string; inputSchemaJson?: string; contractDigest?: string; contractJson?: string }[];
  reason?: string;
}

/** One agent under one grant. Get it from `Remit.run`. */
export class Run {
  /** The grant's ID. With `agent`, it gives this run again in another process. */
  readonly grant: string;
  readonly agent: string;
  /** @internal */
  readonly connection: Connection;

  /** @internal */
  constructor(connection: Connection, grant: string, agent: string) {
    this.connection = connection;
    this.grant = grant;
    this.agent = agent;
  }

  /** Returns a function that makes each call as `call` does. Its own options go on top of those given here. */
  tool<Args extends object = Record<string, unknown>, Result = unknown>(
    name: string,
    effect: Effect<Args, Result>,
    defaults: Omit<CallOptions, "idempotencyKey"> = {},
  ): (args: Args | string, options?: CallOptions) => Promise<Result> {
    return (args, options) => this.call(name, args, effect, { ...defaults, ...options });
  }

  /**
   * Authorizes a call, commits it, runs the effect and reports the outcome. The arguments are an object, or its JSON.
   *
   * If the effect ran, this returns its result or throws its error, unless the result is Withheld. If it did not run, this
   * throws Denied, ApprovalRequired, Duplicate, Unavailable, Refused or the signal's reason.
   */
  async call<Args extends object = Record<string, unknown>, Result = unknown>(
    tool: string,
    args: Args | string,
    effect: Effect<Args, Result>,
    options: CallOptions = {},
  ): Promise<Result> {
    requireEffect(effect);
    const call = prepareCall(this, tool, args, options);
    const decisionId = await authorize(this.connection, call, options);
    return new Attempt(this.connection, decisionId, options).perform(call, args, effect);
  }

  /** Authorizes a call and holds its cost, for `Remit.callReserved`. It throws what `call` does. */
  async reserve(tool: string, args: object | string, options: CallOptions & HoldOptions = {}): Promise<Reservation> {
    const call = prepareCall(this, tool, args, options);
    const decisionId = await authorize(this.connection, call, options);
    try {
      return await hold(this.connection, decisionId, call, options);
    } catch (error) {
      const unknownVerdict = error instanceof Denied && !changedNothing(error.decision);
      const mayBeHeld = unknownVerdict || error instanceof Unavailable || options.signal?.aborted;
      if (mayBeHeld) {
        // If this fails too, the hold runs out by itself.
        await release(this.connection, decisionId, { traceparent: options.traceparent }).catch(() => undefined);
      }
      throw error;
    }
  }

  /** Lists the contracts that the agent could use. It is never a permission. A grant that allows no call throws Denied. */
  async tools(options: RequestOptions & Pick<CallOptions, "facts"> = {}): Promise<Contract[]> {
    const request = { principal: agentEntity(this.agent), grantId: this.grant, factsJson: options.facts && resultJson(options.facts) };
    const contracts: Contract[] = [];
    for await (const page of this.connection.pages<ToolsPage>("DecisionService/ListTools", request, options)) {
      if (page.reason) {
        throw denial(page.reason, "The grant allows no call.");
      }
      for (const tool of page.tools ?? []) {
        contracts.push({
          name: tool.name,
          description: tool.description ?? "",
          inputSchema: JSON.parse(tool.inputSchemaJson || "{}"),
          digest: tool.contractDigest ?? "",
          definition: parseJson(tool.contractJson || "{}") as Record<string, unknown>,
        });
      }
    }
    return contracts;
  }

  /** Issues a grant below this one, and returns the sub-agent's run. */
  async delegate(child: Delegation): Promise<Run> {
    const inherit = !child.tools && !child.resources;
    const needsParent = child.ttlMs === undefined || (!inherit && !(child.tools && child.resources));
    const parent = needsParent ? (await getGrant(this.connection, this.grant, child)).spec : undefined;
    const scope = inherit ? { inherit } : { tools: child.tools ?? parent?.tools, resources: child.resources ?? parent?.resources };
    const end = child.ttlMs === undefined ? { expiresAt: parent?.expiresAt } : { ttl: duration(child.ttlMs) };
    const spec = {
      parentId: this.grant,
      subject: agentEntity(child.agent),
      budgets: amounts(child.budgets),
      condition: child.condition,
      maxHops: child.maxHops,
      label: child.label,
      ...scope,
      ...end,
    };
    const request = { spec, requestId: child.requestId ?? randomUUID() };
    const { grant } = await this.connection.send<{ grant: Grant }>("GrantService/IssueGrant", request, child);
    return new Run(this.connection, grant.id, child.agent);
  }

  /**
   * Validates, masks, cuts and marks a tool's result as its contract says, before the agent sees it. Given an Error, it
   * prepares the message. It throws Withheld if the result does not fit the contract's schema, or cannot be checked.
   */
  checkOutput(tool: string, result: unknown, options: OutputOptions = {}): Promise<Checked> {
    return checkOutput(this.connection, { grantId: this.grant, tool, structured: true }, result, options);
  }
}

/** @internal */
export async function getGrant(connection: Connection, grantId: string, options?: RequestOptions): Promise<Grant> {
  const { grant } = await connection.send<{ grant: Grant }>("GrantService/GetGrant", { grantId }, options);
  return grant;
}
