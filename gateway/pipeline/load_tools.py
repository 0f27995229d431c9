"""This layer decides which of a Messages client's tools a model is offered, where the provider cannot decide that.

It stands above the layers that check calls and put tools in the prompt, since they must see the same tools.
"""

from dataclasses import dataclass

from adapters.anthropic import PROTOCOL as ANTHROPIC_PROTOCOL
from adapters.anthropic.deferred_tools import has_deferred_tools, has_tool_changes, with_loaded_tools
from adapters.base import Adapter, Events
from adapters.kinds import Request
from adapters.request import ChatRequest
from gateway.pipeline.prompt_tools import uses_prompted_tools
from gateway.providers.provider import Provider


@dataclass(frozen=True)
class LoadTools:
    """This layer leaves out each deferred tool until the conversation has referred to it."""

    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if type(request) is ChatRequest and request.options.anthropic_version is not None and self._must_load(request):
            request = with_loaded_tools(request)
        return self.inner.send(request)

    def _must_load(self, request: ChatRequest) -> bool:
        profile = self.provider.profile(request.model)
        if self.provider.protocol_for(request) == ANTHROPIC_PROTOCOL and not uses_prompted_tools(request, profile):
            return not profile.system_turns and has_tool_changes(request)
        return has_deferred_tools(request) or has_tool_changes(request)
