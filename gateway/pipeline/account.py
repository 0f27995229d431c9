"""This layer gives each request a usage record, and queues the record when the reply ends, however it ends."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import GatewayError, classify_error
from adapters.events import Finish, ReasoningDelta, Start, TextDelta, ToolCallDelta, Usage
from adapters.kinds import KINDS, Request
from gateway.accounts.estimate.reply import estimate_missing_counts
from gateway.accounts.keys.key import OverLimit
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.token_limits import TokenLimiter
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.record import RequestRecord
from gateway.accounts.usage.users import find_user
from gateway.config.logs import log_context
from gateway.pipeline.attempts import explain_outcome
from gateway.pipeline.limit_tokens import LimitTokens
from gateway.pipeline.relay import start_reply


@dataclass(frozen=True)
class Account:
    """This layer attaches a `RequestRecord` to the request. The layers below it each fill in their part."""

    inner: Adapter
    keyring: Keyring
    token_limiter: TokenLimiter
    usage_queue: UsageQueue
    logs_prompts: bool
    """If this is true, the record also keeps the request and the text of the reply."""

    async def send(self, request: Request) -> Events:
        record = RequestRecord(log_context.get(), KINDS[type(request)].name, request.model, time.time())
        record.user = find_user(request)
        started_at = time.perf_counter()
        reply_text: list[str] | None = None
        if self.logs_prompts:
            reply_text = []
            record.texts = (request, reply_text)
        events: Events | None = None
        output_characters = 0
        try:
            key = self.keyring.key_for(request.options.caller)
            record.key = key
            inner = self.inner
            if key and key.tokens_per_minute:
                inner = LimitTokens(inner, self.token_limiter, key, key.tokens_per_minute)
            options = replace(request.options, ticket=record)
            first, events = await start_reply(inner, replace(request, options=options))
            if type(first) is Start:
                record.start = first
                if options.stream:
                    record.first_token_seconds = time.perf_counter() - started_at
            yield first
            async for event in events:
                if type(event) is TextDelta:
                    output_characters += len(event.text)
                    if reply_text is not None:
                        reply_text.append(event.text)
                elif type(event) is Usage:
                    record.usage = event
                elif type(event) is Finish:
                    record.finish = event.reason
                elif type(event) is ReasoningDelta:
                    output_characters += len(event.text)
                elif type(event) is ToolCallDelta:
                    output_characters += len(event.arguments)
                yield event
            record.code = "success"
            events = None  # A generator that has ended needs no closing.
        except Exception as error:
            record.code = classify_error(error).code.value
            record.error = explain_outcome(record, error)
            record.is_over_limit = _is_over_limit(error)
            raise
        finally:
            record.seconds = time.perf_counter() - started_at
            try:
                if events is not None:
                    await events.aclose()
                    _estimate_unfinished_reply(record, request, output_characters)
            finally:
                # The layers below add their charges as they close, so the record is not queued before that.
                self.usage_queue.add(record)


def _is_over_limit(error: Exception) -> bool:
    """Tell whether the limits or the budget of the client's key refused the request, and not a provider's."""
    if isinstance(error, OverLimit):
        return True
    return isinstance(error, GatewayError) and error.type == "insufficient_quota" and not error.provider_status


def _estimate_unfinished_reply(record: RequestRecord, request: Request, output_characters: int) -> None:
    """Count the tokens of a reply that was stopped or broke off, since a provider gives its counts only at the end."""
    usage = estimate_missing_counts(record.usage, request, output_characters)
    record.is_usage_estimated = usage != record.usage
    record.usage = usage
