// Usage: REMIT_TOKEN=… node dist/refund.js URL GRANT_ID ARGUMENTS
import { type Call, connect, enforce, Refused } from "./enforce.js";

const [url, grantId, argumentsJson] = process.argv.slice(2);
const remit = connect(url, process.env.REMIT_TOKEN ?? "");
const call: Call = { principal: { type: "Agent", id: "billing" }, grantId, tool: "refund", argumentsJson };

try {
  await enforce(remit, call, async (allow) => {
    console.log(`refunding ${allow.argumentsJson} to ${JSON.parse(allow.derivedJson).payee.id}`);
  });
} catch (error) {
  if (!(error instanceof Refused)) {
    throw error;
  }
  console.log(`refused: ${error.message}`);
  process.exitCode = 2;
}
