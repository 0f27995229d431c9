"""This module runs the tool calls of one turn, and records each as a step."""

import asyncio
import json
import logging
from collections.abc import Callable
from functools import partial
from itertools import count, groupby

from msgspec import Struct
from msgspec.structs import replace

from adapters import jsontext
from adapters.request import Json, ToolCall, ToolMessage
from agent.loop.contract import CheckedCall
from agent.loop.recovery import FailureTracker
from agent.ports import Journal
from agent.tools import Context, Failure, Tool, ToolError
from agent.trace import Approval, Outcome, Recovery, Step, Verdict

log = logging.getLogger(__name__)

ASK_USER = "ask_user"
NO_OUTPUT = "(It gave no output.)"
MAX_CONCURRENT_CALLS = 16
_INTERRUPTED_VERDICT = Verdict(
    False, "Hobgate stopped during this call, so it may have been done in part.", "Check what it did."
)


class ToolEffects(Struct, frozen=True):
    """This class holds the facts about tools that decide the order of a run's steps.

    A run stores them, since a tool can change or disappear before the run is replayed.
    """

    read_only: list[str]
    writing: list[str]

    @classmethod
    def of(cls, tools: dict[str, Tool]) -> "ToolEffects":
        """Return the effects that the tools have now."""
        return cls(
            read_only=[name for name, tool in tools.items() if tool.risk == "low"],
            writing=[name for name, tool in tools.items() if "write" in tool.permissions],
        )


