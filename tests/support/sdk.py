"""A reply as the official SDK sees it, the same whether or not it was streamed."""

from openai.lib.streaming.chat import ChatCompletionStreamState

from tests.support.spec import assert_fits_spec

HELLO = [{"role": "user", "content": "Hello"}]


def complete(gateway, model, *, stream, messages=HELLO, validate=False, **fields):
    """With `validate`, each document must also fit OpenAI's description."""
    create = gateway.sdk.chat.completions.create
    if not stream:
        reply = create(model=model, messages=messages, **fields)
        if validate:
            assert_fits_spec(reply.to_dict(), "CreateChatCompletionResponse")
        return reply
    state, usage = ChatCompletionStreamState(), None
    for chunk in create(model=model, messages=messages, stream=True, stream_options={"include_usage": True}, **fields):
        if validate:
            assert_fits_spec(chunk.to_dict(), "CreateChatCompletionStreamResponse")
        state.handle_chunk(chunk)
        usage = chunk.usage or usage
    reply = state.current_completion_snapshot
    reply.usage = usage
    return reply


def calls_of(reply):
    return [(call.function.name, call.function.arguments) for call in reply.choices[0].message.tool_calls or []]


def reasoning_of(reply):
    return getattr(reply.choices[0].message, "reasoning_content", None) or ""
