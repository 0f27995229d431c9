"""This module is the loop of one run: ask the model, run its calls, record the steps, and repeat."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from adapters.request import AssistantMessage, CallOptions, Message, ToolMessage, UserMessage
from agent.loop.acting import ASK_USER, ToolEffects, ToolExecutor, parse_arguments
from agent.loop.answering import CUT_OFF_NOTE, AnswerChecker
from agent.loop.deciding import Decision, Demand, ask_model
from agent.loop.guidance import Guidance
from agent.loop.history import History, to_task_message
from agent.loop.planner import NO_MODEL, plan
from agent.loop.recovery import FailureTracker
from agent.loop.selector import select
from agent.loop.task.follow_ups import complete_follow_up
from agent.loop.task.inputs import Inputs, find_inputs
from agent.loop.usage import RunUsage
from agent.ports import Journal
from agent.tools import Context, Failure, Tool, ToolError, tool
from agent.trace import Ending, Outcome, Step

_SMALL_MODEL_INSTRUCTION = "\nKeep the answer to a few sentences."
_MODEL_UNREACHABLE_CODES = ("network_error", "timeout", "unavailable_model", "permission_denied")


class Task(Struct, frozen=True, kw_only=True):
    """This class holds what a run is asked to do, and its limits. It is stored with the run's job."""

    task: str
    images: list[str] = []
    model: str
    max_steps: int
    """The highest number of calls of the model."""
    max_seconds: float
    max_tokens: int
    unattended: bool = False
    """True if nobody is there to approve a call or to answer a question."""
    may_ask: bool = True
    """True if the model is offered the tool `ask_user`."""
    stream: bool = False
    caller: str = ""
    tool_effects: ToolEffects | None = None
    """The tools' effects when the run was created. It is None in a run that version 0.1.0 stored."""
    checks_answer: bool = False
    """False if the run must keep to the steps and prompts of version 0.1.0, which stored or recorded it."""


# The loop handles a call of this tool itself, so the function only gives the tool its schema and description.
@tool(risk="low", keywords="unclear ambiguous")
def ask_user(question: str) -> None:
    """Ask the user one question, if the task cannot be done without their answer."""


