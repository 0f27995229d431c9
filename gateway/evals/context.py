"""What solvers and scorers work with: timed calls through the router, the sandbox, and the agent."""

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
from adapters.events import Delta, Usage
from adapters.reply import Reply
from adapters.request import CallOptions, ChatRequest, Json, ToolCall
from agent.policy import Policy
from agent.sandbox.process import Finished
from agent.sandbox.sandbox import Sandbox
from gateway.agents.models import GatewayModels
from gateway.evals.costs import add_costs
from gateway.evals.types import Call, Output
from gateway.jobs.thread import run_on_loop
from gateway.providers.prices import calculate_cost

_ROOM_TO_REASON = 8000
_MOST_REASONERS = 1000
_CODE_SECONDS = 20
NO_SANDBOX = "This machine has no sandbox for a model's code. To run it anyway, add run_python to agent.approved_tools."


class AttemptError(GatewayError):
    """With what is known of the attempt."""

    def __init__(self, error: GatewayError, output: Output) -> None:
        super().__init__(error.code, error.message, status=error.status, type=error.type)
        self.output = output


@dataclass(frozen=True)
class EvalContext:
    models: GatewayModels
    sandbox: Sandbox
    policy: Policy
    run_agent: Callable[[str, Json, dict[str, bytes]], Awaitable[Json]]
    caller: str = ""
    _reasoners: set[str] = field(default_factory=set)
    _programs: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(os.cpu_count() or 1))

    async def call_model(self, request: ChatRequest) -> Output:
        """Around the cache. A model that spends its `max_tokens` on reasoning is given room for that."""
        has_room = request.model in self._reasoners or not request.max_tokens
        limit = request.max_tokens and request.max_tokens + _ROOM_TO_REASON * has_room
        output = await run_on_loop(self.models.loop, self._timed(msgspec.structs.replace(request, max_tokens=limit)))
        is_our_own = str(output.answered_by).startswith("local:")  # It would only ramble for longer.
        if has_room or not output.cut_off or output.response.strip() or output.calls or is_our_own:
            return output
        if len(self._reasoners) >= _MOST_REASONERS:
            self._reasoners.clear()
        self._reasoners.add(request.model)
        again = await self.call_model(request)
        again.cost = add_costs(output.cost, again.cost)
        return again

    async def cost(self, model: str, usage: Usage) -> float | None:
        """At the price of the first target that the gate lets through."""
        targets = [
            t for t in self.models.router.names.resolve(model) if not self.models.router.listing.why_unavailable(t)
        ]
        if targets and targets[0].provider.is_remote(targets[0].model):
            return await asyncio.to_thread(calculate_cost, targets[0], usage)  # It may have to load the price list.
        return calculate_cost(targets[0], usage) if targets else 0

    async def cost_of_calls(self, model: str, calls: int, prompt_tokens: int, completion_tokens: int) -> float | None:
        """Price several calls from their total tokens, as calls of even size, since a long prompt can cost more."""
        prompt, prompt_rest = divmod(prompt_tokens, calls)
        completion, completion_rest = divmod(completion_tokens, calls)
        each = await self.cost(model, Usage(prompt, completion))
        rest = await self.cost(model, Usage(prompt_rest, completion_rest))
        if each is None or rest is None:
            return None
        return each * calls + rest

    async def can_run_code(self) -> bool:
        return (
            await asyncio.to_thread(lambda: self.sandbox.kind) != "none" or "run_python" in self.policy.approved_tools
        )

    async def run_python(self, program: str) -> Finished:
        """In an empty folder. The status is None if it had to be stopped."""
        if not await self.can_run_code():
            raise GatewayError(ErrorCode.PERMISSION_DENIED, NO_SANDBOX)
        async with self._programs:
            holder = await asyncio.to_thread(tempfile.TemporaryDirectory, prefix="hobgate-", ignore_cleanup_errors=True)
            try:
                folder = await asyncio.to_thread(Path(holder.name).resolve)
                await asyncio.to_thread((folder / "program.py").write_text, program, "utf-8", "replace")
                policy, command = replace(self.policy, workspace=folder), [sys.executable, "-P", "program.py"]
                running = self.sandbox.run(command, policy, folder / "out", may_write=True, on_output=lambda text: None)
                return await asyncio.wait_for(running, _CODE_SECONDS)
            except TimeoutError:
                return Finished(None, f"It did not end within {_CODE_SECONDS} s.")
            finally:
                await asyncio.to_thread(holder.cleanup)

    async def _timed(self, request: ChatRequest) -> Output:
        """On the router's own loop, so that the times hold no other wait."""
        output, received = Output(response=""), []

        def on_rejected(calls: list[ToolCall]) -> None:
            output.rejected.append([call.name for call in calls])

        options = CallOptions(
            stream=request.options.stream, caller=self.caller, write_cache=False, on_rejected=on_rejected
        )
        began = time.perf_counter()
        try:
            async with aclosing(self.models.router.send(msgspec.structs.replace(request, options=options))) as events:
                async for event in events:
                    received.append(event)
                    if options.stream and output.first_token_s is None and isinstance(event, Delta):
                        output.first_token_s = round(time.perf_counter() - began, 4)
        except GatewayError as error:
            raise AttemptError(error, output) from None
        finally:
            output.elapsed_s = round(time.perf_counter() - began, 4)
        choice = (reply := Reply.of(received)).choices[0]
        output.response, output.cut_off, output.answered_by = (
            choice.text(),
            choice.finish_reason == "length",
            reply.start.target,
        )
        output.calls = [Call(call.name, _parsed(call.arguments)) for call in choice.tool_calls()]
        usage = reply.usage or Usage(estimate_tokens(request.messages), estimate_tokens(output.response))
        output.prompt_tokens, output.completion_tokens = usage.prompt_tokens, usage.completion_tokens
        output.cost = await self.cost(reply.start.target, usage)
        return output


def estimate_tokens(value: object, images: int = 0) -> int:
    return tokens.likely(tokens.measure_json(value, images))


def _parsed(arguments: str) -> object:
    try:
        return jsontext.decode(arguments)
    except ValueError:
        return arguments
