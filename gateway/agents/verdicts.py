"""This module takes what is found out about a run after its end: the user's verdict, or an evaluation's score."""

import asyncio
from dataclasses import replace

import msgspec

from adapters.errors import ErrorCode, GatewayError
from agent.loop.guidance import FinishedRun, learn
from agent.loop.planner import NO_MODEL
from agent.settings import AgentSettings
from agent.skills.records import Correctness
from agent.trace import Step
from gateway.accounts.keys.key import get_owner
from gateway.agents.requests import RUN_KIND, run_to_json
from gateway.agents.storage import Storage
from gateway.agents.toolbox import Toolbox
from gateway.jobs.engine import Jobs

MAX_REVISIONS_PER_VERDICT = 5


class Verdicts:
    """This class stores whether the answers of ended runs are correct, and has the skill library learn from that."""

    def __init__(self, jobs: Jobs, toolbox: Toolbox, storage: Storage, settings: AgentSettings) -> None:
        self._jobs = jobs
        self._toolbox = toolbox
        self._storage = storage
        self._may_distil = settings.skills == "learn"

    async def give(self, run_id: str, *, correct: bool) -> None:
        """Store the user's verdict in the place of any earlier one. Raise `GatewayError` if there is no answer."""
        job = await self._jobs.get(run_id, RUN_KIND)
        if job.status != "succeeded":
            message = f"The run is {job.status}, so it has no answer to give a verdict on."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        verdict = _to_correctness(correct)
        await self._jobs.update_state(run_id, {"verdict": verdict}, job.executor)
        steps = await self._read_steps(run_id)
        # Another request, perhaps to another node, may change the verdict meanwhile. The library must end with that.
        for _ in range(MAX_REVISIONS_PER_VERDICT):
            await self._revise_library(run_id, verdict, steps)
            job = await self._jobs.get(run_id, RUN_KIND)
            if job.state["verdict"] == verdict:
                return
            verdict = job.state["verdict"]

    async def learn_from_score(self, run_id: str, caller: str, *, correct: bool) -> None:
        """Add an evaluation's run to the experience catalog. One that is gone, or is not the caller's, is left out."""
        if not await self._jobs.exists(run_id):
            return
        job = await self._jobs.get(run_id)
        if job.kind != RUN_KIND or job.owner != get_owner(caller) or not job.state["stop_reason"]:
            return
        run = run_to_json(job)
        finished_run = FinishedRun(
            task=run["task"],
            status=job.status,
            stop_reason=run["stop_reason"],
            steps=await self._read_steps(run_id),
            skills=run["skills"],
            checked=run["checked"],
            score=_to_correctness(correct),
            verdict=run["verdict"],
        )
        model = NO_MODEL if run["planner"] else run["model"]
        context = self._toolbox.build_context(self._storage.artifacts / run_id, model, caller)
        await learn(finished_run, await self._toolbox.by_name(), replace(context, run_id=run_id))

    async def _revise_library(self, run_id: str, verdict: Correctness, steps: list[Step]) -> None:
        tools = await self._toolbox.by_name()
        library = self._storage.skills
        try:
            await asyncio.to_thread(library.revise, run_id, verdict, steps, tools, may_distil=self._may_distil)
        except (GatewayError, OSError) as error:
            message = f"The verdict is stored, but the skills could not be revised, so give it again later. {error}"
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from error

    async def _read_steps(self, run_id: str) -> list[Step]:
        events = await self._jobs.list_events(run_id, kind="step")
        return await asyncio.to_thread(lambda: [msgspec.json.decode(event.data, type=Step) for event in events])


def _to_correctness(correct: bool) -> Correctness:
    return "correct" if correct else "wrong"
