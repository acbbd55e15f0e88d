// Goes on with a paused conversation, knowing only what comes on standard input.
import { json } from "node:stream/consumers";
import { Remit } from "../../src/index.js";

const { framework, grant, ...conversation } = (await json(process.stdin)) as any;
const { converse } = await import(`./${framework}.js`);
const run = await new Remit({ timeoutMs: 60_000 }).run({ grant });
const { results, paused } = await converse({ ...conversation, run });
process.stdout.write(JSON.stringify({ results, paused }));
