// A scripted model, so that the example needs no provider. It asks for two refunds, and then repeats what it was told.
import { MockLanguageModelV3 } from "ai/test";

const refunds = [
  { invoice_id: "INV-1", amount: 19.99 },
  { invoice_id: "INV-4", amount: 50 },
];

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const results = prompt.filter((message) => message.role === "tool").flatMap((message) => message.content);
    const next = refunds[results.length];
    const call = { type: "tool-call", toolCallId: crypto.randomUUID(), toolName: "refund", input: JSON.stringify(next) };
    const summary = { type: "text", text: results.map((result) => `The model read: ${JSON.stringify(result.output.value)}`).join("\n") };
    return {
      content: [next ? call : summary],
      finishReason: { unified: next ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});
