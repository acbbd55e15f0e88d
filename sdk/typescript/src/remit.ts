import { type Answer, getApproval, type Question, waitForApproval } from "./approval.js";
import { Attempt } from "./attempt.js";
import { Connection, type RemitOptions, type RequestOptions } from "./connection.js";
import { checkTools, type Mismatch, type ToolDefinition } from "./definitions.js";
import { type Effect, requireEffect } from "./permit.js";
import { type HoldOptions, hold, type Reservation, release, reservedCall } from "./reservation.js";
import { getGrant, Run } from "./run.js";
import { agentEntity, duration, type Grant } from "./wire.js";

/** Names a run, by its grant or under one of the bundle's profiles. None of it may come from what the model wrote. */
export type RunOptions = RequestOptions & (ByGrant | ByProfile);

interface ByGrant {
  grant: string;
  /** The agent that you authenticated. The default is the grant's own, which takes a request to find. */
  agent?: string;
  user?: never;
}

interface ByProfile {
  user: string;
  agent: string;
  /** May be left out where only one fits. */
  profile?: string;
  /** The same name gives the same run. Use your ID of the conversation. */
  name?: string;
  /** May be left out if the credential has only one. */
  tenant?: string;
  /** The user's token for this agent. It is needed unless the profile has trust_enforcer. */
  userToken?: string;
  grant?: never;
}

/** Talks to one Remit server. Share one among all runs; it holds nothing that has to be closed. */
export class Remit {
  readonly #connection: Connection;

  constructor(options: RemitOptions = {}) {
    this.#connection = new Connection(options);
  }

  /** Returns a run. Under a profile, call it again with each fresh token of the user's. */
  async run(options: RunOptions): Promise<Run> {
    if (options.grant && !options.user) {
      const agent = options.agent ?? (await getGrant(this.#connection, options.grant, options)).spec.subject.id;
      return new Run(this.#connection, options.grant, agent);
    }
    if (options.grant || !options.user || !options.agent) {
      throw new TypeError("a run needs either a grant, or a user and an agent");
    }
    const { tenant, user, agent, profile, name, userToken } = options;
    const request = { tenant, user: { type: "User", id: user }, agent: agentEntity(agent), profile, name, userToken };
    const { grant } = await this.#connection.send<{ grant: Grant }>("GrantService/OpenRun", request, options);
    return new Run(this.#connection, grant.id, agent);
  }

  /**
   * Is `Run.call` for a reservation. Of all the workers that are handed one, at most one runs the effect. After Unavailable
   * the reservation may have ended, so make the call afresh.
   */
  async callReserved<Args extends object = Record<string, unknown>, Result = unknown>(
    reservation: Reservation,
    effect: Effect<Args, Result>,
    options: RequestOptions = {},
  ): Promise<Result> {
    requireEffect(effect);
    const call = reservedCall(reservation);
    return new Attempt(this.#connection, reservation.decisionId, options).perform(call, undefined, effect);
  }

  /** Decides again and keeps the hold longer, up to 24 hours from when it began. */
  async extend(reservation: Reservation, options: HoldOptions = {}): Promise<Reservation> {
    const call = reservedCall(reservation);
    return hold(this.#connection, reservation.decisionId, call, options);
  }

  /** Gives a hold back. It fails once the call is committed. */
  async release(reservation: Reservation, options?: RequestOptions): Promise<void> {
    await release(this.#connection, reservation.decisionId, options);
  }

  /** Returns a request's state, such as "approved", once it is not pending. Whatever it is, make the call again for the verdict. */
  waitForApproval(approvalId: string, options?: RequestOptions): Promise<string> {
    return waitForApproval(this.#connection, approvalId, options);
  }

  /** Returns an approval request if the bundle lets your own prompt put it to the user, and otherwise undefined. */
  async question(approvalId: string, options?: RequestOptions): Promise<Question | undefined> {
    const approval = await getApproval(this.#connection, approvalId, options);
    return approval?.clientMayAnswer ? approval : undefined;
  }

  /** Records the user's answer to a question. A prompt that was dismissed is no answer, so do not call this for one. */
  async answer(question: Question, answer: Answer, options?: RequestOptions): Promise<void> {
    const request = {
      approvalId: question.id,
      digest: question.digest,
      agreed: answer.agreed,
      reuse: answer.reuse && { duration: duration(answer.reuse.forMs), within: answer.reuse.within },
      tell: answer.tell?.toWellFormed(),
    };
    await this.#connection.send("ApprovalService/AnswerInClient", request, options);
  }

  /** Compares tools with their contracts, for a report at start-up. The list is empty if all of them fit. */
  checkTools(tools: readonly ToolDefinition[], options?: RequestOptions): Promise<Mismatch[]> {
    return checkTools(this.#connection, tools, options);
  }
}
