"""Refuses a version of the OpenAI Agents SDK that the adapter was not tested with.

The adapter replaces private parts of a tool, and another version might call the function around them. The extra asks for the
same version, but pip forgets an extra once it has installed it.
"""

from importlib.metadata import version

_TESTED = "0.30."

if not version("openai-agents").startswith(_TESTED):
    raise ImportError(
        f"remit.openai_agents works only with openai-agents {_TESTED}*, and {version('openai-agents')} is installed; "
        f"run pip install 'openai-agents=={_TESTED}*', or guard each function with @remit.tool"
    )
