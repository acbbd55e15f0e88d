"""An agent of Pydantic AI."""

import asyncio
import json

from conversation import TOKENS_USED, Ending, in_order
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, RetryPromptPart, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from remit.pydantic_ai import guard, meter, tool_list

describe = tool_list
as_tools = list


def model_of(conversation, results):
    def respond(messages, info):
        conversation.offered = [tool.name for tool in info.function_tools]
        for part in (part for message in messages for part in message.parts):
            if isinstance(part, ToolReturnPart):
                results[part.tool_call_id] = part.model_response_str()
            if isinstance(part, RetryPromptPart):
                results[part.tool_call_id] = part.model_response()
        calls = [ToolCallPart(name, json.dumps(arguments), call_id) for call_id, name, arguments in conversation.numbered_calls()]
        return ModelResponse(calls if calls and not results else [TextPart("Done.")], usage=RequestUsage(input_tokens=TOKENS_USED))

    return FunctionModel(respond)


def converse(conversation, tools=None):
    results = {}
    metering = [meter(conversation.remit, estimate=conversation.estimate)] if conversation.estimate else []
    agent = Agent(
        model_of(conversation, results),
        tools=tools or conversation.tools(ModelRetry),
        output_type=[str, DeferredToolRequests],
        capabilities=[guard(conversation.remit), *metering],
    )
    if conversation.resume:
        saved = json.loads(conversation.resume)
        answers = DeferredToolResults(approvals=dict.fromkeys(saved["waiting"], True))
        running = agent.run(message_history=ModelMessagesTypeAdapter.validate_json(saved["messages"]), deferred_tool_results=answers)
    else:
        running = agent.run("Go.")
    result = asyncio.run(running)
    if not isinstance(result.output, DeferredToolRequests):
        return Ending(in_order(results))
    saved = {"messages": result.all_messages_json().decode(), "waiting": [call.tool_call_id for call in result.output.approvals]}
    return Ending([], json.dumps(saved), [details["approval_id"] for details in result.output.metadata.values()])
