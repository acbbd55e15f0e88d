"""A scripted model, so that the example needs no provider. It asks for two refunds, and then repeats what it was told."""

import uuid
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

REFUNDS = [{"invoice_id": "INV-1", "amount": 19.99}, {"invoice_id": "INV-4", "amount": 50}]


class ScriptedModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *args: Any, **kwargs: Any) -> "ScriptedModel":
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        results = [message.text for message in messages if isinstance(message, ToolMessage)]
        if len(results) < len(REFUNDS):
            answer = AIMessage("", tool_calls=[{"id": str(uuid.uuid4()), "name": "refund", "args": REFUNDS[len(results)]}])
        else:
            answer = AIMessage("\n".join(f"The model read: {result}" for result in results))
        return ChatResult(generations=[ChatGeneration(message=answer)])
