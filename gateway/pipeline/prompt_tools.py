"""This layer describes the tools in the prompt, for a model that has no tool calling of its own.

`RepairTools`, which is above this layer, reads the calls out of the reply's text.
"""

from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import ChatRequest
from adapters.translate.tools.prompt import without_tools
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.provider import Provider


def uses_prompted_tools(request: ChatRequest, profile: Profile) -> bool:
    """Return whether the tools go in the prompt. The request's own choice overrides the model's profile."""
    tool_mode = request.tool_mode or profile.tools
    return tool_mode == "prompted"


@dataclass(frozen=True)
class PromptTools:
    """This layer moves a request's tools into its prompt, and constrains the reply with a schema where it can."""

    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and uses_prompted_tools(request, self.provider.profile(request.model)):
            return Relay(self._start_with_tools_in_prompt, request)
        return self.inner.send(request)

    async def _start_with_tools_in_prompt(self, request: ChatRequest) -> StartedReply:
        """Send the request with a schema for its reply, and send it again without one if the server rejects it.

        Nothing tells us beforehand whether a user's own server accepts a schema.
        """
        profile = self.provider.profile(request.model)
        constrained = without_tools(request, constrain=profile.schemas and profile.json_mode != "never")
        try:
            return await start_reply(self.inner, constrained)
        except GatewayError as error:
            if error.code is not ErrorCode.INVALID_INPUT or error.type == CONTEXT_LENGTH_EXCEEDED:
                raise
            unconstrained = without_tools(request, constrain=False)
            if unconstrained == constrained or not may_try_again(request):
                raise
        return await start_reply(self.inner, unconstrained)
