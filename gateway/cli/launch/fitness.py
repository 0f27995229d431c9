"""This module warns when a model's context is too small for an agent's prompt, or the model too slow to read it."""

import secrets
import time

import typer

from adapters.errors import ErrorCode, GatewayError
from gateway.cli.connection import Client
from gateway.cli.launch.agents.base import Agent
from gateway.cli.launch.models import Model, send_prompt

MIN_WORKING_TOKENS = 8000
"""An agent needs this much context beyond its own prompt, for a file or two and a reply."""
MAX_PROMPT_SECONDS = 60
_SAMPLE_SENTENCE = "The function reads each line of the file, and returns the number of words in it. "
_SAMPLE_REPEATS = 25
_TOKENS_PER_SENTENCE = 18


def context_warning(agent: Agent, model: Model) -> str | None:
    """Return a warning if the agent's prompt leaves too little of the model's context, or if that is unknown."""
    needed = f"{agent.title}'s own prompt takes about {agent.prompt_tokens:,} tokens"
    if model.context_length is None:
        return (
            f"The context length of {model.name} is unknown, so {agent.title} will assume one. "
            "To state it, set `context_tokens` in the model's profile."
        )
    usable = agent.compacts_at(model.context_length) if agent.compacts_at else model.context_length
    left = usable - agent.prompt_tokens
    if left >= MIN_WORKING_TOKENS:
        return None
    if model.context_length <= agent.prompt_tokens:
        outcome = "Its requests will not fit."
    elif left > 0:
        outcome = f"That leaves only {left:,} for your work."
    else:
        reserve = model.context_length - usable
        outcome = f"It keeps {reserve:,} more free, so it will summarize its history at almost every turn."
    return f"Warning: {needed}, and the context of {model.name} holds {model.context_length:,}. {outcome}"


async def speed_warning(client: Client, agent: Agent, model: Model) -> str | None:
    """Time a model that is not remote, and return a warning if it would take long to read the agent's prompt.

    Raise an error if the model does not answer. A remote model is not timed, since that would cost money.
    """
    if model.is_remote:
        return None
    try:
        tokens_per_second = await _measure_reading_speed(client, model)
        if agent.prompt_tokens / tokens_per_second > MAX_PROMPT_SECONDS:
            # The first request may have waited for the model to load.
            tokens_per_second = await _measure_reading_speed(client, model)
    except GatewayError as error:
        if error.code in (ErrorCode.UNAVAILABLE_MODEL, ErrorCode.NETWORK_ERROR):
            raise
        if error.code is ErrorCode.FILE_NOT_FOUND:
            return None  # A server that replays has no recording of the sample, and may still serve the agent.
        return f"Warning: {model.name} refused a short prompt, so it may refuse {agent.title}'s too. {error}"
    seconds = agent.prompt_tokens / tokens_per_second
    if seconds <= MAX_PROMPT_SECONDS:
        return None
    return (
        f"Warning: {model.name} reads about {tokens_per_second:,.0f} tokens a second, so {agent.title}'s own prompt of "
        f"about {agent.prompt_tokens:,} tokens will take {seconds:,.0f} s or more before the first word."
    )


async def _measure_reading_speed(client: Client, model: Model) -> float:
    """Return the tokens a second at which the model reads a prompt."""
    typer.echo(f"hobgate: Timing {model.name}...", err=True)
    # The random beginning keeps a server from reusing its work on an earlier sample.
    text = f"{secrets.token_hex(4)} {_SAMPLE_SENTENCE * _SAMPLE_REPEATS}"
    started_at = time.perf_counter()
    await send_prompt(client, model.name, text, max_tokens=1)
    return _TOKENS_PER_SENTENCE * _SAMPLE_REPEATS / (time.perf_counter() - started_at)
