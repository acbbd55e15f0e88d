// Packs the package, installs it outside the checkout, and runs the example and the manual there.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { promisify } from "node:util";
import { newGrant, packageFolder, scratch, server } from "./world.js";

const project = join(scratch, "project");
const manual = readFileSync(join(packageFolder, "../../docs/enforcement/typescript.md"), "utf8");

function exec(program: string, args: string[], grant = "") {
  const { PATH, HOME, REMIT_BIN } = process.env;
  const env = { PATH, HOME, REMIT_BIN, REMIT_URL: server.url, REMIT_TOKEN: server.token, GRANT: grant };
  return promisify(execFile)(program, args, { cwd: project, env, timeout: 300_000 });
}

// Packing writes dist/. In the checkout, that would void the cached results of the Go tests, which watch every folder.
const source = join(scratch, "source");
cpSync(packageFolder, source, { recursive: true, filter: (path) => basename(path) !== "node_modules" });
symlinkSync(join(packageFolder, "node_modules"), join(source, "node_modules"));

mkdirSync(project);
writeFileSync(join(project, "package.json"), '{"type": "module"}');
await exec("make", ["-C", source, "--assume-old=node_modules/.installed", "dist", `DESTINATION=${scratch}`]);
const tarball = /npm install \S*\/(remit-sdk-\S+\.tgz)/.exec(manual)?.[1] ?? "";
await exec("npm", ["install", "--offline", "--no-audit", "--no-update-notifier", join(scratch, tarball)]);

test("the core needs no other package, and exports only what is promised", async () => {
  const script = 'for (const name of ["remit-sdk", "remit-sdk/testing"]) console.log(...Object.keys(await import(name)))';
  const { stdout } = await exec(process.execPath, ["--input-type=module", "--eval", script]);
  const core = "ApprovalRequired BadReceipt Denied Duplicate ExactNumber ReceiptVerifier Refused Remit Unavailable Withheld currentPermit";
  assert.equal(stdout, `${core}\nstartServer\n`);
});

test("with the frameworks beside it", async (t) => {
  for (const name of ["ai", "zod", "langchain", "@langchain", "@openai", "@types"]) {
    symlinkSync(join(packageFolder, "node_modules", name), join(project, "node_modules", name));
  }

  await t.test("each adapter exports only what is promised", async () => {
    const adapters = JSON.stringify(["remit-sdk/ai", "remit-sdk/langgraph", "remit-sdk/openai-agents"]);
    const script = `for (const name of ${adapters}) console.log(...Object.keys(await import(name)))`;
    const { stdout } = await exec(process.execPath, ["--input-type=module", "--eval", script]);
    assert.equal(stdout, "guard meter toolList\n".repeat(3));
  });

  await t.test("its declarations give a program its types", async () => {
    const program = `
      import { type Permit, Remit, type Run } from "remit-sdk";
      import { startServer } from "remit-sdk/testing";
      const run: Run = await (await startServer({ policies: "" })).remit.run({ grant: "" });
      const double = run.tool("double", (args: { n: bigint }, _: Permit) => args.n * 2n);
      export const result: bigint = await double({ n: 1n });
      // @ts-expect-error
      await double({ n: "1" });
      // @ts-expect-error
      await new Remit().run({ user: "dana" });`;
    writeFileSync(join(project, "typed.ts"), program);
    const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "--lib", "es2022", "--types", "node"];
    await exec(join(packageFolder, "node_modules/.bin/tsc"), [...flags, "typed.ts"]);
  });

  await t.test("at most five added lines guard the example's agent", async () => {
    cpSync(join(packageFolder, "examples/ai-sdk"), project, { recursive: true });
    const lines = (name: string) => readFileSync(join(project, name), "utf8").split("\n");
    const unguarded = lines("unguarded.mjs");
    const added = lines("guarded.mjs").filter((line) => !unguarded.includes(line));
    assert.deepEqual(
      lines("guarded.mjs").filter((line) => !added.includes(line)),
      unguarded,
    );
    const readme = readFileSync(join(packageFolder, "../../README.md"), "utf8");
    assert.ok(added.length <= 5 && added.every((line) => manual.includes(line) && readme.includes(line)));

    const grant = await newGrant();
    const before = await exec(process.execPath, ["unguarded.mjs"]);
    const after = await exec(process.execPath, ["guarded.mjs"], grant);
    assert.deepEqual(before.stdout.match(/^Refunding.*/gm), ["Refunding 19.99 on INV-1", "Refunding 50 on INV-4"]);
    assert.deepEqual(after.stdout.match(/^Refunding.*/gm), ["Refunding 19.99 on INV-1"]);
    assert.match(after.stdout, /The model read: .*denied \(no_permit\)/);
    assert.equal(after.stderr, "");
    assert.equal((await server.balance(grant, "usd")).spent, "19.99");
  });

  await t.test("the manual's examples run, and print what it says", async () => {
    cpSync(join(packageFolder, "test/docs-setting.mjs"), join(project, "setting.mjs"));
    cpSync(join(packageFolder, "../../policies/billing"), join(project, "policies/billing"), { recursive: true });
    writeFileSync(join(project, "manual.mjs"), programOf(manual));
    const grant = await newGrant({ usd: "1000", tokens: "10000" });
    const running = exec(process.execPath, ["manual.mjs"], grant);
    const approvals: Promise<void>[] = [];
    createInterface({ input: running.child.stderr as NodeJS.ReadableStream }).on("line", (line) => {
      if (line.startsWith("approve ")) {
        approvals.push(server.approve(line.slice("approve ".length), "olga"));
      }
    });
    const { stdout } = await running;
    await Promise.all(approvals);
    const promised = [...manual.matchAll(/^ *console\.log\(.*\); \/\/ (.*)$/gm)].map((match) => match[1]);
    assert.deepEqual(stdout.trimEnd().split("\n"), [...Array(3).fill("effect: 150"), ...promised]);
    assert.equal((await server.balance(grant, "usd")).spent, "504.99");
    assert.equal((await server.balance(grant, "tokens")).spent, "14");
  });
});

/** Makes one program of a page's JavaScript. Each section is a block of its own, inside one that has the section's setting. */
function programOf(page: string): string {
  const sections = page.split(/^## /m).map((section) => {
    const title = JSON.stringify(section.slice(0, section.indexOf("\n")));
    const code = [...section.matchAll(/^```js\n(.*?)^```/gms)].map((block) => block[1]).join("\n");
    const scoped = code.replace(
      /^import (\{.*\}) from (".*");$/gm,
      (_, names, from) => `const ${names.replace(" as ", ": ")} = await import(${from});`,
    );
    return `{ let { remit, run, model, tools, payments, notify, notified } = await settingOf(${title}); {\n${scoped}\n} }`;
  });
  return ['import { settingOf } from "./setting.mjs";', ...sections].join("\n");
}
