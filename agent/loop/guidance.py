"""This module loads the skills that fit a task before a run, and records what the run teaches after it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from adapters.errors import GatewayError
from agent.skills.distil import compute_signature
from agent.skills.records import Experience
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


async def learn(
    task: str,
    ending: tuple[str, str],
    steps: list[Step],
    guidance: Guidance,
    tools: Mapping[str, Tool],
    context: Context,
    redact: Callable[[str], str],
) -> None:
    """Add a finished run to the experience catalog, which may distil a skill from it.

    `ending` is the run's status, and the reason why it stopped.
    """
    status, stop_reason = ending
    calls = [step for step in steps if step.tool]
    successful_tools = [str(step.tool) for step in calls if not step.failure]
    experience = Experience(
        run_id=context.run_id or "",
        ended_at=time.time(),
        caller=context.options.caller,
        task=replace_surrogates(redact(task)[:MAX_STORED_TASK_CHARACTERS]),
        signature=compute_signature(task, tools.values()),
        model=context.model or "none",
        status=status,
        stop_reason=stop_reason,
        tool_chain=successful_tools[:MAX_STORED_CALLS],
        calls=len(calls),
        failures=len(calls) - len(successful_tools),
        skills=guidance.skills,
    )
    may_distil = context.settings.skills == "learn"
    try:
        await asyncio.to_thread(context.skills.learn, experience, steps, tools, may_distil=may_distil)
    except (GatewayError, OSError) as error:
        log.warning("The run is not added to the experience catalog. %s", error)
