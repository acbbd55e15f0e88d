import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { type Client, Code, ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { type CallSchema, Outcome } from "./gen/remit/v1/call_pb.js";
import { Verdict } from "./gen/remit/v1/common_pb.js";
import { type Decision, DecisionService } from "./gen/remit/v1/decision_pb.js";

export type Remit = Client<typeof DecisionService>;
export type Call = MessageInitShape<typeof CallSchema>;

/** Any verdict but an allow. The effect did not run. */
export class Refused extends Error {
  constructor(readonly decision: Decision | undefined) {
    super(decision?.message);
  }
}

export function connect(baseUrl: string, token: string): Remit {
  const transport = createConnectTransport({
    baseUrl,
    useBinaryFormat: true,
    defaultTimeoutMs: 10_000,
    interceptors: [
      (next) => (request) => {
        request.header.set("Authorization", `Bearer ${token}`);
        return next(request);
      },
    ],
  });
  return createClient(DecisionService, transport);
}

/** Runs the effect at most once, and only after Commit allows it. */
export async function enforce<T>(remit: Remit, call: Call, effect: (allow: Decision) => Promise<T>): Promise<T> {
  const authorized = allowed(await retry(() => remit.authorize({ call })));
  const attempt = { decisionId: authorized.id, attemptId: randomUUID() };
  let outcome = Outcome.NOT_ATTEMPTED;
  try {
    const committed = allowed(await retry(() => remit.commit({ ...attempt, call })));
    if (!committed.actBefore || Date.now() >= timestampMs(committed.actBefore)) {
      throw new Error("the permission ran out before it arrived");
    }
    outcome = Outcome.UNKNOWN; // An effect that throws may still have happened.
    const result = await effect(committed);
    outcome = Outcome.SUCCEEDED;
    return result;
  } finally {
    // A lost report must not look like a failed effect. The call stays charged, and is listed.
    await retry(() => remit.report({ ...attempt, outcome })).catch(console.error);
  }
}

function allowed({ decision }: { decision?: Decision }): Decision {
  if (decision?.verdict !== Verdict.ALLOW) {
    throw new Refused(decision);
  }
  return decision;
}

const unanswered: Code[] = [Code.Unavailable, Code.DeadlineExceeded, Code.Unknown];

/** Repeats the very same request, so that a Commit whose reply was lost is charged once. */
async function retry<T>(request: () => Promise<T>): Promise<T> {
  for (let pauseMs = 100; ; pauseMs *= 2) {
    try {
      return await request();
    } catch (error) {
      if (pauseMs > 2000 || !unanswered.includes(ConnectError.from(error).code)) {
        throw error;
      }
      await sleep(pauseMs);
    }
  }
}
