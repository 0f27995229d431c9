"""This module defines the options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from adapters.variables import split_list
from gateway.config.settings import Settings, load_settings

Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The configuration file. Default: hobgate.toml in HOBGATE_HOME."),
]
EnvFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Variables to read. Default: .env in HOBGATE_HOME.")]
Workspace = Annotated[str | None, typer.Option(metavar="DIR", help="Default: the working directory.")]
AllowRemote = Annotated[bool, typer.Option("--allow-remote", help="Open the gate: let prompts go to remote models.")]
Hide = Annotated[
    str | None,
    typer.Option(metavar="KINDS", help="Keep these from remote models: secrets,email,phone,card,iban,ssn,ip,name."),
]
NoPull = Annotated[bool, typer.Option("--no-pull", help="Do not download the embedded model at start.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelList = Annotated[list[str] | None, typer.Argument(metavar="MODEL...", help="Aliases, or prefix:model.")]
ModelOption = Annotated[list[str] | None, typer.Option("--model", "--models", "-m", help="Repeat it, or use commas.")]
MaxCost = Annotated[float | None, typer.Option(min=0, metavar="DOLLARS", help="Stop before it costs more.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before spending money.")]


def split_names(*options: list[str] | None) -> list[str]:
    """Return the names in options that may be repeated, and whose values may be lists with commas."""
    names = []
    for values in options:
        for value in values or ():
            names += split_list(value)
    return names


def drop_unset_flags(**flags: Any) -> dict[str, Any]:
    """Return the flags that were given. One that was left out leaves its setting to the environment and the files."""
    return {name: value for name, value in flags.items() if value is not None and value is not False}


def load_command_settings(config: Path | None, env_file: Path | None, **flags: Any) -> Settings:
    return load_settings(drop_unset_flags(**flags), config=config, env_file=env_file)
