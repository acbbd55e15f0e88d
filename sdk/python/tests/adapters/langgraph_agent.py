"""An async graph of LangGraph's, with guarded tools in a ToolNode."""

import asyncio

from langchain_agent import ScriptedModel, ending_of, start_of, tools_of
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from remit.langchain import ausable, guard, tool_list

describe = tool_list
as_tools = list


def converse(conversation, tools=None):
    tools = guard(conversation.remit, tools or tools_of(conversation))

    async def think(state):
        model = ScriptedModel(conversation=conversation).bind_tools(await ausable(conversation.remit, tools))
        return {"messages": [await model.ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState)
    graph.add_node("think", think)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "think")
    graph.add_conditional_edges("think", tools_condition)
    graph.add_edge("tools", "think")

    async def main():
        start, config = start_of(conversation)
        async with AsyncSqliteSaver.from_conn_string(str(conversation.folder / "checkpoints")) as checkpointer:
            return ending_of(await graph.compile(checkpointer).ainvoke(start, config), config)

    return asyncio.run(main())
