// The shared cases in ../../cases.yaml cover the life of a call. These are what only this package has.
import assert from "node:assert/strict";
import { getEventListeners, once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { inspect } from "node:util";
import { currentPermit, ReceiptVerifier, Remit } from "../src/index.js";
import { startServer } from "../src/testing.js";
import { losing, newRun, scratch, server } from "./world.js";

const invoice = (amount: number) => ({ invoice_id: "INV-1", amount });
const nothing = () => undefined;

async function listen(t: TestContext, handler: RequestListener): Promise<string> {
  const mock = createServer(handler).listen(0, "127.0.0.1");
  t.after(() => mock.close().closeAllConnections());
  await once(mock, "listening");
  return `http://127.0.0.1:${(mock.address() as AddressInfo).port}`;
}

test("a token goes in clear only on loopback, or when asked", () => {
  for (const url of ["http://remit.example", "http://127.0.0.1.example", "http://localhost.example"]) {
    assert.throws(() => new Remit({ url, token: "t" }), /must use https/);
    assert.throws(() => new ReceiptVerifier({ url, audience: "a" }), /must use https/);
    new Remit({ url, token: "t", insecure: true });
  }
  for (const url of ["https://remit.example/base/", "http://localhost:1", "http://[::1]:1", "http://127.0.0.2"]) {
    new Remit({ url, token: "t" });
  }
});

test("a token does not go in clear to a proxy that Node is told to use", (t) => {
  const { env } = process;
  t.after(() => Object.assign(process, { env }));
  const connect = (variables: object, url = "http://127.0.0.1:7412") => {
    process.env = { HTTP_PROXY: "http://proxy.example", ...variables };
    new Remit({ url, token: "t" });
  };
  for (const on of [{ NODE_USE_ENV_PROXY: "1" }, { NODE_OPTIONS: "--use-env-proxy" }]) {
    assert.throws(() => connect(on), /add 127.0.0.1 to no_proxy/);
    assert.throws(() => connect({ ...on, no_proxy: "localhost", NO_PROXY: "127.0.0.1" }), /no_proxy/);
    connect({ ...on, NO_PROXY: "localhost, 127.0.0.1" });
    connect(on, "https://remit.example");
  }
  connect({});
});

test("a bad address or token is refused without being quoted, and a token from a file is read", async () => {
  const unquoted = (error: Error) => error instanceof TypeError && !inspect(error).includes("hunter2");
  assert.throws(() => new Remit({ url: "https://me:hunter2@remit.example", token: "t" }), unquoted);
  assert.throws(() => new Remit({ url: "hunter2:7411", token: "t" }), unquoted);
  assert.throws(() => new Remit({ url: server.url, token: "hunter2\nmore" }), unquoted);
  assert.throws(() => new Remit({ url: server.url, token: "" }), /REMIT_TOKEN/);
  const { run } = await newRun({ token: `\ufeff${server.token}\r\n` });
  assert.equal(run.agent, "billing");
});

test("no credential shows in an inspected object or an error", async (t) => {
  const { remit, run } = await newRun();
  const permit = await run.call("echo", {}, (_, given) => given, { audience: "upstream" });
  const url = await listen(t, (request, response) => {
    response.writeHead(401).end(JSON.stringify({ code: "unauthenticated", message: `bad ${request.headers.authorization}` }));
  });
  const refused = await new Remit({ url, token: server.token }).run({ grant: "g" }).catch((error) => error);
  const leaky = async (_: unknown, init?: RequestInit) => Promise.reject(Object.assign(new Error("down"), { init }));
  const lost = await new Remit({ url, token: server.token, fetch: leaky, retryForMs: 0 }).run({ grant: "g" }).catch((error) => error);
  assert.deepEqual([refused.code, lost.name], ["unauthenticated", "Unavailable"]);
  const objects = [remit, run, permit, server, refused, lost];
  const shown = inspect(objects, { depth: null, showHidden: true }) + JSON.stringify(objects);
  assert.ok(permit.receipt && !shown.includes(permit.receipt));
  assert.ok(!shown.includes(server.token));
});

test("a redirect is not followed, for a call or for keys", async (t) => {
  let followed = 0;
  const target = await listen(t, (_, response) => response.end(String(followed++)));
  const url = await listen(t, (_, response) => response.writeHead(307, { location: target }).end());
  await assert.rejects(new Remit({ url, token: server.token, retryForMs: 0 }).run({ grant: "g" }), {
    name: "Unavailable",
    message: /redirect/,
  });
  const { run } = await newRun();
  const receipt = await run.call("echo", {}, (_, permit) => permit.receipt, { audience: "a" });
  await assert.rejects(new ReceiptVerifier({ url, audience: "a" }).verify(receipt, "echo", {}), { name: "Unavailable" });
  assert.equal(followed, 0);
});

test("an effect that would act after its call, or is no function, is refused before it is charged", async () => {
  const { remit, run, spent } = await newRun();
  const reservation = await run.reserve("refund", invoice(5));
  for (const effect of [function* () {}, async function* () {}, {} as never]) {
    await assert.rejects(run.call<object, unknown>("refund", invoice(5), effect), TypeError);
    await assert.rejects(remit.callReserved<object, unknown>(reservation, effect), TypeError);
  }
  assert.equal(await spent(), "0");
  await remit.callReserved(reservation, nothing);
  assert.equal(await spent(), "5");
});

test("the trace context goes with each request, and a broken one fails nothing", async () => {
  const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
  const sent = new Set<string>();
  const { run } = await newRun({
    traceContext: () => ({ traceparent, tracestate: "a=b" }),
    fetch(url, init) {
      const headers = new Headers(init?.headers);
      sent.add(`${headers.get("traceparent")} ${headers.get("tracestate")}`);
      return fetch(url, init);
    },
  });
  await run.call("echo", {}, nothing);
  assert.deepEqual([...sent], [`${traceparent} a=b`]);
  await run.call("echo", {}, nothing, { traceparent: "x\r\nauthorization: y" });
  assert.ok(sent.has("null null"));
});

test("a run needs a grant, or a user and an agent, and one name gives one run", async () => {
  for (const options of [{}, { grant: undefined }, { user: "dana" }, { grant: "g", user: "dana", agent: "billing" }]) {
    await assert.rejects(server.remit.run(options as any), /either a grant/);
  }
  const open = (user: string, name: string) => server.remit.run({ tenant: "acme", user, agent: "billing", profile: "support", name });
  assert.equal((await open("dana", "a")).grant, (await open("dana", "a")).grant);
  assert.notEqual((await open("dana", "a")).grant, (await open("dana", "b")).grant);
  await assert.rejects(open("eli", "a"), { name: "Refused", code: "permission_denied", reason: "NO_PROFILE" });
});

test("a sub-agent has what is left out from its parent, and spends the parent's budget", async () => {
  const { run, spent } = await newRun();
  const whole = await run.delegate({ agent: "helper" });
  assert.equal((await whole.tools()).length, (await run.tools()).length);
  const child = await run.delegate({ agent: "helper", tools: ["refund"], budgets: { usd: 10 }, requestId: run.grant });
  await child.call("refund", invoice(10), nothing);
  await assert.rejects(child.call("refund", invoice(1), nothing), { reason: "budget_exceeded" });
  await assert.rejects(child.call("echo", {}, nothing), { reason: "tool_not_granted" });
  assert.equal(await spent(), "10");
  const again = await run.delegate({ agent: "helper", tools: ["refund"], budgets: { usd: 10 }, requestId: run.grant });
  assert.equal(again.grant, child.grant);
});

test("the user answers in the program's own prompt only where the bundle allows it", async () => {
  const { remit, run } = await newRun();
  const sign = run.tool("sign", () => "signed");
  const question = await remit.question((await sign({}).catch((error) => error)).approvalId);
  assert.ok(question);
  await remit.answer(question, { agreed: true });
  assert.equal(await sign({}), "signed");
  const large = await run.call("refund", invoice(150), nothing).catch((error) => error);
  assert.equal(await remit.question(large.approvalId), undefined);
  assert.equal(await run.call("sign", {}, (_, permit) => permit.decision.askUser, { clientAsks: true }), true);
});

test("omitDefaults leaves the defaults to the tool", async () => {
  const { run } = await newRun();
  assert.deepEqual(await run.call("echo", {}, (args) => args, { omitDefaults: true }), {});
  assert.deepEqual(await run.call("echo", {}, (args) => args), { mode: "plain" });
});

test("each concurrent effect has its own permit, and none is left on the signal", async () => {
  const { run, spent } = await newRun();
  const { signal } = new AbortController();
  const refund = run.tool("refund", async ({ amount }: { amount: number }) => {
    await new Promise(setImmediate);
    currentPermit().report({ used: { usd: amount / 2 } });
  });
  await Promise.all([2, 4, 6].map((amount) => refund(invoice(amount), { signal })));
  assert.equal(await spent(), "6");
  assert.deepEqual(getEventListeners(signal, "abort"), []);
  assert.throws(currentPermit, /outside/);
});

test("a wrapped timeout is an unknown outcome, and any other error a failure", async () => {
  const { run, outcomes } = await newRun();
  const timeout = new TypeError("fetch failed", { cause: Object.assign(new Error("slow"), { code: "UND_ERR_HEADERS_TIMEOUT" }) });
  for (const error of [timeout, new Error("declined"), undefined]) {
    await assert.rejects(
      run.call("echo", {}, () => Promise.reject(error)),
      (thrown) => thrown === error,
    );
  }
  assert.deepEqual(await outcomes(), ["failed", "failed", "unknown"]);
});

test("a result that cannot be kept costs only a warning, even if its handler throws", async (t) => {
  const emitted = t.mock.method(process, "emitWarning", nothing);
  const { run, outcomes } = await newRun({ onWarning: () => assert.fail("a faulty handler") });
  const cycle: unknown[] = [];
  cycle.push(cycle);
  for (const result of [cycle, "x".repeat(5 << 20)]) {
    assert.equal(await run.call("echo", {}, () => result, { keepResult: true }), result);
  }
  assert.deepEqual(await outcomes(), ["succeeded", "succeeded"]);
  assert.equal(emitted.mock.callCount(), 2);
});

test("checkOutput gives the masked value and its text, and withholds what it cannot check", async () => {
  const { run } = await newRun();
  const checked = await run.checkOutput("customer", { id: 2n ** 60n, phone: "555 0100", pin: 987654 }, { secrets: ["987654"] });
  assert.deepEqual((checked.value as any).id, 2n ** 60n);
  assert.doesNotMatch(checked.text + inspect(checked.value), /0100|987654/);
  assert.deepEqual(await run.checkOutput("echo", "plain"), { text: "plain", value: undefined, changed: false });
  const cut = await newRun(losing("CheckOutput"));
  await assert.rejects(cut.run.checkOutput("echo", "plain"), { name: "Withheld" });
});

test("a receipt passes once, for its own audience, tool and arguments", async (t) => {
  const { run } = await newRun();
  const child = await run.delegate({ agent: "helper" });
  const mint = () => child.call("echo", { value: 2n ** 60n }, (_, permit) => permit.receipt, { audience: "payments" });
  const body = '{ "value": 1152921504606846976.0, "mode": "\\u0070lain" }';
  const verifier = new ReceiptVerifier({ url: server.url, audience: "payments" });
  const [token, other] = [await mint(), await mint()];
  const [header, payload] = token.split(".");
  const unsigned = Buffer.from('{"alg":"none","typ":"remit-receipt+jwt"}').toString("base64url");
  const refusals: [string, string, string, RegExp][] = [
    [token, "refund", body, /another tool/],
    [token, "echo", body.replace("976", "977"), /other arguments/],
    [token, "echo", body.replace("{", '{"value": 1,'), /other arguments/],
    [`${header}.${payload}.${other.split(".")[2]}`, "echo", body, /no key/],
    [`${unsigned}.${payload}.x`, "echo", body, /not one of/],
    [undefined as any, "echo", body, /not one of/],
  ];
  for (const [receipt, tool, args, message] of refusals) {
    await assert.rejects(verifier.verify(receipt, tool, args), { name: "BadReceipt", message });
  }
  await assert.rejects(new ReceiptVerifier({ url: server.url, audience: "mail" }).verify(token, "echo", body), /another audience/);
  const receipt = await verifier.verify(token, "echo", body);
  assert.deepEqual([receipt.tenant, receipt.user, receipt.agents, receipt.runId], ["acme", "dana", ["billing", "helper"], run.grant]);
  await assert.rejects(verifier.verify(token, "echo", body), /already used/);
  t.mock.method(Date, "now", () => receipt.expiresAt.getTime() + 60_000);
  await assert.rejects(verifier.verify(other, "echo", body), /expired/);
});

test("a verifier learns a new key from its first receipt", async () => {
  const { run } = await newRun();
  const verifier = new ReceiptVerifier({ url: server.url, audience: "a" });
  const send = () => run.call("echo", {}, (args, permit) => verifier.verify(permit.receipt, "echo", args), { audience: "a" });
  await send();
  await server.admin("AdminService/RotateSigningKey");
  assert.equal((await send()).user, "dana");
});

test("the test helper says why a server did not start", async () => {
  await assert.rejects(startServer({ policies: scratch, binary: `${scratch}/missing` }), /REMIT_BIN/);
  await assert.rejects(startServer({ policies: `${scratch}/missing` }), /exited with.*missing/s);
});

test("the test helper keeps the settings of Remit and of OpenTelemetry from the server", async (t) => {
  const binary = `${scratch}/print-environment`;
  await writeFile(binary, "#!/bin/sh\nenv | grep _PROBE= >&2\nexit 1\n", { mode: 0o700 });
  for (const name of ["REMIT_PROBE", "OTEL_PROBE", "OTHER_PROBE"]) {
    process.env[name] = "1";
    t.after(() => delete process.env[name]);
  }
  await assert.rejects(startServer({ policies: scratch, binary }), { message: "remit serve exited with 1:\nOTHER_PROBE=1\n" });
});
