const maxExponent = 308;
const maxNumberLength = 400;
const jsonNumber = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

/** A decimal with more digits than a `number` holds. It goes to Remit as a JSON number, digit for digit. */
export class ExactNumber {
  /** The number with no exponent and no needless zero. */
  readonly text: string;

  constructor(text: string) {
    this.text = plainSpelling(text);
  }

  toString(): string {
    return this.text;
  }

  /** JSON.stringify cannot write such a number, so it gets a string. */
  toJSON(): string {
    return this.text;
  }

  /** Arithmetic and comparisons throw, because they would round. */
  valueOf(): never {
    throw new TypeError("An ExactNumber would be rounded here. Give its text to a decimal library.");
  }
}

/** Spells a JSON number as Remit's canonical arguments do. */
export function plainSpelling(text: string): string {
  const parts = text.length <= maxNumberLength ? jsonNumber.exec(text) : null;
  if (!parts) {
    throw new TypeError(`not a number such as 12 or 19.99, of at most ${maxNumberLength} characters`);
  }
  const [, sign = "", whole = "", fraction = "", exponent = "0"] = parts;
  const shift = Number(exponent);
  if (Math.abs(shift) > maxExponent) {
    throw new TypeError(`a number's exponent is beyond ${maxExponent}`);
  }
  const point = whole.length + shift;
  const digits = "0".repeat(Math.max(-point, 0)) + (whole + fraction).padEnd(point, "0");
  const before = digits.slice(0, Math.max(point, 0)).replace(/^0+/, "") || "0";
  const after = digits.slice(Math.max(point, 0)).replace(/0+$/, "");
  const plain = after ? `${before}.${after}` : before;
  return plain === "0" ? plain : sign + plain;
}

/** Reads a JSON number without rounding it. It keeps the type of `like`, the value that the caller had in its place. */
export function readNumber(text: string, like: unknown): number | bigint | ExactNumber {
  const plain = plainSpelling(text);
  if (like instanceof ExactNumber) {
    return new ExactNumber(plain);
  }
  const number = Number(plain);
  if (!plain.includes(".")) {
    return Number.isSafeInteger(number) && typeof like !== "bigint" ? number : BigInt(plain);
  }
  // Below this, a number's exponent is beyond what plainSpelling takes.
  const inRange = Number.isFinite(number) && Math.abs(number) >= 1e-308;
  return inRange && plainSpelling(String(number)) === plain ? number : new ExactNumber(plain);
}
