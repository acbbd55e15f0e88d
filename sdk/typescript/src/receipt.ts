import { createHash, createPublicKey, type JsonWebKey, type KeyObject, verify } from "node:crypto";
import { BadReceipt, messageOf, Unavailable } from "./errors.js";
import { defaultTimeoutMs, serverUrl, sleep, withTimeout } from "./http.js";
import { canonicalJson, parseJson } from "./json.js";

/** Remit's word that a call was committed. */
export interface Receipt {
  /** Names the call in the audit log, and makes a good idempotency key. */
  decisionId: string;
  tenant: string;
  user: string;
  /** The chain of agents, the caller last. */
  agents: string[];
  runId: string;
  /** The name of the credential that committed the call. */
  enforcer: string;
  callDigest: string;
  expiresAt: Date;
}

interface Actor {
  sub: string;
  act?: Actor;
}

interface Claims {
  iss: string;
  aud: string | string[];
  sub: string;
  act?: Actor;
  jti: string;
  exp: number;
  tenant: string;
  run_id: string;
  enforcer: string;
  tool: string;
  arguments_sha256: string;
  call_digest: string;
}

/** Checks receipts, in an upstream. It needs no credential. */
export class ReceiptVerifier {
  readonly #audience: string;
  readonly #keys: KeyCache;
  /** The expiry of each receipt that was accepted, by its decision ID. */
  readonly #used = new Map<string, number>();
  #sweepAtSize = 0;

  /** `url` is as for Remit, but must use https off loopback. `audience` is this upstream's name. */
  constructor(options: { url?: string; audience: string; fetch?: typeof fetch }) {
    if (!options.audience) {
      throw new TypeError("a ReceiptVerifier needs an audience");
    }
    this.#audience = options.audience;
    this.#keys = new KeyCache(`${serverUrl(options.url, false)}/.well-known/jwks.json`, options.fetch);
  }

  /**
   * Checks that a receipt is for this audience, this tool and these arguments, which are best given as the JSON that came.
   * One verifier accepts a receipt only once. It throws BadReceipt, or Unavailable if the keys cannot be fetched.
   */
  async verify(token: string, tool: string, args: string | object): Promise<Receipt> {
    const claims = await this.#signedClaims(token);
    if (claims.iss !== "remit" || ![claims.aud].flat().includes(this.#audience)) {
      throw badReceipt("it is for another audience");
    }
    if (claims.tool !== tool) {
      throw badReceipt("it is for another tool");
    }
    if (!hasDigest(args, claims.arguments_sha256)) {
      throw badReceipt("it is for other arguments");
    }
    const expiresAt = new Date(claims.exp * 1000);
    this.#use(claims.jti, expiresAt.getTime());
    return {
      decisionId: claims.jti,
      tenant: claims.tenant,
      user: claims.sub,
      agents: agentsOf(claims.act),
      runId: claims.run_id,
      enforcer: claims.enforcer,
      callDigest: claims.call_digest,
      expiresAt,
    };
  }

  async #signedClaims(token: string): Promise<Claims> {
    const [, header = "", payload = "", signature = ""] = /^([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(token) ?? [];
    const { alg, typ, kid } = decodePart<{ alg?: unknown; typ?: unknown; kid?: unknown }>(header) ?? {};
    if (alg !== "EdDSA" || typ !== "remit-receipt+jwt" || typeof kid !== "string") {
      throw badReceipt("it is not one of Remit's receipts");
    }
    const key = await this.#keys.find(kid);
    const signed = key && verify(null, Buffer.from(`${header}.${payload}`), key, Buffer.from(signature, "base64url"));
    const claims = signed ? decodePart<Claims>(payload) : undefined;
    if (!claims) {
      throw badReceipt("no key of this Remit server signed it");
    }
    return claims;
  }

  #use(decisionId: string, expiry: number): void {
    const now = Date.now();
    if (!(now < expiry)) {
      throw badReceipt("it has expired");
    }
    if (this.#used.has(decisionId)) {
      throw badReceipt("it was already used");
    }
    this.#used.set(decisionId, expiry);
    if (this.#used.size <= this.#sweepAtSize) {
      return;
    }
    for (const [id, usedExpiry] of this.#used) {
      if (usedExpiry < now) {
        this.#used.delete(id);
      }
    }
    this.#sweepAtSize = 2 * this.#used.size;
  }
}

function badReceipt(why: string): BadReceipt {
  return new BadReceipt(`The receipt is not valid: ${why}.`);
}

function decodePart<Part>(part: string): Part | undefined {
  try {
    return JSON.parse(Buffer.from(part, "base64url").toString());
  } catch {
    return undefined;
  }
}

function hasDigest(args: string | object, digest: string): boolean {
  try {
    const canonical = canonicalJson(typeof args === "string" ? parseJson(args || "{}") : args);
    return createHash("sha256").update(canonical).digest("hex") === digest;
  } catch {
    return false;
  }
}

function agentsOf(actor: Actor | undefined): string[] {
  return actor ? [...agentsOf(actor.act), actor.sub] : [];
}

/** How long a key that Remit withdrew can still be trusted. */
const keysLifetimeMs = 5 * 60_000;
/** Made-up receipts cannot cause fetches more often. */
const fetchIntervalMs = 1000;

/** Holds Remit's public keys, and fetches them when they are old or none fits. */
class KeyCache {
  #keys = new Map<string, KeyObject>();
  #fetchedAt = -Infinity;
  #triedAt = -Infinity;
  #fetching: Promise<void> | undefined;

  constructor(
    private readonly url: string,
    private readonly customFetch: typeof fetch | undefined,
  ) {}

  async find(id: string): Promise<KeyObject | undefined> {
    const fresh = performance.now() - this.#fetchedAt < keysLifetimeMs;
    if (!fresh || !this.#keys.has(id)) {
      this.#fetching ??= this.#fetchInTurn();
      await this.#fetching;
    }
    return this.#keys.get(id);
  }

  /** It waits for its turn rather than refuse, so that a new key works from its first receipt. */
  async #fetchInTurn(): Promise<void> {
    try {
      await sleep(Math.max(0, this.#triedAt + fetchIntervalMs - performance.now()));
      this.#triedAt = performance.now();
      this.#keys = await withTimeout(defaultTimeoutMs, undefined, (signal) => this.#fetch(signal));
      this.#fetchedAt = this.#triedAt;
    } catch (error) {
      throw new Unavailable(`Remit's keys cannot be read from ${this.url}: ${messageOf(error)}`, { cause: error });
    } finally {
      this.#fetching = undefined;
    }
  }

  async #fetch(signal: AbortSignal): Promise<Map<string, KeyObject>> {
    const response = await (this.customFetch ?? fetch)(this.url, { signal, redirect: "manual" });
    const body = await response.text();
    if (response.status !== 200) {
      throw new Error(`HTTP ${response.status}`);
    }
    const keys: (JsonWebKey & { kid: string })[] = JSON.parse(body).keys;
    return new Map(keys.filter((key) => key.crv === "Ed25519").map((key) => [key.kid, createPublicKey({ key, format: "jwk" })]));
  }
}
