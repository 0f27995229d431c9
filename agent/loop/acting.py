"""Carries out the calls of one turn."""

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

_MOST_AT_ONCE = 16
_CUT_OFF = Verdict(False, "Hobgate stopped during this call, so it may have been done in part.", "Check what it did.")
ASK_USER = "ask_user"


class ToolEffects(Struct, frozen=True):
    """The facts about tools that decide the order of a run's steps.

    A run stores them, since a tool can change or disappear before the run is replayed.
    """

    read_only: list[str]
    writing: list[str]

    @classmethod
    def of(cls, tools: dict[str, Tool]) -> "ToolEffects":
        return cls(
            read_only=[name for name, tool in tools.items() if tool.risk == "low"],
            writing=[name for name, tool in tools.items() if "write" in tool.permissions],
        )


class ToolExecutor:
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
        self._numbers = count()

    async def act(self, calls: list[ToolCall]) -> list[ToolMessage]:
        """Neighbours that only read run together. A call with side effects runs alone, in its place."""
        results = []
        for only_reads, members in groupby(calls, self._only_reads):
            waiting, size = list(members), _MOST_AT_ONCE if only_reads else 1
            for batch in (waiting[start : start + size] for start in range(0, len(waiting), size)):
                outcomes = await asyncio.gather(*(self._attempt(call, False) for call in batch))
                for call, outcome in zip(batch, outcomes, strict=True):
                    if outcome.approval:
                        outcome = await self._with_approval(call, outcome.approval)
                    results.append(ToolMessage(call_id=call.id, content=await self._conclude(call, outcome)))
        return results

    async def record(self, step: Step) -> None:
        self.steps.append(step)
        await self._journal.record("step", step)
        if step.recovery:  # The rest can quote the user's files, and is in the trace.
            log.info("%s failed with %s. Recovery: %s.", step.tool or "The model", step.failure, step.recovery.action)

    def _only_reads(self, call: ToolCall) -> bool:
        return call.name in self._effects.read_only

    async def _attempt(self, call: ToolCall, approved: Approval | bool) -> Outcome:
        arguments, key = arguments_of(call), f"call-{next(self._numbers)}"
        if self.failures.question:
            return Outcome.of(ToolError(Failure.POLICY_BLOCK, "It was not run, as the user must be asked first."))
        if earlier := self.failures.repeated(call.name, arguments):
            fix = "It has failed twice, and was not run again. Do something else."
            return replace(earlier, verdict=replace(earlier.verdict, suggested_fix=fix), tries=1)

        async def work() -> Outcome:
            if call.name not in self._tools:
                return Outcome.of(ToolError(Failure.COMMAND_MISSING, f"There is no tool '{call.name}'."))
            if arguments is None:
                return Outcome.of(ToolError(Failure.JSON_ERROR, "The arguments are not a JSON object."))
            is_safe_to_repeat = self._only_reads(call) and self._tools[call.name].risk == "low"
            if not is_safe_to_repeat and await self._journal.is_claimed(key):
                return Outcome(failure=Failure.TOOL_ERROR, verdict=_CUT_OFF, was_cut_off=True)
            self._journal.announce("call", told := {"tool": call.name, "arguments": arguments})
            contract = CheckedCall(self._tools[call.name], arguments, self._context, self._redact)
            return await contract.run(approved, partial(self._journal.claim, key, told))

        return await self._journal.step("call", work, Outcome)

    async def _with_approval(self, call: ToolCall, approval: Approval) -> Outcome:
        answer = await self._journal.wait("waiting_approval", approval=approval) if self._attended else None
        if answer and answer["approve"]:
            return await self._attempt(call, approval)
        why = "The user denied this call." if answer else "It needs approval, and nobody was there to give it."
        return Outcome.of(ToolError(Failure.POLICY_BLOCK, why, "Do not try it again. Find another way, or say so."))

    async def _conclude(self, call: ToolCall, outcome: Outcome) -> str:
        """Record the step and its recovery, and say what the model is to read."""
        tool, arguments, verdict = self._tools.get(call.name), arguments_of(call), outcome.verdict
        recovery: Recovery | None
        if outcome.failure:
            can_list = "list_files" in self._tools and _is_missing_path(outcome)
            recovery = self.failures.failed(call.name, arguments, outcome, can_list=can_list)
        else:
            recovery = self.failures.succeeded(outcome, changed_things=call.name in self._effects.writing)
        observation = _as_text(outcome.result)
        if outcome.failure:
            observation = f"Error ({outcome.failure}): {verdict.message} {verdict.suggested_fix}\n{observation}".strip()
        step = Step(
            mode="CODE" if tool and "execute" in tool.permissions else "TOOL",
            tool=call.name,
            arguments=arguments,
            observation=observation,
            verdict=verdict,
            failure=outcome.failure,
            recovery=recovery,
        )
        await self.record(step)
        if step.recovery and step.recovery.action == "insert_step":
            listing = await self._attempt(ToolCall("", "list_files", "{}"), False)
            await self.record(
                Step(
                    mode="TOOL",
                    tool="list_files",
                    arguments={},
                    observation=_as_text(listing.result),
                    verdict=listing.verdict,
                )
            )
            observation += f"\nThe workspace holds: {_as_text(listing.result)}"
        return observation or "(It gave no output.)"


def arguments_of(call: ToolCall) -> Json | None:
    return jsontext.decode_object(call.arguments)


def _is_missing_path(outcome: Outcome) -> bool:
    """Return whether the call failed because its `path` does not exist."""
    if outcome.is_missing_path is not None:
        return outcome.is_missing_path
    # Version 0.1.0 stored no cause, and decided by these words. A replay of its steps must decide in the same way.
    return outcome.verdict.message.endswith("does not exist.")


def _as_text(result: object) -> str:
    return "" if result is None else result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
