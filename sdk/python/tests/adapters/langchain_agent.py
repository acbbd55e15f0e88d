"""LangChain's create_agent, with the middleware."""

import json
import uuid
from typing import Any

from conversation import TOKENS_USED, Ending, in_order
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from remit.langchain import meter, middleware, tool_list

describe = tool_list
as_tools = list


class ScriptedModel(BaseChatModel):
    conversation: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        self.conversation.offered = [tool.name for tool in tools]
        return self

    def _generate(self, messages, *args, **kwargs):
        calls = [{"id": call_id, "name": name, "args": arguments} for call_id, name, arguments in self.conversation.numbered_calls()]
        usage = {"input_tokens": TOKENS_USED, "output_tokens": 0, "total_tokens": TOKENS_USED}
        message = AIMessage("Done.", tool_calls=calls if len(messages) == 1 else [], usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def tools_of(conversation):
    return [StructuredTool.from_function(function, handle_tool_error=True) for function in conversation.tools(ToolException)]


def agent_of(conversation, tools, checkpointer=None):
    metering = [meter(conversation.remit, estimate=conversation.estimate)] if conversation.estimate else []
    model = ScriptedModel(conversation=conversation)
    return create_agent(model, tools, middleware=[*metering, middleware(conversation.remit)], checkpointer=checkpointer)


def start_of(conversation):
    """Return a graph's input and its config."""
    if not conversation.resume:
        return {"messages": "Go."}, {"configurable": {"thread_id": str(uuid.uuid4())}}
    config, pause_ids = json.loads(conversation.resume)
    return Command(resume=dict.fromkeys(pause_ids, True)), config


def ending_of(state, config):
    pauses = state.get("__interrupt__")
    if pauses:
        return Ending([], json.dumps([config, [pause.id for pause in pauses]]), [pause.value["approval_id"] for pause in pauses])
    return Ending(in_order({message.tool_call_id: message.text for message in state["messages"] if isinstance(message, ToolMessage)}))


def converse(conversation, tools=None):
    start, config = start_of(conversation)
    with SqliteSaver.from_conn_string(str(conversation.folder / "checkpoints")) as checkpointer:
        return ending_of(agent_of(conversation, tools or tools_of(conversation), checkpointer).invoke(start, config), config)
