"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gateway.config.settings import Settings, load_settings

Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The configuration file. Default: hobgate.toml in HOBGATE_HOME."),
]
EnvFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Variables to read. Default: .env in HOBGATE_HOME.")]
AllowRemote = Annotated[bool, typer.Option("--allow-remote", help="Open the gate: let prompts go to remote models.")]
NoPull = Annotated[bool, typer.Option("--no-pull", help="Do not download the embedded model at start.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings_from(config: Path | None, env_file: Path | None, **flags: Any) -> Settings:
    """A flag that was left out leaves its setting to the environment and the files."""
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    return load_settings(given, config=config, env_file=env_file)
