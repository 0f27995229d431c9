"""Two turns of a tool loop, by a client that sends back only what OpenAI's own replies hold."""

from tests.support.openai_wire import tool, tool_call
from tests.support.sdk import HELLO, complete

TOOLS = [tool("f", n="integer"), tool("g")]


def history(*calls, text=None):
    """`calls` are `(id, name, arguments)`."""
    results = [{"role": "tool", "tool_call_id": call[0], "content": f"from {call[1]}"} for call in calls]
    return [*HELLO, {"role": "assistant", "content": text, "tool_calls": [tool_call(*c) for c in calls]}, *results]


def two_turns(gateway, model, stream, **fields):
    """Returns the first reply's message. The provider's last request is that of the second turn."""
    message = complete(gateway, model, stream=stream, tools=TOOLS, **fields).choices[0].message
    calls = [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls]
    complete(gateway, model, stream=stream, tools=TOOLS, messages=history(*calls, text=message.content), **fields)
    return message
