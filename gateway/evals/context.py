"""This module gives solvers and scorers their services: timed calls to models, prices, the sandbox and the agent."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from adapters import jsontext, tokens
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Delta, Event, Usage
from adapters.reply import Reply
from adapters.request import CallOptions, ChatRequest, Json, ToolCall
from agent.policy import Policy
from agent.sandbox.process import Finished
from agent.sandbox.sandbox import Sandbox
from gateway.agents.models import GatewayModels
from gateway.agents.requests import RunRequest
from gateway.evals.costs import add_costs
from gateway.evals.types import Call, Output
from gateway.jobs.thread import run_on_loop
from gateway.providers.prices import calculate_cost

_REASONING_TOKENS = 8000
_MAX_REASONING_MODELS = 1000
_MAX_PROGRAM_SECONDS = 20


class AttemptError(GatewayError):
    """This error carries the output of the attempt that failed, so that its time and cost still count."""

    def __init__(self, error: GatewayError, output: Output) -> None:
        super().__init__(error.code, error.message, status=error.status, type=error.type)
        self.output = output


def _new_program_slots() -> asyncio.Semaphore:
    return asyncio.Semaphore(os.cpu_count() or 1)


@dataclass(frozen=True)
class EvalContext:
    """This class calls models and runs code on behalf of one caller."""

    models: GatewayModels
    sandbox: Sandbox
    policy: Policy
    run_agent: Callable[[str, RunRequest, dict[str, bytes]], Awaitable[Json]]
    """This function takes a run's id, request and attached files, and returns the run when it has ended."""
    caller: str = ""
    _reasoning_models: set[str] = field(default_factory=set)
    """These models have been seen to spend all of their `max_tokens` on reasoning."""
    _program_slots: asyncio.Semaphore = field(default_factory=_new_program_slots)

    def for_caller(self, caller: str) -> "EvalContext":
        """Return a context for the caller. It shares this one's limit on programs, and what it knows of models."""
        return replace(self, caller=caller)

    async def call_model(self, request: ChatRequest) -> Output:
        """Send a request, bypassing the cache, and return the reply with its time and cost.

        A model that spends all of `max_tokens` on reasoning is asked again with a higher limit, and gets that limit
        from then on.
        """
        if not request.max_tokens:
            return await self._send(request)
        if request.model in self._reasoning_models:
            higher_limit = request.max_tokens + _REASONING_TOKENS
            return await self._send(msgspec.structs.replace(request, max_tokens=higher_limit))
        output = await self._send(request)
        if not _was_cut_off_while_reasoning(output):
            return output
        if len(self._reasoning_models) >= _MAX_REASONING_MODELS:
            self._reasoning_models.clear()
        self._reasoning_models.add(request.model)
        second_output = await self.call_model(request)
        second_output.cost = add_costs(output.cost, second_output.cost)
        return second_output

    async def price_usage(self, model: str, usage: Usage) -> float | None:
        """Return the cost of one call at the price of the model's first available target, or None if it is unknown."""
        router = self.models.router
        targets = [target for target in router.names.resolve(model) if not router.listing.why_unavailable(target)]
        if not targets:
            return 0
        target = targets[0]
        if target.provider.is_remote(target.model):
            return await asyncio.to_thread(calculate_cost, target, usage)  # The price list may have to be loaded.
        return calculate_cost(target, usage)

    async def price_calls(self, model: str, calls: int, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Price several calls from their total tokens, as calls of even size, since a long prompt can cost more."""
        prompt_share, prompt_remainder = divmod(prompt_tokens, calls)
        completion_share, completion_remainder = divmod(completion_tokens, calls)
        cost_per_call = await self.price_usage(model, Usage(prompt_share, completion_share))
        remainder_cost = await self.price_usage(model, Usage(prompt_remainder, completion_remainder))
        if cost_per_call is None or remainder_cost is None:
            return None
        return cost_per_call * calls + remainder_cost

    async def can_run_code(self) -> bool:
        """Return whether this machine has a sandbox, or the user has approved running Python without one."""
        sandbox_kind = await asyncio.to_thread(lambda: self.sandbox.kind)
        return sandbox_kind != "none" or "run_python" in self.policy.approved_tools

    async def check_can_run_code(self) -> None:
        """Raise `GatewayError` if a model's code may not be run here."""
        if not await self.can_run_code():
            advice = "To run it anyway, add run_python to agent.approved_tools."
            raise GatewayError(ErrorCode.PERMISSION_DENIED, f"This machine has no sandbox for a model's code. {advice}")

    async def run_python(self, program: str) -> Finished:
        """Run a program in the sandbox, in an empty folder. Its exit status is None if it ran out of time."""
        await self.check_can_run_code()
        async with self._program_slots:
            folder = await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="hobgate-", ignore_cleanup_errors=True)
            try:
                return await self._run_in_folder(program, await asyncio.to_thread(Path(folder.name).resolve))
            except TimeoutError:
                return Finished(None, f"It did not end within {_MAX_PROGRAM_SECONDS} s.")
            finally:
                await asyncio.to_thread(folder.cleanup)

    async def _run_in_folder(self, program: str, folder: Path) -> Finished:
        await asyncio.to_thread((folder / "program.py").write_text, program, "utf-8", "replace")
        command = [sys.executable, "-P", "program.py"]
        policy = replace(self.policy, workspace=folder)
        async with asyncio.timeout(_MAX_PROGRAM_SECONDS):
            return await self.sandbox.run(command, policy, folder / "out", may_write=True, on_output=lambda text: None)

    async def _send(self, request: ChatRequest) -> Output:
        """Make the call on the router's own loop, so that its times include no wait for another thread."""
        return await run_on_loop(self.models.loop, self._send_and_measure(request))

    async def _send_and_measure(self, request: ChatRequest) -> Output:
        output = Output(response="")
        reply = Reply.of(await self._collect_events(request, output))
        choice = reply.choices[0]
        output.response = choice.text()
        output.calls = [Call(call.name, _parse_arguments(call.arguments)) for call in choice.tool_calls()]
        output.cut_off = choice.finish_reason == "length"
        output.answered_by = reply.start.target
        usage = reply.usage or Usage(estimate_tokens(request.messages), estimate_tokens(output.response))
        output.prompt_tokens = usage.prompt_tokens
        output.completion_tokens = usage.completion_tokens
        output.cost = await self.price_usage(reply.start.target, usage)
        return output

    async def _collect_events(self, request: ChatRequest, output: Output) -> list[Event]:
        """Return the reply's events, and write its times and its rejected tool calls into `output`."""

        def on_rejected(calls: list[ToolCall]) -> None:
            output.rejected.append([call.name for call in calls])

        options = CallOptions(
            stream=request.options.stream, caller=self.caller, write_cache=False, on_rejected=on_rejected
        )
        received = []
        start_time = time.perf_counter()
        try:
            async with aclosing(self.models.router.send(msgspec.structs.replace(request, options=options))) as events:
                async for event in events:
                    received.append(event)
                    if options.stream and output.first_token_s is None and isinstance(event, Delta):
                        output.first_token_s = round(time.perf_counter() - start_time, 4)
        except GatewayError as error:
            raise AttemptError(error, output) from None
        finally:
            output.elapsed_s = round(time.perf_counter() - start_time, 4)
        return received


def estimate_tokens(value: object, images: int = 0) -> int:
    """Return the likely number of tokens in a value that is written as JSON, together with a number of images."""
    return tokens.likely(tokens.measure_json(value, images))


def _was_cut_off_while_reasoning(output: Output) -> bool:
    """Return whether the reply reached its token limit before it had any text or tool call."""
    if str(output.answered_by).startswith("local:"):  # An embedded model would only ramble for longer.
        return False
    return output.cut_off and not output.response.strip() and not output.calls


def _parse_arguments(arguments: str) -> object:
    """Return a tool call's arguments as parsed JSON, or as they are if they are not valid."""
    try:
        return jsontext.decode(arguments)
    except ValueError:
        return arguments
