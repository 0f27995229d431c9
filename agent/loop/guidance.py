"""This module loads the skills that fit a task before a run, and records what the run teaches after it."""

import asyncio
import logging
import time
from collections.abc import Mapping

from msgspec import Struct

from adapters.errors import GatewayError
from agent.skills.distil import compute_signature
from agent.skills.records import Correctness, Experience
from agent.text import replace_surrogates, truncate_middle
from agent.tools import Context, Tool
from agent.trace import Step

log = logging.getLogger(__name__)

MAX_SKILLS_PER_RUN = 3
MAX_SKILLS_PER_RUN_FOR_SMALL_MODEL = 1
MAX_SKILL_CHARACTERS = 20_000
MAX_SKILL_CHARACTERS_FOR_SMALL_MODEL = 1000
MAX_STORED_TASK_CHARACTERS = 500
MAX_STORED_CALLS = 100


class Guidance(Struct, frozen=True):
    """This class holds the skills that a run was given. The `skills` step stores it."""

    skills: list[str] = []
    """The names of the skills."""
    text: str = ""
    """The text that is added to the system prompt."""
    tools: list[str] = []
    """The tools that the skills call for. Policy treats them like any other tool."""


class FinishedRun(Struct, frozen=True, kw_only=True):
    """This class holds what is learnt from: a run's task and steps, how it ended, and what is known of its answer."""

    task: str
    status: str
    stop_reason: str
    steps: list[Step]
    skills: list[str]
    checked: bool
    score: Correctness | None = None
    verdict: Correctness | None = None


async def guidance_for(task: str, tools: Mapping[str, Tool], context: Context) -> Guidance:
    """Return the skills that match the task. If the skills folder is damaged, the run goes on without any."""
    try:
        signature = compute_signature(task, tools.values())
        max_skills = MAX_SKILLS_PER_RUN_FOR_SMALL_MODEL if context.is_small else MAX_SKILLS_PER_RUN
        matches = await asyncio.to_thread(context.skills.matching, task, signature, max_skills)
    except (GatewayError, OSError) as error:
        log.warning("No skills are loaded. %s", error)
        return Guidance()
    max_characters = MAX_SKILL_CHARACTERS_FOR_SMALL_MODEL if context.is_small else MAX_SKILL_CHARACTERS
    skill_names = []
    tool_names = []
    text = ""
    for skill, file in matches:
        skill_names.append(skill.name)
        tool_names += skill.tool_chain
        text += f"\n\nThe skill '{file.name}' may help:\n{truncate_middle(file.body, max_characters)}"
    return Guidance(skill_names, text, tool_names)


async def learn(run: FinishedRun, tools: Mapping[str, Tool], context: Context) -> None:
    """Add a finished run to the experience catalog, which may distil a skill from it."""
    calls = [step for step in run.steps if step.tool]
    successful_tools = [str(step.tool) for step in calls if not step.failure]
    experience = Experience(
        run_id=context.run_id or "",
        ended_at=time.time(),
        caller=context.options.caller,
        task=replace_surrogates(context.redact(run.task)[:MAX_STORED_TASK_CHARACTERS]),
        signature=compute_signature(run.task, tools.values()),
        model=context.model or "none",
        status=run.status,
        stop_reason=run.stop_reason,
        tool_chain=successful_tools[:MAX_STORED_CALLS],
        calls=len(calls),
        failures=len(calls) - len(successful_tools),
        skills=run.skills,
        checked=run.checked,
        score=run.score,
        verdict=run.verdict,
    )
    may_distil = context.settings.skills == "learn"
    try:
        await asyncio.to_thread(context.skills.learn, experience, run.steps, tools, may_distil=may_distil)
    except (GatewayError, OSError) as error:
        log.warning("The run is not added to the experience catalog. %s", error)
