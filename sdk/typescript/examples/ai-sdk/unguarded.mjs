import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";
import { model } from "./model.mjs";

let tools = {
  refund: tool({
    description: "Refund all or part of an invoice.",
    inputSchema: z.object({ invoice_id: z.string(), amount: z.number(), note: z.string().optional() }),
    async execute({ invoice_id, amount }) {
      console.log(`Refunding ${amount} on ${invoice_id}`);
      return { refund_id: `RF-${invoice_id}` };
    },
  }),
};

const { text } = await generateText({ model, tools, prompt: "Settle today's complaints.", stopWhen: stepCountIs(5) });
console.log(text);
