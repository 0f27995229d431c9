"""A tool's calls to models, which go through the gateway like any other."""

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event
from adapters.kinds import Request
from adapters.reply import Reply
from adapters.request import ChatRequest, ImagePart, Part, TextPart, UserMessage
from agent.tools import Context, Failure, ToolError

_FAILURES = {
    ErrorCode.PERMISSION_DENIED: Failure.POLICY_BLOCK,
    ErrorCode.UNAVAILABLE_MODEL: Failure.COMMAND_MISSING,
    ErrorCode.TIMEOUT: Failure.TIMEOUT,
}
NO_VISION = "No model that sees images is set up. Name one as agent.vision_model in the configuration."


async def ask(context: Context, request: Request) -> list[Event]:
    try:
        return await context.models.ask(request)
    except GatewayError as error:
        raise ToolError(_FAILURES.get(error.code, Failure.TOOL_ERROR), error.message) from error


async def ask_in_words(context: Context, model: str, prompt: str, images: list[str], max_tokens: int | None) -> str:
    parts: list[Part] = [TextPart(prompt), *map(ImagePart, images)]
    messages = [UserMessage(content=parts if images else prompt)]
    request = ChatRequest(model=model, messages=list(messages), max_tokens=max_tokens, options=context.options)
    return Reply.of(await ask(context, request)).choices[0].text().strip()


def vision_model(context: Context) -> str | None:
    """The configured one, or else the run's own if it takes images."""
    if context.settings.vision_model:
        return context.settings.vision_model
    return context.model if context.model and context.models.profile(context.model).images else None
