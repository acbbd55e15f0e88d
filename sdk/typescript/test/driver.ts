// Turns the commands of the shared cases into calls of this package. ../../README.md has the protocol.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Guard } from "../src/adapters/guard.js";
import {
  ApprovalRequired,
  type CallOptions,
  Denied,
  Duplicate,
  type Permit,
  Refused,
  Remit,
  type Run,
  Unavailable,
  Withheld,
} from "../src/index.js";
import { canonicalJson, parseJson } from "../src/json.js";

/** The effect's own errors, to tell whether one came out unchanged. */
const raised = new WeakSet<object>();

function write(line: object): void {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

function effectOf(plan: any = {}) {
  return async (args: unknown, permit: Permit): Promise<unknown> => {
    permit.report({
      used: plan.used,
      effectRef: plan.effect_ref,
      errorCode: plan.error_code,
      tainted: plan.tainted,
      outcome: plan.outcome,
    });
    write({ effect: { arguments: canonicalJson(args), derived: canonicalJson(permit.derived), receipt: permit.receipt } });
    if (plan.then === "hang" && permit.signal) {
      await once(permit.signal, "abort");
      throw permit.signal.reason;
    }
    if (plan.then) {
      const error = plan.then === "time_out" ? new DOMException("too slow", "TimeoutError") : new Error(plan.message);
      raised.add(error);
      throw error;
    }
    return plan.value ? parseJson(plan.value) : undefined;
  };
}

/** Makes the call as an adapter does. */
async function show(run: Run, command: any, args: unknown, options: CallOptions): Promise<object> {
  const guard = await Guard.open(run, [], { secrets: command.call.secrets, call: options });
  const request = { tool: command.call.tool, toolCallId: undefined, arguments: args, signal: options.signal };
  const reply = await guard.call(request, { run: effectOf(command.effect) });
  if (reply.kind === "repeat") {
    return { result: "duplicate", shown: reply.text };
  }
  return { ...(reply.kind === "result" ? {} : answerFor(reply.error)), shown: reply.text };
}

async function perform(remit: Remit, command: any, signal: AbortSignal): Promise<object> {
  const { call = {}, child = {} } = command;
  const request = { signal, traceparent: call.traceparent };
  const options = {
    ...request,
    idempotencyKey: call.idempotency_key,
    extraCost: call.extra_cost,
    tainted: call.tainted,
    purpose: call.purpose,
    audience: call.audience,
    approvalWaitMs: call.approval_wait_ms,
    keepResult: true,
  };
  const args = parseJson(call.arguments ?? "{}") as object;
  const run = () => remit.run({ grant: call.grant, agent: call.agent });
  const reservation = command.reservation && JSON.parse(command.reservation);
  const ttlMs = command.ttl_ms;
  switch (command.op) {
    case "do":
      if (call.show) {
        return show(await run(), command, args, options);
      }
      await (await run()).call(call.tool, args, effectOf(command.effect), options);
      return {};
    case "reserve":
      return { reservation: JSON.stringify(await (await run()).reserve(call.tool, args, { ...options, ttlMs })) };
    case "extend":
      return { reservation: JSON.stringify(await remit.extend(reservation, { ...request, ttlMs })) };
    case "release":
      await remit.release(reservation, request);
      return {};
    case "do_reserved":
      await remit.callReserved(reservation, effectOf(command.effect), request);
      return {};
    case "wait":
      return { state: await remit.waitForApproval(command.approval_id, request) };
    case "tools":
      return { tools: (await (await run()).tools(request)).map((tool) => tool.name) };
    case "delegate":
      return { grant: (await (await run()).delegate({ ...request, ...child, ttlMs: child.ttl_ms })).grant };
    case "open_run":
      return { grant: (await remit.run({ ...request, ...command.run })).grant };
    default:
      throw new Error(`unknown op ${command.op}`);
  }
}

function answerFor(error: any): object {
  if (error instanceof Denied) {
    return { result: "denied", reason: error.reason, message: error.message };
  }
  if (error instanceof ApprovalRequired) {
    return { result: "approval_required", approval_id: error.approvalId, message: error.message };
  }
  if (error instanceof Duplicate) {
    const value = error.result === undefined ? undefined : canonicalJson(error.result);
    return { result: "duplicate", first_outcome: error.outcome, first_value: value };
  }
  if (error instanceof Refused) {
    return { result: "refused", code: error.code };
  }
  if (error instanceof Unavailable) {
    return { result: "unavailable" };
  }
  if (error instanceof Withheld) {
    return { result: "withheld" };
  }
  return raised.has(error) ? { result: "raised" } : { result: "crashed", message: String(error?.stack) };
}

let controller = new AbortController();
process.on("SIGINT", () => controller.abort());

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  controller = new AbortController();
  let reportFailed = false;
  let answer: { result?: string };
  try {
    const remit = new Remit({
      url: command.client.url,
      token: command.client.token,
      timeoutMs: command.client.timeout_ms,
      retryForMs: command.client.retry_for_ms,
      onWarning(warning) {
        reportFailed ||= warning.code === "REMIT_REPORT_FAILED";
      },
    });
    answer = { result: "ok", ...(await perform(remit, command, controller.signal)) };
  } catch (error) {
    const cancelled = controller.signal.aborted && error === controller.signal.reason;
    answer = cancelled ? { result: "cancelled" } : answerFor(error);
  }
  write({ ...answer, report_failed: reportFailed && answer.result !== "withheld" });
}
