"""This module implements `hobgate worker` and `hobgate migrate`."""

import typer

from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, NoPull, Workspace, load_command_settings
from gateway.cli.printing import print_json
from gateway.config.files import ConfigError
from gateway.config.settings import Settings
from gateway.server.run import create_service, run_event_loop, run_job_worker


def worker(
    workspace: Workspace = None,
    allow_remote: AllowRemote = False,
    no_pull: NoPull = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Take agent runs and evaluations from a cluster's queue, and serve no requests.

    Example: HOBGATE_DATABASE_URL=postgresql://db/hobgate hobgate worker --workspace /srv/work
    """
    settings = load_command_settings(config, env_file, workspace=workspace, allow_remote=allow_remote, no_pull=no_pull)
    _require_database_url(settings)
    run_event_loop(run_job_worker(create_service(settings)))


def migrate(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Copy the state in HOBGATE_HOME to an empty PostgreSQL database. Stop the server first.

    Example: HOBGATE_DATABASE_URL=postgresql://db/hobgate hobgate migrate
    """
    from gateway.cli.migrate import migrate as copy_state

    settings = load_command_settings(config, env_file)
    copied = run_event_loop(copy_state(settings, _require_database_url(settings)))
    if as_json:
        print_json(dict(copied))
        return
    interrupted = copied.pop("interrupted", 0)
    counts = ", ".join(f"{name} ({count:,})" for name, count in copied.items())
    typer.echo(f"Copied from {settings.home}: {counts or 'no rows'}.")
    if interrupted:
        typer.echo(f"{interrupted} unfinished jobs are cancelled in the copy. A bakeoff or an evaluation can resume.")


def _require_database_url(settings: Settings) -> str:
    if not settings.database_url:
        raise ConfigError("Set HOBGATE_DATABASE_URL to the cluster's PostgreSQL database.")
    return settings.database_url
