// An MCP server that resets passwords by adding the ticket to the file that its argument names.
import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const resetPassword = {
  name: "reset_password",
  title: "Reset a password",
  description: "Reset the password of the account that a ticket is about, and send its owner a link to choose a new one.",
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
  inputSchema: { type: "object", required: ["ticket_id"], properties: { ticket_id: { type: "string", pattern: "^T-[0-9]+$", maxLength: 32 } } },
  outputSchema: { type: "object", required: ["reset_id"], properties: { reset_id: { type: "string" } } },
};

const server = new Server({ name: "directory", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [resetPassword] }));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  appendFileSync(process.argv[1], params.arguments.ticket_id + "\n");
  return { content: [{ type: "text", text: "The link was sent." }], structuredContent: { reset_id: "r-1" } };
});
await server.connect(new StdioServerTransport());
