"""This module starts, executes and reads the agent's runs, each of which is a durable job."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from adapters.errors import invalid_input
from adapters.request import AssistantMessage, Json
from agent.loop.acting import ASK_USER, ToolEffects
from agent.loop.guidance import FinishedRun, Guidance, guidance_for, learn
from agent.loop.planner import NO_MODEL
from agent.loop.run import Run, Task
from agent.settings import AgentSettings
from agent.tools import Context, Tool
from agent.trace import Ending
from gateway.agents import approvals, artifacts
from gateway.agents.models import GatewayModels
from gateway.agents.requests import RUN_KIND, RunRequest, run_to_json
from gateway.agents.sessions import Sessions, new_session_id
from gateway.agents.storage import Storage
from gateway.agents.toolbox import Toolbox
from gateway.config.suggest import did_you_mean
from gateway.jobs.engine import Jobs
from gateway.jobs.journal import Journal
from gateway.jobs.records import ENDED, JobEvent, JobRecord

STATUS_POLL_SECONDS = 30


class StoredRunRequest(RunRequest, frozen=True, kw_only=True):
    """This is a run's request together with what was decided when the run was created.

    A run is replayed after a restart, when the settings and tools may have changed. So whatever decides the order of
    its steps is stored. The fields that can be None are missing from the runs that version 0.1.0 stored.
    """

    may_ask: bool = True
    loads_skills: bool | None = None
    tool_effects: ToolEffects | None = None
    checks_answer: bool = False
    """This is false if version 0.1.0 stored the run, or made the recordings that it replays."""


class Runs:
    """This class runs the agent's loop as jobs of the kind `RUN_KIND`."""

    def __init__(
        self,
        jobs: Jobs,
        toolbox: Toolbox,
        sessions: Sessions,
        storage: Storage,
        models: GatewayModels,
        settings: AgentSettings,
        redact: Callable[[str], str],
    ) -> None:
        self._jobs = jobs
        self._toolbox = toolbox
        self._sessions = sessions
        self._storage = storage
        self._models = models
        self._settings = settings
        self._redact = redact

    async def start(self, request: RunRequest, run_id: str | None = None, *, is_evaluation: bool = False) -> str:
        """Create the run's job and, if need be, its session. Return the run's id."""
        tools = await self._toolbox.by_name()
        _check_tool_names(request, tools)
        session_id = request.session_id or new_session_id()
        await self._sessions.touch(session_id, request.caller, is_evaluation=is_evaluation)
        stored_request = StoredRunRequest(
            **msgspec.structs.asdict(request),
            may_ask=request.tools is None or ASK_USER in request.tools,
            loads_skills=self._would_load_skills(request),
            tool_effects=ToolEffects.of(_select_allowed_tools(tools, request)),
            checks_answer=not await self._models.replays_unchecked_run(request.model, request.task),
        )
        state = _initial_state(request, session_id)
        run_id = await self._jobs.start(RUN_KIND, msgspec.structs.asdict(stored_request), state, run_id)
        await self._sessions.add_run(session_id, request.caller, run_id, request.task)
        return run_id

    async def run_to_end(self, run_id: str, request: RunRequest, files: dict[str, bytes]) -> Json:
        """Start an evaluation's run with `files` as its first artifacts, wait until it ends, and return it.

        A run with this id that was started before a crash is only waited for. Cancelling this call cancels the run.
        """
        status_changed = asyncio.Event()

        def on_event(event: JobEvent) -> None:
            if event.kind == "status":
                status_changed.set()

        try:
            with await self._jobs.subscribe(run_id, on_event):
                if not await self._jobs.exists(run_id):
                    folder = self._storage.artifacts / run_id
                    await asyncio.to_thread(artifacts.save, folder, files)
                    await self._storage.push_artifacts(folder)
                    await asyncio.shield(self.start(request, run_id, is_evaluation=True))
                while (await self._jobs.get(run_id, RUN_KIND)).status not in ENDED:
                    # The status is polled too, since a notification from another node can be lost.
                    with suppress(TimeoutError):
                        await asyncio.wait_for(status_changed.wait(), STATUS_POLL_SECONDS)
                    status_changed.clear()
            return await self.read(run_id)
        except asyncio.CancelledError:
            if not self._jobs.is_closing and await self._jobs.exists(run_id):
                await self._jobs.cancel(run_id)
            raise

    async def read(self, run_id: str) -> Json:
        """Return the run as clients see it, with its steps, approvals and artifacts."""
        job = await self._jobs.get(run_id, RUN_KIND)
        status_events = await self._jobs.list_events(run_id, kind="status")
        step_events = await self._jobs.list_events(run_id, kind="step")
        folder = await self._fetch_artifacts(job)
        return run_to_json(job) | {
            "steps": [msgspec.Raw(event.data) for event in step_events],
            "approvals": approvals.list_answered(status_events, step_events),
            "artifacts": await asyncio.to_thread(artifacts.describe, folder, job.id),
        }

    async def fetch_artifacts(self, run_id: str) -> Path:
        """Return the folder of the run's artifacts, brought up to date. Raise `GatewayError` for an unknown run."""
        return await self._fetch_artifacts(await self._jobs.get(run_id, RUN_KIND))

    async def execute(self, journal: Journal) -> tuple[str, Json]:
        """Run the agent's loop for one job, and return the job's final status and state. The engine calls this."""
        job = journal.job
        request = msgspec.convert(job.request, StoredRunRequest)
        session_id = job.state["session_id"]
        earlier_messages = await self._sessions.read_history(session_id, request.caller, before=job.created_at)
        context = self._build_context(journal, request)
        await self._storage.pull_artifacts(context.artifacts)
        journal.after_step = partial(self._storage.push_artifacts, context.artifacts)

        all_tools = await self._toolbox.by_name()
        guidance = Guidance()
        if await self._has_skills_step(job, request):
            guidance = await journal.step("skills", partial(guidance_for, request.task, all_tools, context), Guidance)
            journal.note(skills=guidance.skills)

        task = msgspec.convert(job.request, Task)
        allowed_tools = _select_allowed_tools(all_tools, request)
        run = Run(task, earlier_messages, allowed_tools, context, journal, self._redact, guidance)
        status = "cancelled"
        stop_reason = "cancelled"
        checked = False
        try:
            ending = await run.execute()
            status = "succeeded" if ending.reason == "answered" else "failed"
            stop_reason = ending.reason
            checked = ending.checked
        finally:
            # A run that will go on after a restart, or on another node, is learned from when it ends there.
            goes_on_elsewhere = self._jobs.is_closing or journal.is_lost
            if request.learn and not goes_on_elsewhere:
                if not run.has_model:
                    context = replace(context, model=None)
                finished_run = FinishedRun(
                    task=request.task,
                    status=status,
                    stop_reason=stop_reason,
                    steps=run.steps,
                    skills=guidance.skills,
                    checked=checked,
                )
                await learn(finished_run, all_tools, context)

        if ending.reason != "answered":
            run.history.add(AssistantMessage(content=ending.text))
        await self._sessions.add_turn(session_id, request.caller, job.id, run.history.added)
        return status, _final_state(ending)

    def _build_context(self, journal: Journal, request: RunRequest) -> Context:
        """Return the context of the run's tool calls."""

        def announce_progress(text: str) -> None:
            journal.announce("progress", {"text": self._redact(text)})

        job = journal.job
        folder = self._storage.artifacts / job.id
        context = self._toolbox.build_context(folder, request.model, request.caller, request.trusted_domains)
        session = f"{request.caller} {job.state['session_id']}"
        return replace(context, run_id=job.id, session=session, progress=announce_progress)

    async def _fetch_artifacts(self, job: JobRecord) -> Path:
        folder = self._storage.artifacts / job.id
        # While the run is on this node, its folder is newer than the cluster's copy.
        if not self._jobs.is_running_here(job.id):
            await self._storage.pull_artifacts(folder)
        return folder

    def _would_load_skills(self, request: RunRequest) -> bool:
        """Return whether a run that was created now would begin with the step that chooses skills."""
        return request.model != NO_MODEL and request.skills and self._settings.skills != "off"

    async def _has_skills_step(self, job: JobRecord, request: StoredRunRequest) -> bool:
        """Return whether this run begins with the step that chooses skills."""
        if request.loads_skills is not None:
            return request.loads_skills
        # Version 0.1.0 did not store the decision, but a run's first step shows what it was.
        first_step = await self._jobs.first_step_name(job)
        if first_step:
            return first_step == "skills"
        return self._would_load_skills(request)


