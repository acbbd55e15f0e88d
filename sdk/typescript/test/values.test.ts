import assert from "node:assert/strict";
import { test } from "node:test";
import { ExactNumber } from "../src/index.js";
import { canonicalJson, parseJson } from "../src/json.js";
import { newRun } from "./world.js";

const { run } = await newRun();
const echo = run.tool("echo", (args: { value?: unknown }) => args.value);

test("values arrive exactly, with the types that they were given", async () => {
  const value = {
    small: 5n,
    large: -(10n ** 30n) - 1n,
    decimals: [new ExactNumber("0.10"), new ExactNumber("1.00000000000000000001"), 0.1 + 0.2, 1e-7],
    none: null,
    when: new Date(0),
    text: 'é😀"\\\n\u0000',
  };
  assert.deepEqual(await echo({ value: { ...value, absent: undefined } }), value);
});

test("JSON text keeps its digits, and the effect gets the contract's defaults", async () => {
  const value = await echo('{"value": [9007199254740991, 9007199254740993, 1.50, 6e1, 0.1234567890123456789, -0]}');
  assert.deepEqual(value, [9007199254740991, 9007199254740993n, 1.5, 60, new ExactNumber("0.1234567890123456789"), 0]);
  assert.deepEqual(await run.call("tune", {}, (args) => args), { rate: new ExactNumber("0.12345678901234567890123") });
});

test("a value that JSON would change is denied, by its place", async () => {
  const cycle: unknown[] = [];
  cycle.push(cycle);
  for (const value of [NaN, Infinity, 2 ** 53, [undefined], Array(1), new Map(), new Set(), new Date(NaN), () => 1, Symbol(), cycle]) {
    await assert.rejects(echo({ value }), { name: "Denied", reason: "invalid_arguments", message: /argument \/value/ });
  }
  for (const args of [{ value: "\ud800" }, '{"value": "\ud800"}', '{"value": 1, "value": 2}', "{", "[]"]) {
    await assert.rejects(echo(args), { name: "Denied", reason: "invalid_arguments" });
  }
});

test("a change to the arguments after the call began does not reach the effect", async () => {
  const args = { value: ["first"] };
  const calling = echo(args);
  args.value.push("second");
  assert.deepEqual(await calling, ["first"]);
});

test("a key named __proto__ is only a key", async () => {
  const value: any = await echo('{"value": {"__proto__": {"admin": true}}}');
  assert.equal(value.admin, undefined);
  assert.deepEqual(Object.keys(value), ["__proto__"]);
});

test("an ExactNumber refuses arithmetic, and anything but a number's text", () => {
  assert.throws(() => Number(new ExactNumber("1.5")), /rounded/);
  assert.equal(`${new ExactNumber("-1.250e2")}`, "-125");
  for (const text of ["", "1,5", '1,"admin":true', "0x10", "1e999", "1".repeat(401)]) {
    assert.throws(() => new ExactNumber(text), TypeError);
  }
});

test("megabytes of text pass", async () => {
  const value = 'line "one"\n'.repeat(200_000);
  assert.equal(await echo({ value }), value);
  await assert.rejects(echo({ value: value.repeat(2) }), { name: "Refused", code: "resource_exhausted" });
});

test("canonical JSON is spelt as the server spells it", async () => {
  let seed = 1;
  const below = (limit: number): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const digits = (): string => Array.from({ length: 1 + below(25) }, () => below(10)).join("");
  const characters = [...'aZ10 "\\/\b\f\n\u0001\u007f<é\u2028\uff5e😀'];
  const text = (): string => Array.from({ length: below(4) }, () => characters[below(characters.length)]).join("");
  const number = (): string =>
    `${below(2) ? "-" : ""}${BigInt(digits())}${below(2) ? `.${digits()}` : ""}${below(2) ? `e${below(600) - 300}` : ""}`;
  const keys = new Set(Array.from({ length: 1500 }, text));
  const sent = `{"mode": "", "value": {${[...keys].map((key) => `${JSON.stringify(key)}: [${number()}, true]`).join(", ")}}}`;
  const canonical = await run.call("echo", sent, (_, permit) => permit.argumentsJson);
  assert.equal(canonicalJson(parseJson(sent)), canonical);
});
