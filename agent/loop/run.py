"""One run: decide, act, record, repeat."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

from msgspec import Struct

from adapters.request import AssistantMessage, CallOptions, ImagePart, Message, Part, TextPart, ToolMessage, UserMessage
from agent.loop.acting import ASK_USER, ToolEffects, ToolExecutor, arguments_of
from agent.loop.deciding import Decision, ask_model
from agent.loop.guidance import Guidance
from agent.loop.history import History
from agent.loop.planner import NO_MODEL, plan
from agent.loop.recovery import FailureTracker
from agent.loop.selector import select
from agent.ports import Journal
from agent.tools import Context, Failure, Tool, ToolError, tool
from agent.trace import Ending, Outcome, Step

_BE_BRIEF = "\nKeep the answer to a few sentences."
_UNREACHABLE = ("network_error", "timeout", "unavailable_model", "permission_denied")


class Task(Struct, frozen=True, kw_only=True):
    task: str
    images: list[str] = []
    model: str
    max_steps: int
    """Calls of the model."""
    max_seconds: float
    max_tokens: int
    unattended: bool = False
    may_ask: bool = True
    stream: bool = False
    caller: str = ""
    tool_effects: ToolEffects | None = None
    """None in a run that version 0.1.0 stored."""


@tool(risk="low", keywords="unclear ambiguous")
def ask_user(question: str) -> None:
    """Ask the user one question, if the task cannot be done without their answer."""


class Run:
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
        self._guidance = guidance
        self._task, self._models, self._journal = task, context.models, journal
        self._profile = context.models.profile(task.model)
        self._tools = [tool for tool in tools.values() if not tool.obstacle(context)]
        self._tools += [ask_user] * (task.may_ask and not task.unattended)
        effects = task.tool_effects or ToolEffects.of(tools)
        self._actor = ToolExecutor(tools, context, journal, redact, attended=not task.unattended, effects=effects)
        self._request = task.task
        self.has_model = task.model != NO_MODEL
        self._usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
        self._usage_by_model: dict[str, dict[str, int]] = {}
        parts: list[Part] = [TextPart(task.task), *map(ImagePart, task.images)]
        asked = UserMessage(content=parts if task.images else task.task)
        self.history = History(
            earlier, asked, self._profile.context_tokens, guidance.text + _BE_BRIEF * context.is_small
        )

    @property
    def steps(self) -> list[Step]:
        return self._actor.steps

    async def execute(self) -> Ending:
        for _ in range(self._task.max_steps):
            if ending := self._over_budget():
                return ending
            decision = await self._decide()
            if decision.error and decision.error[0] != "parse_error":
                return Ending("model_error", decision.error[1], decision.error[0])
            if decision.text.strip() and not decision.calls:
                return await self._answer(decision)
            ending = await (self._act(decision) if decision.calls else self._reject_reply(decision))
            if not ending and (question := self._actor.failures.question):
                ending = await self._get_help(question)
            if ending:
                return ending
        return Ending("max_steps", f"The run has used its {self._task.max_steps} steps without an answer.")

    def _over_budget(self) -> Ending | None:
        if self._journal.seconds > self._task.max_seconds:
            return Ending("max_seconds", f"The run has used its {self._task.max_seconds:g} seconds without an answer.")
        if self._usage["total_tokens"] >= self._task.max_tokens:
            return Ending("max_tokens", f"The run has used its {self._task.max_tokens:,} tokens without an answer.")
        return None

    async def _decide(self) -> Decision:
        task, steps = self._task, self._actor.steps
        if not self.has_model:
            if not steps:
                await self._journal.record("planner", {"reason": "No model was asked for."}, planner=True)
            return plan(task.task, steps)
        tools = select(self._tools, self._request, steps, self._profile.most_tools, self._guidance.tools)
        options = CallOptions(stream=task.stream, caller=task.caller, read_cache=False, write_cache=False)
        self.history.fitted()  # Outside the step, so that a run which is replayed shrinks its history alike.
        ask = partial(ask_model, self._models, task.model, self.history, tools, options, self._show)
        decision = await self._journal.step("decide", ask, Decision)
        self._count_usage(decision)
        if decision.error and decision.error[0] in _UNREACHABLE and not steps and not plan(task.task, []).error:
            self.has_model = False
            await self._journal.record("planner", {"reason": decision.error[1]}, planner=True)
            return plan(task.task, steps)
        if thought := "\n\n".join(filter(None, [decision.reasoning, decision.text * bool(decision.calls)])).strip():
            await self._actor.record(Step(mode="REASON", observation=thought))
        return decision

    def _count_usage(self, decision: Decision) -> None:
        self._usage["prompt_tokens"] += decision.prompt_tokens
        self._usage["completion_tokens"] += decision.completion_tokens
        self._usage["total_tokens"] += decision.prompt_tokens + decision.completion_tokens
        if not decision.error:
            model = decision.answered_by or self._task.model
            usage = self._usage_by_model.setdefault(model, {"calls": 0, "prompt_tokens": 0, "completion_tokens": 0})
            usage["calls"] += 1
            usage["prompt_tokens"] += decision.prompt_tokens
            usage["completion_tokens"] += decision.completion_tokens
        self._journal.note(usage=dict(self._usage), usage_by_model=deepcopy(self._usage_by_model))

    def _show(self, text: str) -> None:
        self._journal.announce("text", {"text": text})

    async def _answer(self, decision: Decision) -> Ending:
        text = decision.text + "\n\n(The model's limit cut this answer off.)" * decision.is_cut
        self.history.add(AssistantMessage(content=decision.text))
        await self._actor.record(Step(mode="FINAL", observation=text))
        return Ending("answered", text)

    async def _act(self, decision: Decision) -> Ending | None:
        results = await self._actor.act([call for call in decision.calls if call.name != ASK_USER])
        for call in (call for call in decision.calls if call.name == ASK_USER):
            question = str((arguments_of(call) or {}).get("question"))
            if (reply := await self._ask(question)) is None:
                return Ending("needs_user", question)
            results.append(ToolMessage(call_id=call.id, content=f"The user answers: {reply}"))
        self.history.add(
            AssistantMessage(
                content=decision.text or None, tool_calls=decision.calls, reasoning=decision.reasoning or None
            )
        )
        for result in results:
            self.history.add(result)
        return None

    async def _reject_reply(self, decision: Decision) -> None:
        """The model said nothing, or its calls were wrong even after the gateway's repair."""
        problem = decision.error[1] if decision.error else "The reply held neither a call nor an answer."
        outcome = Outcome.of(ToolError(Failure.PARSE_ERROR, problem, "Call one of the tools correctly, or answer."))
        recovery = self._actor.failures.failed("getting a valid reply", None, outcome)
        await self._actor.record(
            Step(
                mode="REASON", observation=problem, verdict=outcome.verdict, failure=outcome.failure, recovery=recovery
            )
        )
        self.history.add(UserMessage(content=f"{problem} {outcome.verdict.suggested_fix}"))

    async def _get_help(self, question: str) -> Ending | None:
        if (reply := await self._ask(question)) is None:
            return Ending("needs_user", question)
        self._actor.failures = FailureTracker()
        self.history.add(AssistantMessage(content=question))
        self.history.add(UserMessage(content=reply))
        return None

    async def _ask(self, question: str) -> str | None:
        answer = None if self._task.unattended else await self._journal.wait("needs_input", question=question)
        reply: str | None = answer["text"] if answer else None
        await self._actor.record(Step(mode="CLARIFY", arguments={"question": question}, observation=reply or ""))
        self._request = f"{self._task.task} {reply or ''}"
        return reply
