import type { Connection, RequestOptions } from "./connection.js";
import { messageOf, Withheld } from "./errors.js";
import { parseJson, resultJson } from "./json.js";

/** How a result is checked. */
export interface OutputOptions extends RequestOptions {
  /** Texts to hide wherever they appear, such as the tool's own credential. They are not sent to Remit. */
  secrets?: readonly string[];
  /** Marks the result as untrusted, even if the contract does not say to. */
  untrusted?: boolean;
}

/** A result that the agent may see. */
export interface Checked {
  /** All that a model should read: the result as text, and then notes on what was done to it. */
  text: string;
  /** The structured result. It is undefined for plain text, and if masks or the size cap took it out of its schema. */
  value: unknown;
  /** Something was masked, cut or marked. */
  changed: boolean;
}

interface CheckOutputResponse {
  text?: string[];
  structuredJson?: string;
  notes?: string[];
  withheld?: string;
}

/**
 * Has Remit check a result, or the message of an Error. It throws Withheld whenever it cannot vouch for the result.
 * `structured` can be false where the contract has no rules for results, which halves the request.
 */
export async function checkOutput(
  connection: Connection,
  call: { grantId: string; tool: string; structured: boolean },
  result: unknown,
  options: OutputOptions,
): Promise<Checked> {
  let response: CheckOutputResponse;
  let text: string;
  let value: unknown;
  try {
    const failed = result instanceof Error;
    const content = failed ? result.message : result;
    const { mask, hasMasked } = secretMasker(options.secrets ?? []);
    const isText = typeof content === "string";
    text = isText ? mask(content).toWellFormed() : resultJson(content, mask);
    const structured = call.structured && !failed && (!isText || holdsJson(text));
    const { grantId, tool } = call;
    const flags = { failed, masked: hasMasked(), untrusted: Boolean(options.untrusted) };
    const request = { grantId, tool, text: [text], structuredJson: structured ? text : undefined, ...flags };
    response = await connection.send<CheckOutputResponse>("DecisionService/CheckOutput", request, options);
    value = response.structuredJson ? parseJson(response.structuredJson) : undefined;
  } catch (error) {
    options.signal?.throwIfAborted();
    connection.warn("REMIT_CALL_FAILED", `A result of ${call.tool} could not be checked: ${messageOf(error)}`, error);
    throw new Withheld("The call was made, but its result could not be checked, and is withheld.", { cause: error });
  }
  if (response.withheld || !response.text) {
    throw new Withheld(`The call was made, but its result is withheld: ${response.withheld || "it was not checked"}`);
  }
  const shown = [...response.text, ...(response.notes ?? [])].filter((block) => block !== "").join("\n\n");
  return { text: shown, value, changed: shown !== text };
}

/** Tools often return a structured result as its JSON, and the contract's schema and fields are then about that. */
function holdsJson(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && parseJson(text) !== undefined;
  } catch {
    return false;
  }
}

function secretMasker(secrets: readonly string[]): { mask: (text: string) => string; hasMasked: () => boolean } {
  // A secret that was read from a file ends in a line break, which a result would not repeat.
  const trimmed = secrets.filter(Boolean).map((secret) => secret.trim());
  // The longest comes first, so that a secret which starts with another is hidden whole.
  const forms = [...new Set(trimmed.filter(Boolean).flatMap(spellings))].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");
  let masked = false;
  const mask = (text: string): string => {
    const hidden = forms.length > 0 ? text.replace(pattern, "[masked secret]") : text;
    masked ||= hidden !== text;
    return hidden;
  };
  return { mask, hasMasked: () => masked };
}

/** The ways in which a tool is likely to repeat a secret. Languages differ in what they escape in a URL. */
function spellings(secret: string): string[] {
  const component = encodeURIComponent(secret.toWellFormed());
  const strict = component.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
  const bytes = Buffer.from(secret);
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    component,
    strict,
    strict.replaceAll("%20", "+"),
    strict.replace(/%(24|26|2B|3A|3D|40)/g, decodeURIComponent),
    new URLSearchParams([["", secret]]).toString().slice(1),
    bytes.toString("base64").replaceAll("=", ""),
    bytes.toString("base64url"),
  ];
}
