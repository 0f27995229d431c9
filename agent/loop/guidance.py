"""The two ends of a run: the skills that it is given, and what is learnt from it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from adapters.errors import GatewayError
from agent.skills.distil import signature_of
from agent.skills.records import Experience
from agent.text import truncate_middle
from agent.tools import Context, Tool
from agent.trace import Step

log = logging.getLogger(__name__)


class Guidance(Struct, frozen=True):
    skills: list[str] = []
    text: str = ""
    tools: list[str] = []
    """That the skills call for. Policy treats them as any other."""


async def guidance_for(task: str, tools: Mapping[str, Tool], context: Context) -> Guidance:
    """Damaged skills cost a run its guidance, and no more."""
    try:
        signature, most = signature_of(task, tools.values()), 1 if context.is_small else 3
        found = await asyncio.to_thread(context.skills.matching, task, signature, most)
    except (GatewayError, OSError) as error:
        log.warning("No skills are loaded. %s", error)
        return Guidance()
    size = 1000 if context.is_small else 20_000
    text = "".join(f"\n\nThe skill '{file.name}' may help:\n{truncate_middle(file.body, size)}" for _, file in found)
    return Guidance([skill.name for skill, _ in found], text, [name for skill, _ in found for name in skill.tool_chain])


async def learn(
    task: str,
    ending: tuple[str, str],
    steps: list[Step],
    guidance: Guidance,
    tools: Mapping[str, Tool],
    context: Context,
    redact: Callable[[str], str],
) -> None:
    """`ending` is the run's status, and why it stopped."""
    calls = [step for step in steps if step.tool]
    run = Experience(
        run_id=context.run_id or "",
        ended_at=time.time(),
        caller=context.options.caller,
        task=redact(task)[:500].encode(errors="replace").decode(),
        signature=signature_of(task, tools.values()),
        model=context.model or "none",
        status=ending[0],
        stop_reason=ending[1],
        tool_chain=[str(step.tool) for step in calls if not step.failure][:100],
        calls=len(calls),
        failures=sum(bool(step.failure) for step in calls),
        skills=guidance.skills,
    )
    try:
        await asyncio.to_thread(context.skills.learn, run, steps, tools, may_distil=context.settings.skills == "learn")
    except (GatewayError, OSError) as error:
        log.warning("The run is not added to the experience catalog. %s", error)
