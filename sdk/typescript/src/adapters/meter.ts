// What the adapters share to meter a model: an estimate is charged before each request, and corrected after it.
import { Attempt, outcomeOf } from "../attempt.js";
import { authorize, prepareCall } from "../call.js";
import type { Outcome, Permit } from "../permit.js";
import type { Run } from "../run.js";

/** How a model's requests are metered. The prompt is never sent to Remit. */
export interface MeterOptions<Request> {
  /** The most tokens that one request is expected to use, prompt and answer together. */
  estimate: number | ((request: Request) => number);
  /** The contract, which must list the unit under `estimate`. The default is "llm". */
  tool?: string;
  /** The default is "tokens". */
  unit?: string;
  /** The call's arguments, such as the model's name for a policy to read. The default is none. */
  arguments?: object;
}

/** One request to a model that Remit has allowed. */
export class Metered {
  private constructor(
    private readonly attempt: Attempt,
    private readonly permit: Permit,
    private readonly unit: string,
  ) {}

  static async start<Request>(run: Run, options: MeterOptions<Request>, request: Request, signal?: AbortSignal): Promise<Metered> {
    const { estimate, tool = "llm", unit = "tokens" } = options;
    const extraCost = { [unit]: typeof estimate === "function" ? estimate(request) : estimate };
    const call = prepareCall(run, tool, options.arguments, { extraCost });
    const decisionId = await authorize(run.connection, call, { signal });
    const attempt = new Attempt(run.connection, decisionId, { signal });
    const { permit } = await attempt.commit(call, undefined);
    return new Metered(attempt, permit, unit);
  }

  /** Awaits a whole answer, and reports its tokens. */
  async answer<Answer>(ask: () => PromiseLike<Answer> | Answer, tokensOf: (answer: Answer) => number | undefined): Promise<Answer> {
    const answer = await this.open(ask);
    this.#count(tokensOf(answer));
    await this.attempt.finish(this.permit, "succeeded");
    return answer;
  }

  /** Awaits the start of an answer, and reports only a failure. */
  async open<Answer>(ask: () => PromiseLike<Answer> | Answer): Promise<Answer> {
    try {
      return await ask();
    } catch (error) {
      await this.attempt.finish(this.permit, outcomeOf(error, this.permit.signal));
      throw error;
    }
  }

  /** Passes a stream on, and reports when it ends. The event that has the tokens waits for the report, as a reader may stop there. */
  async *stream<Event>(events: AsyncIterable<Event>, tokensOf: (event: Event) => number | undefined): AsyncGenerator<Event> {
    let finishing: Promise<void> | undefined;
    const finish = (outcome: Outcome): Promise<void> => {
      finishing ??= this.attempt.finish(this.permit, outcome);
      return finishing;
    };
    try {
      for await (const event of events) {
        const tokens = tokensOf(event);
        if (tokens !== undefined) {
          this.#count(tokens);
          await finish("succeeded");
        }
        yield event;
      }
      await finish("succeeded");
    } catch (error) {
      await finish(outcomeOf(error, this.permit.signal));
      throw error;
    } finally {
      await finish("unknown");
    }
  }

  /** Frameworks give zero where the provider counted nothing. The estimate then stands. */
  #count(tokens: number | undefined): void {
    this.permit.report({ used: { [this.unit]: tokens || undefined } });
  }
}
