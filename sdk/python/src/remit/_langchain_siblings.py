"""An async ToolNode abandons its other calls when one interrupts. They could be cut off in their effect, or lose their result."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextvars import ContextVar

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt

# The guarded calls that are under way, by the graph's task that made them.
_under_way: dict[tuple[asyncio.AbstractEventLoop, str], set[asyncio.Event]] = {}
_enclosing_task: ContextVar[str] = ContextVar("remit.langgraph_task", default="")


@contextlib.asynccontextmanager
async def pause_after_siblings(config: RunnableConfig) -> AsyncIterator[None]:
    """Hold an interrupt back until the node's other guarded calls have ended."""
    task = config.get("metadata", {}).get("langgraph_checkpoint_ns", "")
    # A call inside another would wait for that one for ever.
    if task in ("", _enclosing_task.get()):
        yield
        return
    key = (asyncio.get_running_loop(), task)
    ended = asyncio.Event()
    calls = _under_way.setdefault(key, set())
    calls.add(ended)
    token = _enclosing_task.set(task)
    try:
        yield
    except GraphInterrupt:
        ended.set()
        for call in list(calls):
            await call.wait()
        raise
    finally:
        ended.set()
        _enclosing_task.reset(token)
        calls.remove(ended)
        if not calls:
            del _under_way[key]
