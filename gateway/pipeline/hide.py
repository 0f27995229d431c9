"""This layer keeps secrets and personal data from a remote target, and gives the client the real values back.

It is above `RestoreReasoning` and `Cache`, so those store only placeholders. It is above `PromptTools`, so it sees a
call's arguments as JSON however the model wrote them.
"""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start, TextDelta
from adapters.kinds import Request
from adapters.request import ChatRequest
from gateway.accounts.keys.key import get_owner
from gateway.accounts.usage.record import get_record
from gateway.pipeline.relay import Relay, StartedReply, start_reply
from gateway.privacy.findings import format_counts
from gateway.privacy.restore import Restorer
from gateway.privacy.service import Privacy
from gateway.providers.gate import MAY_BE_REMOTE, Refused
from gateway.providers.provider import Provider

if TYPE_CHECKING:
    from gateway.privacy.hider import HiddenRequest

_PROTOCOLS_WITHOUT_SIGNED_TEXT = ("openai", "azure", "responses", "gemini", "ollama")


class Blocked(GatewayError):
    """The request holds values that may not leave, and the settings say that no other target may answer it either."""


@dataclass(frozen=True)
class Hide:
    """This layer scans each request to a remote target, and then replaces, blocks or refuses what it finds."""

    inner: Adapter
    provider: Provider
    privacy: Privacy

    def send(self, request: Request) -> Events:
        if self.privacy.is_on or request.options.hide:
            return Relay(self._start, request)
        return self.inner.send(request)

    async def _start(self, request: Request) -> StartedReply:
        if request.options.progress:
            request.options.progress.amend_start = None  # An earlier target may have set it.
        if not self.provider.is_remote(request.model):
            unscanned = replace(request, options=replace(request.options, must_stay_local=True))
            try:
                return await start_reply(self.inner, unscanned)
            except GatewayError as error:
                # `RecheckGate` may yet learn that a local server would pass the prompt on.
                if error.type != MAY_BE_REMOTE:
                    raise
        hidden = await self.privacy.hide(request, get_owner(request.options.caller))
        if not hidden.values:
            return await start_reply(self.inner, request)
        logged_reply = _note_on_record(hidden)
        self._check_action(hidden.counts)
        return await start_reply(_Restore(self.inner, self.provider, hidden, logged_reply), hidden.request)

    def _check_action(self, counts: Mapping[str, int]) -> None:
        """Raise unless the settings let a request with such values be sent with placeholders."""
        action = self.privacy.settings.action
        if action == "replace":
            return
        problem = f"The request holds values that may not leave this machine ({format_counts(counts)})"
        if action == "block":
            remedy = "Remove them, or list them in `allow` of [privacy]. `hobgate scan` shows where they are."
            raise Blocked(ErrorCode.PERMISSION_DENIED, f"{problem}, so nothing was sent. {remedy}")
        remedy = "Use a local model, or an alias that has one."
        raise Refused(ErrorCode.PERMISSION_DENIED, f"{problem}, so only a local model may answer it. {remedy}")


@dataclass(frozen=True)
class _Restore:
    """This adapter sends a request that has placeholders, reports their number, and restores the reply."""

    inner: Adapter
    provider: Provider
    hidden: "HiddenRequest"
    logged_reply: list[str] | None

    async def send(self, request: Request) -> Events:
        if request.options.progress:
            request.options.progress.amend_start = partial(_amend_start, self.hidden.counts, self.hidden.dropped)
        restorer = Restorer(
            self.hidden.values,
            answers_in_json=isinstance(request, ChatRequest) and request.response_format is not None,
            restores_reasoning=not self._client_gets_signed_thinking(request),
        )
        try:
            async with aclosing(self.inner.send(request)) as events:
                async for event in events:
                    if type(event) is Start:
                        event = _amend_start(self.hidden.counts, self.hidden.dropped, event)
                    elif type(event) is TextDelta and self.logged_reply is not None:
                        self.logged_reply.append(event.text)
                    for restored in restorer.restore(event):
                        yield restored
        except GatewayError:
            for released in restorer.release_all():
                yield released
            raise

    def _client_gets_signed_thinking(self, request: Request) -> bool:
        """Return whether the client will send the reasoning's text back with a signature, which covers each byte."""
        if not isinstance(request, ChatRequest) or request.options.anthropic_version is None:
            return False
        return self.provider.protocol_for(request) not in _PROTOCOLS_WITHOUT_SIGNED_TEXT


def _amend_start(counts: Mapping[str, int], dropped: Sequence[str], start: Start) -> Start:
    return replace(start, hidden=format_counts(counts), dropped=[*start.dropped, *dropped])


def _note_on_record(hidden: "HiddenRequest") -> list[str] | None:
    """Note the counts. If prompts are logged, log the one with placeholders, and return the list for its reply."""
    record = get_record(hidden.request)
    if record is None:
        return None
    record.hidden = hidden.counts
    if record.texts is None:
        return None
    reply: list[str] = []
    record.texts = (hidden.request, reply)
    return reply
