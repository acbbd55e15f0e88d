import { messageOf, Refused, Unavailable } from "./errors.js";
import { defaultTimeoutMs, pauseMs, serverUrl, sleep, withTimeout } from "./http.js";

/** Which server to use, and as whom. */
export interface RemitOptions {
  /** The HTTP port. The default is REMIT_URL, and then http://127.0.0.1:7412. */
  url?: string;
  /** A credential with the enforcer role. The default is REMIT_TOKEN. */
  token?: string;
  /** Allows http off loopback, where a proxy or a mesh encrypts the traffic. */
  insecure?: boolean;
  /** Bounds each request to Remit, and never the effect. The default is 10 seconds. */
  timeoutMs?: number;
  /** How long a request is repeated after it first gets no answer. The default is 5 seconds. */
  retryForMs?: number;
  /** Returns the current W3C trace context. It is asked for each request. */
  traceContext?: () => { traceparent?: string; tracestate?: string };
  /** Gets what went wrong without failing a call. The default is process.emitWarning. */
  onWarning?: (warning: Error & { code: WarningCode }) => void;
  /** In place of the global fetch, such as for a client certificate. */
  fetch?: typeof fetch;
}

type WarningCode = "REMIT_REPORT_FAILED" | "REMIT_MISMATCH" | "REMIT_CALL_FAILED";

/** What every method that reaches Remit takes. */
export interface RequestOptions {
  /** Cancels the method, which then throws the signal's reason. What was committed is still reported. */
  signal?: AbortSignal;
  /** The W3C trace context, in place of the client's `traceContext`. */
  traceparent?: string;
}

const visibleAscii = /^[!-~]+$/;

/** Sends RPCs as Connect's JSON. It alone holds the token, in a field that no inspection reaches. */
export class Connection {
  readonly url: string;
  readonly #token: string;
  readonly #options: RemitOptions;

  constructor(options: RemitOptions) {
    this.url = serverUrl(options.url, options.insecure === true);
    this.#token = (options.token ?? process.env.REMIT_TOKEN ?? "").trim();
    this.#options = { ...options };
    if (!visibleAscii.test(this.#token)) {
      throw new TypeError("Remit needs a token, as the option `token` or in REMIT_TOKEN; `remit keys create` makes one");
    }
    if (!((options.timeoutMs ?? 1) > 0 && (options.retryForMs ?? 0) >= 0)) {
      throw new TypeError("timeoutMs must be more than 0, and retryForMs at least 0");
    }
  }

  /** Repeats the very same request until it is answered. Every RPC that this package uses is safe to repeat. */
  async send<Response>(rpc: string, request: object, options: RequestOptions = {}): Promise<Response> {
    const { timeoutMs = defaultTimeoutMs, retryForMs = 5000 } = this.#options;
    const init = { method: "POST", headers: this.#headers(options), body: JSON.stringify(request) };
    let giveUpAt: number | undefined;
    for (let tries = 0; ; tries++) {
      try {
        return (await withTimeout(timeoutMs, options.signal, (signal) => this.#post(rpc, { ...init, signal }))) as Response;
      } catch (error) {
        options.signal?.throwIfAborted();
        if (error instanceof Refused) {
          throw error;
        }
        giveUpAt ??= performance.now() + retryForMs;
        const leftMs = giveUpAt - performance.now();
        if (leftMs <= 0) {
          // The error is not kept as a cause, because that of another fetch may hold the request and so the token.
          throw new Unavailable(`Remit is unavailable at ${this.url}: ${this.#describe(error)}`);
        }
        await sleep(Math.min(leftMs, (pauseMs(tries) * (1 + Math.random())) / 2), options.signal);
      }
    }
  }

  /** Yields each page of a list. */
  async *pages<Page extends object>(rpc: string, request: object, options?: RequestOptions): AsyncGenerator<Page> {
    let pageToken: string | undefined;
    do {
      const page = await this.send<Page & { nextPageToken?: string }>(rpc, { ...request, pageToken }, options);
      yield page as Awaited<Page>;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  warn(code: WarningCode, message: string, cause?: unknown): void {
    const warning = Object.assign(new Error(message, { cause }), { name: "RemitWarning", code });
    try {
      (this.#options.onWarning ?? process.emitWarning)(warning);
    } catch {
      // A handler that throws must not make an effect that happened look like one that failed.
      process.emitWarning(warning);
    }
  }

  #headers(options: RequestOptions): Record<string, string> {
    const headers: Record<string, string> = { "content-type": "application/json", authorization: `Bearer ${this.#token}` };
    const trace = options.traceparent ? { traceparent: options.traceparent } : this.#options.traceContext?.();
    // A trace context may come from outside. A broken one is dropped, as the W3C says, and fails no call.
    if (trace?.traceparent && /^[\da-f-]{55,200}$/.test(trace.traceparent)) {
      headers.traceparent = trace.traceparent;
      if (trace.tracestate && /^[ -~]{1,8192}$/.test(trace.tracestate)) {
        headers.tracestate = trace.tracestate;
      }
    }
    return headers;
  }

  /** Throws Refused if the request was certainly not applied, and any other error if it may have been. */
  async #post(rpc: string, init: RequestInit): Promise<object> {
    const response = await (this.#options.fetch ?? fetch)(`${this.url}/remit.v1.${rpc}`, { ...init, redirect: "manual" });
    const body = jsonObject(await response.text());
    if (response.status === 200 && body) {
      return body;
    }
    const { code, message, reason, field } = readError(response.status, body);
    const text = this.#describe(message);
    if (unansweredCodes.includes(code) || (code === "resource_exhausted" && reason === "OVERLOADED")) {
      throw new Error(text);
    }
    throw new Refused(`Remit refused the request: ${text}`, code, reason, field);
  }

  #describe(error: unknown): string {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : "";
    return (messageOf(error) + cause).replaceAll(this.#token, "[token]");
  }
}

const unansweredCodes = ["unavailable", "deadline_exceeded", "canceled", "internal", "unknown"];

// What Connect's protocol makes of a status with no error of its own, as from a proxy. Any other is unanswered.
const refusingStatuses: Record<number, string> = { 401: "unauthenticated", 403: "permission_denied", 404: "unimplemented" };

interface ConnectError {
  code?: unknown;
  message?: unknown;
  details?: { type?: string; value?: string }[];
}

function jsonObject(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function readError(status: number, body: ConnectError = {}): { code: string; message: string; reason?: string; field?: string } {
  if (status >= 300 && status < 400) {
    return { code: "unknown", message: `HTTP ${status}: a redirect is never followed, so give the final url` };
  }
  if (typeof body.code !== "string") {
    return { code: refusingStatuses[status] ?? "unknown", message: `HTTP ${status}, with a body that is not Remit's` };
  }
  const detail = (type: string): Buffer => Buffer.from(body.details?.find((each) => each.type === type)?.value ?? "", "base64");
  return {
    code: body.code,
    message: String(body.message ?? body.code),
    reason: firstField(detail("google.rpc.ErrorInfo")).toString(),
    field: firstField(firstField(detail("google.rpc.BadRequest"))).toString(),
  };
}

/** Reads field 1 of a protobuf message that starts with it. That is the reason, the violations and a violation's field. */
function firstField(message: Buffer): Buffer {
  const tagOfField1 = 0x0a;
  let length = 0;
  for (let at = 1; message[0] === tagOfField1 && at < message.length; at++) {
    const byte = message.readUInt8(at);
    length += (byte & 0x7f) * 128 ** (at - 1);
    if (byte < 0x80) {
      return message.subarray(at + 1, at + 1 + length);
    }
  }
  return Buffer.alloc(0);
}