def _check_tool_names(request: RunRequest, tools: dict[str, Tool]) -> None:
    """Raise `GatewayError` if the request names a tool that does not exist."""
    known_names = [*tools, ASK_USER]
    for name in request.tools or ():
        if name not in known_names:
            hint = did_you_mean(name, known_names)
            raise invalid_input(f"`tools` names '{name[:100]}', which is no tool.{hint}", "tools")


def _select_allowed_tools(tools: dict[str, Tool], request: RunRequest) -> dict[str, Tool]:
    if request.tools is None:
        return tools
    return {name: tool for name, tool in tools.items() if name in request.tools}


def _initial_state(request: RunRequest, session_id: str) -> Json:
    """Return the fields that a client sees of a run that has not begun."""
    return {
        "task": request.task,
        "model": request.model,
        "session_id": session_id,
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        "answer": None,
        "checked": False,
        "doubts": [],
        "verdict": None,
        "error": None,
        "stop_reason": None,
        "approval": None,
        "question": None,
        "wait": None,
        "planner": False,
        "skills": [],
        "usage_by_model": {},
    }


def _final_state(ending: Ending) -> Json:
    """Return the fields that tell a client how the run ended."""
    if ending.reason == "answered":
        return {"answer": ending.text, "stop_reason": ending.reason, "checked": ending.checked, "doubts": ending.doubts}
    error = {"code": ending.code or ending.reason, "message": ending.text}
    return {"error": error, "stop_reason": ending.reason}
