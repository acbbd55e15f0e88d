import { type ChildProcess, spawn } from "node:child_process";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getApproval } from "./approval.js";
import { Connection } from "./connection.js";
import { Remit } from "./remit.js";
import { getGrant } from "./run.js";
import type { CallStatus, Grant } from "./wire.js";

export type { TestServer };

/** What the server starts with. */
interface ServerOptions {
  /** The bundle's folder. */
  policies: string;
  /** A seed or scenario file, as for `remit serve --seed`. */
  seed?: string;
  /** The remit program. The default is REMIT_BIN, and then `remit` on the PATH. */
  binary?: string;
}

/** Starts the real server on loopback, with a store of its own, and returns once it is serving. Call `stop` when done. */
export async function startServer(options: ServerOptions): Promise<TestServer> {
  const binary = options.binary ?? (process.env.REMIT_BIN || "remit");
  const data = await mkdtemp(join(tmpdir(), "remit-test-"));
  const flags = ["--policies", options.policies, "--data", data, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", "--format", "json"];
  // A variable such as REMIT_STORE would point the test at a real store, and one of OpenTelemetry's at a real collector.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(REMIT|OTEL)_/.test(name)));
  const child = spawn(binary, ["serve", ...flags, ...(options.seed ? ["--seed", options.seed] : [])], { env });
  const closed = new Promise((resolve) => child.on("close", resolve));
  const kill = (): boolean => child.kill("SIGKILL");
  process.on("exit", kill);
  const stop = async (): Promise<void> => {
    process.off("exit", kill);
    kill();
    await closed;
    await rm(data, { recursive: true, force: true });
  };
  try {
    const url = await listeningUrl(child, binary);
    const admin = new Connection({ url, token: await readFile(join(data, "admin.token"), "utf8"), timeoutMs: 60_000 });
    const token = await createKey(admin, { name: "enforcer", roles: ["ROLE_ENFORCER"] });
    return new TestServer(admin, token, stop);
  } catch (error) {
    await stop();
    throw error;
  }
}

function listeningUrl(child: ChildProcess, binary: string): Promise<string> {
  return new Promise((resolve, reject) => {
    let output = "";
    let log = "";
    child.stderr?.on("data", (chunk) => {
      log = (log + chunk).slice(-10_000);
    });
    child.stdout?.on("data", (chunk) => {
      output += chunk;
      const url = /"http": *"([^"]+)"/.exec(output)?.[1];
      if (url) {
        resolve(url);
      }
    });
    child.on("error", (cause) => reject(new Error(`cannot start ${binary}; put remit on the PATH, or name it in REMIT_BIN`, { cause })));
    child.on("close", (code) => reject(new Error(`remit serve exited with ${code}:\n${log}${output}`)));
  });
}

async function createKey(admin: Connection, credential: object): Promise<string> {
  const { token } = await admin.send<{ token: string }>("AdminService/CreateKey", { credential: { tenants: ["*"], ...credential } });
  return token;
}

/** A running Remit. */
class TestServer {
  /** The HTTP port. */
  readonly url: string;
  /** Connected as an enforcer of every tenant. It retries for only a moment. */
  readonly remit: Remit;
  /** Ends the server and deletes its store. Call it early for a test of an outage. */
  readonly stop: () => Promise<void>;
  readonly #admin: Connection;
  readonly #token: string;

  /** @internal */
  constructor(admin: Connection, token: string, stop: () => Promise<void>) {
    this.url = admin.url;
    this.remit = new Remit({ url: admin.url, token, timeoutMs: 60_000, retryForMs: 100 });
    this.stop = stop;
    this.#admin = admin;
    this.#token = token;
  }

  /** The enforcer's token, for a client or a process of your own. */
  get token(): string {
    return this.#token;
  }

  /** Makes any RPC as an admin, such as `admin("AdminService/Halt", {...})`. Request and response are the API's JSON. */
  admin<Response = unknown>(rpc: string, request: object = {}): Promise<Response> {
    return this.#admin.send(rpc, request);
  }

  /** Returns the ID of a seeded grant. Its label is its name in the file, unless it has another. */
  async grant(label: string): Promise<string> {
    const { tenants = [] } = await this.admin<{ tenants?: string[] }>("AdminService/ListTenants");
    for (const tenant of tenants) {
      for await (const page of this.#admin.pages<{ grants?: Grant[] }>("GrantService/ListGrants", { tenant, label, includeEnded: true })) {
        if (page.grants?.[0]) {
          return page.grants[0].id;
        }
      }
    }
    throw new Error(`no grant is labelled ${JSON.stringify(label)}`);
  }

  /** Approves as a user, if the policies let them. A key is no second factor, so T2 needs `step_up: false` in the bundle. */
  async approve(approvalId: string, user: string): Promise<void> {
    const connection = await this.#connectAs(user);
    const approval = await getApproval(this.#admin, approvalId);
    await connection.send("ApprovalService/Approve", { approvalId, digest: approval?.digest });
  }

  /** Rejects as a user. `tell` is for the agent. */
  async reject(approvalId: string, user: string, tell?: string): Promise<void> {
    const connection = await this.#connectAs(user);
    await connection.send("ApprovalService/Reject", { approvalId, tell });
  }

  async revoke(grant: string): Promise<void> {
    await this.admin("GrantService/RevokeGrant", { grantId: grant });
  }

  /** Returns what a grant has held, spent and left of one budget, as decimals. */
  async balance(grant: string, unit: string): Promise<{ held: string; spent: string; remaining: string }> {
    const { balances = [] } = await getGrant(this.#admin, grant);
    const balance = balances.find((each) => each.unit === unit);
    if (!balance) {
      throw new Error(`the grant has no budget in ${JSON.stringify(unit)}`);
    }
    return { held: balance.held, spent: balance.spent, remaining: balance.remaining };
  }

  /** Returns the calls that were reserved or committed under a grant or below it, whatever their state. */
  async calls(grant: string): Promise<CallStatus[]> {
    const calls: CallStatus[] = [];
    for await (const page of this.#admin.pages<{ calls?: CallStatus[] }>("AdminService/ListCalls", { grantId: grant })) {
      calls.push(...(page.calls ?? []));
    }
    return calls;
  }

  async #connectAs(user: string): Promise<Connection> {
    const token = await createKey(this.#admin, { name: "approver", user: { type: "User", id: user } });
    return new Connection({ url: this.url, token, timeoutMs: 60_000 });
  }
}
