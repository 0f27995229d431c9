"""This module judges a model's answer: it ends the run, or goes back to the model with what is wrong."""

import asyncio
from functools import partial

from msgspec.structs import replace

from adapters.request import Message, ToolMessage, UserMessage
from agent.loop.checks.answer import Check, Evidence, check_answer
from agent.loop.checks.figures import replace_figures
from agent.loop.deciding import Decision, Demand
from agent.loop.offer.table_tools import ADVICE_TO_USE_CODE, CODE_TOOL
from agent.loop.task.answer_format import find_answer_format
from agent.loop.task.inputs import Inputs
from agent.ports import Journal
from agent.tools import Context, Tool
from agent.trace import Ending, Failure, Step, Verdict

MAX_RETRIES = 1
MAX_FORCED_CALLS = 3
CUT_OFF_NOTE = "\n\n(The model's limit cut this answer off.)"
_ADVICE = "Use the tools to put that right, and copy figures from their results exactly. Then answer the task again."


class AnswerChecker:
    """This class checks each answer of one run, in a durable step."""

    def __init__(self, task: str, inputs: Inputs, earlier: list[Message], context: Context, journal: Journal) -> None:
        self._format = find_answer_format(task) if inputs.table else None
        """The format that a small model's answer about a table is to fill in, if the task gives one."""
        self._task = task
        self._inputs = inputs
        self._earlier = earlier
        self._context = context
        self._journal = journal
        self._retries = 0
        self._ending_without_code: Ending | None = None
        """The doubted answer that the model gave before it was told to use code."""

    def make_demand(self, steps: list[Step], tools: list[Tool]) -> Demand:
        """Return what a model with a grammar must do: use a tool on the task's file first, and then keep the format."""
        context = self._context
        if not (context.model and context.is_small and context.models.profile(context.model).constrained):
            return Demand()
        calls = [step for step in steps if step.tool]
        if self._ending_without_code:
            calls = [step for step in calls if step.tool == CODE_TOOL]
        failures = [step.failure for step in calls]
        has_result = None in failures
        if has_result:
            return Demand(answer_schema=self._format.schema if self._format else None)
        may_give_up = Failure.POLICY_BLOCK in failures or len(failures) >= MAX_FORCED_CALLS
        return Demand(must_call=bool(self._inputs.files and tools) and not may_give_up)

    async def check(self, decision: Decision, steps: list[Step], tools: list[Tool]) -> tuple[Ending, Verdict | None]:
        """Return the ending that the answer gives, and a verdict for the model if it is to try again first."""
        answer = decision.text
        values = self._format.read_values(answer) if self._format else None
        if self._format and values:
            answer = self._format.fill(values)
        run_check = partial(asyncio.to_thread, self._run_check, values or [answer], self._gather(steps), tools)
        check = await self._journal.step("check", run_check, Check)

        answer = replace_figures(answer, check.corrections)
        doubts = check.faults + check.gaps
        if decision.is_cut:
            answer += CUT_OFF_NOTE
            doubts.append("The answer was cut off.")
        if self._ending_without_code:
            has_code_result = any(step.tool == CODE_TOOL and not step.failure for step in steps)
            if check.faults or not has_code_result:
                return self._ending_without_code, None
            # The results now hold both figures, so the check cannot tell which of them the answer should give.
            doubts.append("The model answered again with its own code, after a doubted answer.")
        faults = " ".join(check.faults)
        if faults:
            answer += f"\n\n(This answer failed its check. {faults})"
        ending = Ending("answered", answer, checked=not doubts, doubts=doubts)

        # A model that was denied something must not be urged to try it again.
        was_denied = any(step.failure is Failure.POLICY_BLOCK for step in steps)
        if self._retries == MAX_RETRIES or was_denied:
            return ending, None
        if check.retries_with_code:
            self._retries += 1
            self._ending_without_code = ending
            return ending, Verdict(False, " ".join(doubts), ADVICE_TO_USE_CODE)
        if faults:
            self._retries += 1
            return ending, Verdict(False, faults, _ADVICE)
        return ending, None

    def _run_check(self, statements: list[str], evidence: Evidence, tools: list[Tool]) -> Check:
        """Check the answer, and decide whether code could do better. This method blocks."""
        check = check_answer(statements, evidence, self._context)
        is_doubted = bool(check.faults) or check.may_have_misread
        return replace(check, retries_with_code=is_doubted and self._can_try_code(evidence.steps, tools))

    def _can_try_code(self, steps: list[Step], tools: list[Tool]) -> bool:
        """Return whether the task asks about one table, and the model can write code but has written none."""
        context = self._context
        inputs = self._inputs
        if not (context.model and context.models.profile(context.model).writes_code):
            return False
        if not inputs.table or len(inputs.files) > 1 or inputs.asks_for_output:
            return False
        if any(step.tool == CODE_TOOL for step in steps) or not any(tool.name == CODE_TOOL for tool in tools):
            return False
        # Code in a weak sandbox waits for approval, which must not hold up a question that has its answer.
        return not context.sandbox.weakness(context.policy)

    def _gather(self, steps: list[Step]) -> Evidence:
        said = [message.text for message in self._earlier if isinstance(message, UserMessage)]
        replies = [step.observation for step in steps if step.mode == "CLARIFY"]
        earlier_results = [message.text for message in self._earlier if isinstance(message, ToolMessage)]
        return Evidence(self._task, self._inputs, list(steps), [*said, self._task, *replies], earlier_results)
