"""Gives tools to a model that has none, through its prompt. The repair above this reads the calls."""

from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import ChatRequest
from adapters.translate.tools.prompt import without_tools
from gateway.pipeline.relay import Relay, StartedReply, start_reply
from gateway.providers.provider import Provider


def is_prompted(request: ChatRequest, profile: Profile) -> bool:
    return (request.tool_mode or profile.tools) == "prompted"


@dataclass(frozen=True)
class PromptTools:
    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and is_prompted(request, self.provider.profile(request.model)):
            return Relay(self._begin, request)
        return self.inner.send(request)

    async def _begin(self, request: ChatRequest) -> StartedReply:
        constrained = without_tools(request, constrain=self.provider.profile(request.model).schemas)
        try:
            return await start_reply(self.inner, constrained)
        except GatewayError as error:
            # Nothing tells us beforehand whether a user's own server takes a schema.
            plain = without_tools(request, constrain=False)
            if (
                error.code is not ErrorCode.INVALID_INPUT
                or error.type == CONTEXT_LENGTH_EXCEEDED
                or plain == constrained
            ):
                raise
        return await start_reply(self.inner, plain)
