"""An agent of the OpenAI Agents SDK."""

import asyncio

from agents import Agent, Runner, RunState, Usage, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from conversation import TOKENS_USED, Ending, in_order

from remit.openai_agents import approval_for, guard, meter, tool_list

# Traces would go to OpenAI.
set_tracing_disabled(True)


def as_tools(functions):
    return [function_tool(each, failure_error_function=lambda _, error: str(error)) for each in functions]


def describe(functions):
    return tool_list(as_tools(functions))


def model_of(conversation, results):
    def respond(request):
        conversation.offered = [tool.name for tool in request.tools]
        results.update({item["call_id"]: item["output"] for item in request.input if item.get("type") == "function_call_output"})
        calls = [function_call(name, arguments, call_id=call_id) for call_id, name, arguments in conversation.numbered_calls()]
        output = calls if calls and not results else [assistant_message("Done.")]
        return ModelStep(output=output, usage=Usage(requests=1, input_tokens=TOKENS_USED, total_tokens=TOKENS_USED))

    model = ScriptedModel([ModelStep.respond(respond)] * 2)
    return meter(conversation.remit, model, estimate=conversation.estimate) if conversation.estimate else model


def converse(conversation, tools=None):
    results = {}
    tools = tools or as_tools(conversation.tools())
    agent = Agent(name="billing", model=model_of(conversation, results), tools=guard(conversation.remit, tools))

    async def main():
        start = "Go."
        if conversation.resume:
            start = await RunState.from_string(agent, conversation.resume)
            for interruption in start.get_interruptions():
                start.approve(interruption)
        result = await Runner.run(agent, start)
        if not result.interruptions:
            return Ending(in_order(results))
        needed = [await approval_for(conversation.remit, interruption) for interruption in result.interruptions]
        return Ending([], result.to_state().to_string(), [each.approval_id for each in needed if each])

    return asyncio.run(main())