class Run:
    """This class carries out one task. Whatever is not deterministic goes through the journal, so it can replay."""

    def __init__(
        self,
        task: Task,
        earlier: list[Message],
        tools: dict[str, Tool],
        context: Context,
        journal: Journal,
        redact: Callable[[str], str],
        guidance: Guidance,
    ) -> None:
        self._task = task
        self._earlier = earlier
        self._context = context
        self._inputs = Inputs()
        self._checker: AnswerChecker | None = None
        self._doubted_ending: Ending | None = None
        """The ending of an answer that failed its check. It stands if the next try gives no answer at all."""
        self._journal = journal
        self._guidance = guidance
        self._profile = context.models.profile(task.model)
        self._available_tools = [tool for tool in tools.values() if not tool.obstacle(context)]
        if task.may_ask and not task.unattended:
            self._available_tools.append(ask_user)
        effects = task.tool_effects or ToolEffects.of(tools)
        self._executor = ToolExecutor(tools, context, journal, redact, attended=not task.unattended, effects=effects)
        self._request = task.task
        """The text that the rules read: the task, after any earlier question that a small model's task varies."""
        if task.checks_answer and context.is_small:
            self._request = complete_follow_up(task.task, earlier)
        self._selection_text = self._request
        """The text that tools are selected for: the task, and the user's latest answer."""
        self._usage = RunUsage()
        self.has_model = task.model != NO_MODEL
        """False if the deterministic planner decides in place of a model."""
        instructions = guidance.text
        if context.is_small:
            instructions += _SMALL_MODEL_INSTRUCTION
        task_message = to_task_message(task.task, task.images)
        self.history = History(earlier, task_message, self._profile.context_tokens, instructions)

    @property
    def steps(self) -> list[Step]:
        """Return the steps that the run has recorded so far."""
        return self._executor.steps

    async def execute(self) -> Ending:
        """Carry out the task, and return how the run ended."""
        if self._task.checks_answer and self.has_model:
            await self._find_inputs()
        ending = await self._take_turns()
        if ending.reason != "answered" and self._doubted_ending:
            return await self._end_with(self._doubted_ending)
        return ending

    async def _find_inputs(self) -> None:
        """Find the files that the task names, and for a small model the columns of its table."""
        can_preview = any(tool.name == "read_spreadsheet_preview" for tool in self._available_tools)
        outlines_table = self._context.is_small and can_preview
        find = partial(find_inputs, self._request, self._context, outlines_table=outlines_table)
        self._inputs = await self._journal.step("inputs", find, Inputs)
        self._checker = AnswerChecker(self._request, self._inputs, self._earlier, self._context, self._journal)

    async def _take_turns(self) -> Ending:
        """Take turns until there is an answer, a limit is reached, or the run cannot go on."""
        for _ in range(self._task.max_steps):
            ending = self._check_limits()
            if ending is None:
                ending = await self._take_turn()
            if ending is not None:
                return ending
        return Ending("max_steps", f"The run has used its {self._task.max_steps} steps without an answer.")

    async def _take_turn(self) -> Ending | None:
        """Get one decision and act on it. Return the run's ending if this turn ends it."""
        decision = await self._decide()
        if decision.error:
            code, message = decision.error
            if code != "parse_error":
                return Ending("model_error", message, code)
        if decision.calls:
            ending = await self._run_calls(decision)
            if ending:
                return ending
        elif decision.text.strip():
            return await self._consider_answer(decision)
        else:
            await self._reject_reply(decision)
        if self._executor.failures.question:
            return await self._ask_for_help(self._executor.failures.question)
        return None

    def _check_limits(self) -> Ending | None:
        """Return an ending if the run has used up its time or its tokens."""
        if self._journal.seconds > self._task.max_seconds:
            return Ending("max_seconds", f"The run has used its {self._task.max_seconds:g} seconds without an answer.")
        if self._usage.total_tokens >= self._task.max_tokens:
            return Ending("max_tokens", f"The run has used its {self._task.max_tokens:,} tokens without an answer.")
        return None

    async def _decide(self) -> Decision:
        """Return the next decision, from the model or, if there is none to reach, from the planner."""
        if not self.has_model:
            if not self.steps:
                await self._journal.record("planner", {"reason": "No model was asked for."}, planner=True)
            return plan(self._task.task, self.steps)
        decision = await self._ask_model()
        self._usage.add(decision, self._task.model)
        self._journal.note(**self._usage.to_state())
        if decision.error:
            code, message = decision.error
            if code in _MODEL_UNREACHABLE_CODES and self._can_planner_take_over():
                self.has_model = False
                await self._journal.record("planner", {"reason": message}, planner=True)
                return plan(self._task.task, self.steps)
        thought = _extract_thought(decision)
        if thought:
            await self._executor.record(Step(mode="REASON", observation=thought))
        return decision

    async def _ask_model(self) -> Decision:
        """Select the tools for this turn, and ask the model in a durable step."""
        task = self._task
        max_tools = self._profile.most_tools
        favoured = self._guidance.tools
        tools = select(self._available_tools, self._selection_text, self.steps, max_tools, favoured, self._inputs)
        demand = self._checker.make_demand(self.steps, tools) if self._checker else Demand()
        # The values for a format come as JSON, which is not the answer that the user is to see.
        streams = task.stream and not demand.answer_schema
        options = CallOptions(stream=streams, caller=task.caller, read_cache=False, write_cache=False)
        # The history shrinks outside the step, so that a replay, which skips the step, shrinks it in the same way.
        self.history.fit_to_context()
        models = self._context.models
        ask = partial(ask_model, models, task.model, self.history, tools, options, self._announce_text, demand)
        return await self._journal.step("decide", ask, Decision)

    def _can_planner_take_over(self) -> bool:
        """Return whether nothing has been done yet, and the planner has a rule for the task."""
        return not self.steps and not plan(self._task.task, []).error

    def _announce_text(self, text: str) -> None:
        self._journal.announce("text", {"text": text})

    async def _consider_answer(self, decision: Decision) -> Ending | None:
        """End the run with the answer, or return None if it fails its check and the model is to try again."""
        if not (self._checker and self.has_model):
            answer = decision.text + CUT_OFF_NOTE if decision.is_cut else decision.text
            # The planner's answer is a tool's result, worded by rule.
            return await self._end_with(Ending("answered", answer, checked=not self.has_model))
        ending, verdict = await self._checker.check(decision, self.steps, self._available_tools)
        if verdict is None:
            return await self._end_with(ending)
        self._doubted_ending = ending
        await self._executor.record(Step(mode="REASON", observation=ending.text, verdict=verdict))
        self.history.add_for_this_run(AssistantMessage(content=decision.text))
        self.history.add_for_this_run(UserMessage(content=f"{verdict.message} {verdict.suggested_fix}"))
        return None

    async def _end_with(self, ending: Ending) -> Ending:
        """Record an answer as the run's last step, and return its ending."""
        self.history.add(AssistantMessage(content=ending.text.removesuffix(CUT_OFF_NOTE)))
        await self._executor.record(Step(mode="FINAL", observation=ending.text))
        return ending

    async def _run_calls(self, decision: Decision) -> Ending | None:
        """Run the decision's calls, and then ask its questions. Return an ending if a question gets no answer."""
        tool_calls = [call for call in decision.calls if call.name != ASK_USER]
        question_calls = [call for call in decision.calls if call.name == ASK_USER]
        results = await self._executor.run_calls(tool_calls)
        for call in question_calls:
            arguments = parse_arguments(call) or {}
            question = str(arguments.get("question"))
            answer = await self._ask_user(question)
            if answer is None:
                return Ending("needs_user", question)
            results.append(ToolMessage(call_id=call.id, content=f"The user answers: {answer}"))
        message = AssistantMessage(
            content=decision.text or None, tool_calls=decision.calls, reasoning=decision.reasoning or None
        )
        self.history.add(message)
        for result in results:
            self.history.add(result)
        return None

    async def _reject_reply(self, decision: Decision) -> None:
        """Tell the model that its reply was empty, or that its calls were wrong even after the gateway's repair."""
        problem = "The reply held neither a call nor an answer."
        if decision.error:
            _, problem = decision.error
        outcome = Outcome.of(ToolError(Failure.PARSE_ERROR, problem, "Call one of the tools correctly, or answer."))
        recovery = self._executor.failures.record_failure("getting a valid reply", None, outcome)
        step = Step(
            mode="REASON", observation=problem, verdict=outcome.verdict, failure=outcome.failure, recovery=recovery
        )
        await self._executor.record(step)
        self.history.add(UserMessage(content=f"{problem} {outcome.verdict.suggested_fix}"))

    async def _ask_for_help(self, question: str) -> Ending | None:
        """Ask the user how to go on after repeated failures. An answer clears the failures, and none ends the run."""
        answer = await self._ask_user(question)
        if answer is None:
            return Ending("needs_user", question)
        self._executor.failures = FailureTracker()
        self.history.add(AssistantMessage(content=question))
        self.history.add(UserMessage(content=answer))
        return None

    async def _ask_user(self, question: str) -> str | None:
        """Wait for the user's answer and record the step. Return None if nobody answers."""
        answer: str | None = None
        if not self._task.unattended:
            response = await self._journal.wait("needs_input", question=question)
            answer = response["text"] if response else None
        await self._executor.record(Step(mode="CLARIFY", arguments={"question": question}, observation=answer or ""))
        self._selection_text = f"{self._request} {answer or ''}"
        return answer


def _extract_thought(decision: Decision) -> str:
    """Return the model's reasoning, and any text that came with its calls. Text without calls is the answer."""
    paragraphs = [decision.reasoning]
    if decision.calls:
        paragraphs.append(decision.text)
    return "\n\n".join(paragraphs).strip()
