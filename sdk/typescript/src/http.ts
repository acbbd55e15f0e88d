import { isIPv4 } from "node:net";
import { setTimeout as delay } from "node:timers/promises";

export const defaultTimeoutMs = 10_000;

/** Checks a server's address, and returns it without a final slash. No error quotes it, since a URL can hold a password. */
export function serverUrl(text: string | undefined, insecure: boolean): string {
  const address = text ?? (process.env.REMIT_URL || "http://127.0.0.1:7412");
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new TypeError("Remit's url must be that of its HTTP port, such as https://remit.example.com, with no user or query");
  }
  if (url.protocol === "http:" && !insecure && !isLoopback(url.hostname)) {
    throw new TypeError("Remit's url must use https, since it is not on loopback");
  }
  if (url.protocol === "http:" && !insecure && goesThroughProxy(url)) {
    throw new TypeError(`Node would send Remit's requests to HTTP_PROXY unencrypted; add ${url.hostname} to no_proxy`);
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}

function isLoopback(host: string): boolean {
  return host === "localhost" || host === "[::1]" || (isIPv4(host) && host.startsWith("127."));
}

/** When Node is told to use the environment's proxy, its fetch does so for loopback too, and no request can opt out. */
function goesThroughProxy(url: URL): boolean {
  const { env, execArgv } = process;
  const isOn = env.NODE_USE_ENV_PROXY === "1" || /--use[-_]env[-_]proxy/.test([...execArgv, env.NODE_OPTIONS].join(" "));
  const exempt = (env.no_proxy ?? env.NO_PROXY ?? "").split(/[,\s]/);
  const isExempt = ["*", url.hostname, url.host].some((name) => exempt.includes(name));
  return isOn && Boolean(env.http_proxy ?? env.HTTP_PROXY) && !isExempt;
}

/** Runs work with a signal that fires with the caller's, or after a time. Unlike AbortSignal.any, it leaves nothing behind. */
export async function withTimeout<T>(
  timeoutMs: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const controller = new AbortController();
  const forward = (): void => controller.abort(signal?.reason);
  const expire = (): void => controller.abort(new DOMException(`no answer in ${timeoutMs} ms`, "TimeoutError"));
  // A timer that is longer than Node can count would fire at once.
  const timer = timeoutMs < 2 ** 31 ? setTimeout(expire, timeoutMs) : undefined;
  signal?.addEventListener("abort", forward);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", forward);
  }
}

/** Waits, and throws the signal's own reason if that fires first. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  try {
    await delay(milliseconds, undefined, { signal });
  } catch {
    throw signal?.reason;
  }
}

/** The pause before the next try: it doubles from 20 ms to a second. */
export function pauseMs(tries: number): number {
  return Math.min(20 * 2 ** tries, 1000);
}
