"""This package implements `hobgate launch`, which runs a coding agent on any of Hobgate's models."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from gateway.cli.options import AllowRemote, Config, EnvFile, Hide, NoPull, load_command_settings


def launch(
    agent: Annotated[Literal["claude", "codex", "opencode", "gemini", "aider"], typer.Argument(help="The agent.")],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]", help="These go to the agent.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="An alias, or prefix:model. Default: choose from a list.")
    ] = None,
    small_model: Annotated[str | None, typer.Option(help="For titles and summaries. Default: the same model.")] = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Show the variables and the command, and start nothing.")
    ] = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
    hide: Hide = None,
    no_pull: NoPull = False,
) -> None:
    """Run Claude Code, Codex, opencode, Gemini CLI or aider on any model.

    Uses the server at HOBGATE_URL if it answers, and otherwise serves the agent itself. The agent's own configuration
    files are left as they are. Secrets are hidden from a remote model, unless --hide says otherwise or is none.

    Example: hobgate launch claude --model ollama:qwen3-coder -- --continue
    """
    from gateway.cli.launch.launcher import Launcher  # Its modules would slow every other command.

    no_pull = no_pull or only_print
    settings = load_command_settings(config, env_file, allow_remote=allow_remote, hide=hide, no_pull=no_pull)
    if hide is None:
        settings = replace(settings, privacy=settings.privacy.with_secrets())
    launcher = Launcher(settings, agent, model, small_model, arguments or [], asks_open_gate=allow_remote)
    if only_print:
        launcher.print_script()
    else:
        raise typer.Exit(launcher.run())
