"""This module defines what the launcher tells an agent's module, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gateway.cli.launch.models import Model

MAX_OUTPUT_TOKENS = 32_000
_CONTEXT_PER_OUTPUT_TOKEN = 4


@dataclass(frozen=True)
class Target:
    """This is what an agent is to be pointed at. It holds no key, so none can reach a file or a command line."""

    url: str
    """This is the server's address, without `/v1`."""
    model: Model
    small_model: Model
    headers: Mapping[str, str]
    """The agent must send these with every request."""
    launch_folder: Path
    """This folder is for files that only this launch uses."""
    lasting_folder: Path
    """This folder is for files that all launches of the agent share."""
    environment: Mapping[str, str]
    """These are the user's variables, which the agent inherits."""


@dataclass(frozen=True)
class Setup:
    """This is what an agent must be started with."""

    key_variables: tuple[str, ...]
    """These variables get Hobgate's key."""
    variables: dict[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    """These variables are removed, because they would lead the agent past Hobgate."""
    arguments: list[str] = field(default_factory=list)
    """These come before the user's own."""
    files: dict[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Agent:
    program: str
    title: str
    install: str
    """This is the command that installs the agent."""
    prompt_tokens: int
    """This is the size of the agent's instructions and tools, in an empty project. tests/agents checks it."""
    set_up: Callable[[Target], Setup]
    compacts_at: Callable[[int], int] | None = None
    """This function takes a context's length, and returns the tokens at which the agent summarizes its history."""


def output_limit(context_length: int) -> int:
    """Return how many tokens an agent should set aside for a reply, so that most of the context is left for work."""
    return min(MAX_OUTPUT_TOKENS, context_length // _CONTEXT_PER_OUTPUT_TOKEN)
