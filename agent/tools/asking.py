"""The functions here send a tool's own requests to models. They go through the gateway like any other request."""

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event
from adapters.kinds import Request
from adapters.reply import Reply
from adapters.request import ChatRequest, ImagePart, Part, TextPart, UserMessage
from agent.settings import LOCAL_VISION_MODEL
from agent.tools import Context, Failure, ToolError

_FAILURE_BY_ERROR_CODE = {
    ErrorCode.PERMISSION_DENIED: Failure.POLICY_BLOCK,
    ErrorCode.UNAVAILABLE_MODEL: Failure.COMMAND_MISSING,
    ErrorCode.TIMEOUT: Failure.TIMEOUT,
}
NO_VISION_MESSAGE = "No model that sees images is set up. Name one as agent.vision_model in the configuration."
"""This text is part of tools' results, so recordings of the agent replay only while it stays the same."""
MAX_LOCAL_DESCRIPTION_TOKENS = 1024
"""A small model can repeat itself until its context is full."""


async def send_request(context: Context, request: Request) -> list[Event]:
    """Send the request and return the events of its reply. A gateway's error is raised as a `ToolError`."""
    try:
        return await context.models.ask(request)
    except GatewayError as error:
        raise ToolError(_FAILURE_BY_ERROR_CODE.get(error.code, Failure.TOOL_ERROR), error.message) from error


async def prompt_model(context: Context, model: str, prompt: str, images: list[str], max_tokens: int | None) -> str:
    """Send one user message, with any images, and return the text of the reply."""
    parts: list[Part] = [TextPart(prompt), *map(ImagePart, images)]
    message = UserMessage(content=parts if images else prompt)
    if model == LOCAL_VISION_MODEL:
        max_tokens = max_tokens or MAX_LOCAL_DESCRIPTION_TOKENS
    request = ChatRequest(model=model, messages=[message], max_tokens=max_tokens, options=context.options)
    reply = Reply.of(await send_request(context, request))
    return reply.choices[0].text().strip()


def find_vision_model(context: Context) -> str | None:
    """Return the configured vision model, else the run's own if it takes images, else an installed local one."""
    if context.settings.vision_model:
        return context.settings.vision_model
    if context.model and context.models.profile(context.model).images:
        return context.model
    return None if context.models.obstacle(LOCAL_VISION_MODEL) else LOCAL_VISION_MODEL