class ToolExecutor:
    """This class runs a model's tool calls, waits for approvals, and keeps the run's steps and failures."""

    def __init__(
        self,
        tools: dict[str, Tool],
        context: Context,
        journal: Journal,
        redact: Callable[[str], str],
        *,
        attended: bool,
        effects: ToolEffects,
    ) -> None:
        self.steps: list[Step] = []
        self.failures = FailureTracker()
        self._tools = tools
        self._context = context
        self._journal = journal
        self._redact = redact
        self._attended = attended
        self._effects = effects
        self._call_numbers = count()

    async def run_calls(self, calls: list[ToolCall]) -> list[ToolMessage]:
        """Run the calls, and return the message that answers each, in the same order."""
        results = []
        for batch in self._split_into_batches(calls):
            outcomes = await asyncio.gather(*(self._attempt(call, approved=False) for call in batch))
            for call, outcome in zip(batch, outcomes, strict=True):
                if outcome.approval:
                    outcome = await self._run_after_approval(call, outcome.approval)
                observation = await self._record_outcome(call, outcome)
                results.append(ToolMessage(call_id=call.id, content=observation))
        return results

    async def record(self, step: Step) -> None:
        """Add a step to the run's trace."""
        self.steps.append(step)
        await self._journal.record("step", step)
        if step.recovery:
            # The log gets no details, since they can quote the user's files. The trace has them.
            log.info("%s failed with %s. Recovery: %s.", step.tool or "The model", step.failure, step.recovery.action)

    def _split_into_batches(self, calls: list[ToolCall]) -> list[list[ToolCall]]:
        """Group consecutive read-only calls, which may run together. A call with side effects is a batch by itself."""
        batches = []
        for is_read_only, group in groupby(calls, self._is_read_only):
            consecutive_calls = list(group)
            batch_size = MAX_CONCURRENT_CALLS if is_read_only else 1
            for start in range(0, len(consecutive_calls), batch_size):
                batches.append(consecutive_calls[start : start + batch_size])
        return batches

    def _is_read_only(self, call: ToolCall) -> bool:
        return call.name in self._effects.read_only

    async def _attempt(self, call: ToolCall, approved: Approval | bool) -> Outcome:
        """Run the call as a durable step, unless earlier failures rule it out."""
        arguments = parse_arguments(call)
        claim_key = f"call-{next(self._call_numbers)}"
        if self.failures.question:
            return Outcome.of(ToolError(Failure.POLICY_BLOCK, "It was not run, as the user must be asked first."))
        last_failure = self.failures.find_repeated_failure(call.name, arguments)
        if last_failure:
            fix = "It has failed twice, and was not run again. Do something else."
            return replace(last_failure, verdict=replace(last_failure.verdict, suggested_fix=fix), tries=1)
        run_tool = partial(self._run_tool, call, arguments, approved, claim_key)
        return await self._journal.step("call", run_tool, Outcome)

    async def _run_tool(
        self, call: ToolCall, arguments: Json | None, approved: Approval | bool, claim_key: str
    ) -> Outcome:
        """Run the tool. A call with side effects that began before a crash is reported, and is not run again."""
        tool = self._tools.get(call.name)
        if tool is None:
            return Outcome.of(ToolError(Failure.COMMAND_MISSING, f"There is no tool '{call.name}'."))
        if arguments is None:
            return Outcome.of(ToolError(Failure.JSON_ERROR, "The arguments are not a JSON object."))
        is_safe_to_repeat = self._is_read_only(call) and tool.risk == "low"
        if not is_safe_to_repeat and await self._journal.is_claimed(claim_key):
            return Outcome(failure=Failure.TOOL_ERROR, verdict=_INTERRUPTED_VERDICT, was_cut_off=True)
        event = {"tool": call.name, "arguments": arguments}
        self._journal.announce("call", event)
        checked_call = CheckedCall(tool, arguments, self._context, self._redact)
        return await checked_call.run(approved, on_start=partial(self._journal.claim, claim_key, event))

    async def _run_after_approval(self, call: ToolCall, approval: Approval) -> Outcome:
        """Ask the user to approve the call, and run it if they do."""
        answer = None
        if self._attended:
            answer = await self._journal.wait("waiting_approval", approval=approval)
        if answer and answer["approve"]:
            return await self._attempt(call, approval)
        reason = "The user denied this call." if answer else "It needs approval, and nobody was there to give it."
        return Outcome.of(ToolError(Failure.POLICY_BLOCK, reason, "Do not try it again. Find another way, or say so."))

    async def _record_outcome(self, call: ToolCall, outcome: Outcome) -> str:
        """Record the call's step and its recovery, and return the text that the model is to read."""
        tool = self._tools.get(call.name)
        arguments = parse_arguments(call)
        recovery = self._choose_recovery(call.name, arguments, outcome)
        observation = _format_observation(outcome)
        step = Step(
            mode="CODE" if tool and "execute" in tool.permissions else "TOOL",
            tool=call.name,
            arguments=arguments,
            observation=observation,
            verdict=outcome.verdict,
            failure=outcome.failure,
            recovery=recovery,
        )
        await self.record(step)
        if recovery and recovery.action == "insert_step":
            listing = await self._list_workspace()
            observation += f"\nThe workspace holds: {listing}"
        return observation or NO_OUTPUT

    def _choose_recovery(self, tool_name: str, arguments: Json | None, outcome: Outcome) -> Recovery | None:
        """Count the outcome as a success or a failure, and return the recovery that goes with it."""
        if not outcome.failure:
            return self.failures.record_success(outcome, changed_files=tool_name in self._effects.writing)
        can_list_files = "list_files" in self._tools and _is_missing_path(outcome)
        return self.failures.record_failure(tool_name, arguments, outcome, can_list_files=can_list_files)

    async def _list_workspace(self) -> str:
        """Call `list_files` on the model's behalf, record the step, and return the listing."""
        outcome = await self._attempt(ToolCall("", "list_files", "{}"), approved=False)
        listing = _format_result(outcome.result)
        step = Step(mode="TOOL", tool="list_files", arguments={}, observation=listing, verdict=outcome.verdict)
        await self.record(step)
        return listing


def parse_arguments(call: ToolCall) -> Json | None:
    """Return the call's arguments, or None if they are not a JSON object."""
    return jsontext.decode_object(call.arguments)


def _is_missing_path(outcome: Outcome) -> bool:
    """Return whether the call failed because its `path` does not exist."""
    if outcome.is_missing_path is not None:
        return outcome.is_missing_path
    # Version 0.1.0 stored no cause, and decided by these words. A replay of its steps must decide in the same way.
    return outcome.verdict.message.endswith("does not exist.")


def _format_observation(outcome: Outcome) -> str:
    """Return the result as text, after the error and its suggested fix if the call failed."""
    result = _format_result(outcome.result)
    if not outcome.failure:
        return result
    return f"Error ({outcome.failure}): {outcome.verdict.message} {outcome.verdict.suggested_fix}\n{result}".strip()


def _format_result(result: object) -> str:
    if result is None:
        return ""
    if isinstance(result, str):
        return result
    return json.dumps(result, ensure_ascii=False)
