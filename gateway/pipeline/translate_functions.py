"""This layer serves a client that uses the older `functions` of Chat Completions, with a model that takes only tools.

It stands above every layer that deals with tools, so that none of them needs to know the older form.
"""

from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.kinds import Request
from adapters.repair.protocols import find_traits
from adapters.request import ChatRequest
from adapters.translate.legacy_functions import uses_functions, with_function_call, with_tools
from gateway.pipeline.prompt_tools import uses_prompted_tools
from gateway.providers.provider import Provider


@dataclass(frozen=True)
class TranslateFunctions:
    """This layer sends `functions` as tools, and returns the model's call as a `function_call`."""

    inner: Adapter
    provider: Provider

    def send(self, request: Request) -> Events:
        if type(request) is not ChatRequest or not uses_functions(request) or self._takes_functions(request):
            return self.inner.send(request)
        events = self.inner.send(with_tools(request))
        # A client that also sends `tools` can read tool calls.
        return events if request.tools else with_function_call(events)

    def _takes_functions(self, request: ChatRequest) -> bool:
        profile = self.provider.profile(request.model)
        if not profile.legacy_functions or uses_prompted_tools(request, profile):
            return False
        return find_traits(self.provider.protocol_for(request)).takes_extra
