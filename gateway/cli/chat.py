"""This module implements `hobgate chat`."""

from typing import Annotated

import typer

from gateway.cli.options import AllowRemote, Config, EnvFile, NoPull, load_command_settings
from gateway.server.run import run_event_loop


def chat(
    workspace: Annotated[str | None, typer.Option(metavar="DIR", help="Default: the working directory.")] = None,
    model: Annotated[str, typer.Option("--model", "-m", help="An alias, prefix:model, or none.")] = "default",
    session: Annotated[str | None, typer.Option(metavar="ID", help="Go on with an earlier session.")] = None,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
    no_pull: NoPull = False,
) -> None:
    """Work with the agent on a folder. /help lists the commands.

    Uses the server at HOBGATE_URL if it has the same workspace, and otherwise works on its own.

    Example: hobgate chat --workspace ~/project --model local:smollm3-3b
    """
    from gateway.cli.conversation import run_chat  # Its libraries would slow every other command.

    settings = load_command_settings(config, env_file, workspace=workspace, allow_remote=allow_remote, no_pull=no_pull)
    has_succeeded = run_event_loop(run_chat(settings, model, session))
    raise typer.Exit(0 if has_succeeded else 1)
