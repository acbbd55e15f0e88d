import { ExactNumber, plainSpelling, readNumber } from "./number.js";

const maxDepth = 64;

/** Writes a value as Remit's canonical JSON. What JSON.stringify would quietly change or drop is a TypeError here. */
export function canonicalJson(value: unknown, pointer = "", depth = 0): string {
  const refuse = (problem: string): never => {
    throw new TypeError(pointer ? `argument ${pointer} ${problem}` : `the arguments' value ${problem}`);
  };
  if (value instanceof ExactNumber || typeof value === "bigint") {
    return value.toString();
  }
  if (value instanceof Date && Number.isNaN(value.getTime())) {
    return refuse("is an invalid Date");
  }
  const plain = jsonForm(value);
  if (typeof plain === "number") {
    if (!Number.isFinite(plain)) {
      return refuse("is not a finite number");
    }
    if (Math.abs(plain) > Number.MAX_SAFE_INTEGER) {
      return refuse("is a number beyond 2^53, which may have been rounded already; it has to be a bigint or a string");
    }
    return plainSpelling(String(plain));
  }
  if (plain === null || typeof plain === "string" || typeof plain === "boolean") {
    return JSON.stringify(plain);
  }
  if (depth >= maxDepth) {
    return refuse(`is nested over ${maxDepth} deep, or contains itself`);
  }
  if (Array.isArray(plain)) {
    return `[${Array.from(plain, (item, index) => canonicalJson(item, `${pointer}/${index}`, depth + 1)).join(",")}]`;
  }
  const type = Object.prototype.toString.call(plain).slice("[object ".length, -1);
  if (type !== "Object") {
    return refuse(`has the type ${type}, which JSON cannot hold`);
  }
  const members = Object.entries(plain as object)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => ({ key, member, bytes: Buffer.from(key) }))
    .sort((a, b) => Buffer.compare(a.bytes, b.bytes))
    .map(({ key, member }) => `${JSON.stringify(key)}:${canonicalJson(member, `${pointer}/${escapeKey(key)}`, depth + 1)}`);
  return `{${members.join(",")}}`;
}

function escapeKey(key: string): string {
  return key.replaceAll("~", "~0").replaceAll("/", "~1");
}

function jsonForm(value: unknown): unknown {
  const toJSON = (value as { toJSON?: unknown } | null | undefined)?.toJSON;
  return typeof toJSON === "function" ? toJSON.call(value) : value;
}

/**
 * Writes a tool's result as JSON.stringify does, but with exact numbers, and with binary data as its size.
 * Every string, key and number passes through `mask`.
 */
export function resultJson(value: unknown, mask = (text: string): string => text, depth = 0): string {
  const quote = (text: string): string => JSON.stringify(mask(text).toWellFormed());
  if (value instanceof ExactNumber || typeof value === "bigint" || Number.isFinite(value)) {
    const text = String(value);
    return mask(text) === text ? text : quote(text);
  }
  if (ArrayBuffer.isView(value)) {
    return quote(`[${value.byteLength} bytes]`);
  }
  const plain = jsonForm(value);
  if (typeof plain === "string") {
    return quote(plain);
  }
  if (typeof plain !== "object" || plain === null) {
    return JSON.stringify(plain) ?? "null";
  }
  if (depth >= maxDepth) {
    throw new TypeError(`the result is nested over ${maxDepth} deep, or contains itself`);
  }
  if (Array.isArray(plain)) {
    return `[${Array.from(plain, (item) => resultJson(item, mask, depth + 1)).join(",")}]`;
  }
  const members = Object.entries(plain)
    .filter(([, member]) => member !== undefined && typeof member !== "function")
    .map(([key, member]) => `${quote(key)}:${resultJson(member, mask, depth + 1)}`);
  return `{${members.join(",")}}`;
}

/**
 * Reads JSON without rounding a number, and refuses a repeated key. Where `like` has a bigint, an ExactNumber or a Date,
 * so does the result.
 */
export function parseJson(text: string, like?: unknown): unknown {
  // Node 20 does not give a reviver a number's text. So JSON.parse checks the syntax, and the tokens are read again.
  JSON.parse(text);
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s"[\]{},:]+/g;
  const next = (): string => tokens.exec(text)?.[0] ?? "";

  function read(token: string, original: unknown, depth: number): unknown {
    if (/^[-\d]/.test(token)) {
      return readNumber(token, original);
    }
    if (token !== "[" && token !== "{") {
      const scalar: unknown = JSON.parse(token);
      return original instanceof Date && original.toJSON() === scalar ? new Date(original) : scalar;
    }
    if (depth >= maxDepth) {
      throw new SyntaxError(`JSON is nested over ${maxDepth} deep`);
    }
    const originals = original as Record<string, unknown> | null | undefined;
    if (token === "[") {
      const items: unknown[] = [];
      for (let item = next(); item !== "]"; item = next()) {
        items.push(read(item, originals?.[items.length], depth + 1));
      }
      return items;
    }
    const members = new Map<string, unknown>();
    for (let quoted = next(); quoted !== "}"; quoted = next()) {
      const key: string = JSON.parse(quoted);
      if (members.has(key)) {
        throw new SyntaxError("JSON has a key twice in one object");
      }
      members.set(key, read(next(), originals?.[key], depth + 1));
    }
    return Object.fromEntries(members);
  }

  return read(next(), like, 0);
}
