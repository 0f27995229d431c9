"""This module implements `hobgate reload`."""

import typer

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.cli.connection import call, connect_to_running
from gateway.cli.options import AsJson, Config, EnvFile, load_command_settings
from gateway.cli.printing import print_json
from gateway.config.files import ConfigError
from gateway.config.mistakes import without_values
from gateway.config.redaction import Redactor
from gateway.config.settings import Settings
from gateway.server.run import run_event_loop
from gateway.service.reload import OVERRIDDEN_NOTICE


def reload(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Have the running server read its settings files again. --config and --env-file only help to find the server.

    Example: HOBGATE_PORT=9000 hobgate reload
    """
    try:
        settings = load_command_settings(config, env_file)
    except ConfigError as error:
        # The faulty file may hold the server's port or key, so no server is asked.
        raise invalid_input(f"The old settings stay in force. {without_values(str(error), Redactor(()))}") from None
    outcome = run_event_loop(_ask_server(settings))
    if as_json:
        print_json(outcome)
        return
    changed = ", ".join(outcome["changed"]) or "nothing since the last reload"
    typer.echo(f"The settings are in force, and the gate is {outcome['gate']}. Changed: {changed}.")
    if outcome["needs_restart"]:
        typer.echo(f"These settings change only with a restart: {', '.join(outcome['needs_restart'])}.")
    if outcome["overridden"]:
        typer.echo(f"{OVERRIDDEN_NOTICE}: {', '.join(outcome['overridden'])}.")


async def _ask_server(settings: Settings) -> Json:
    async with connect_to_running(settings) as client:
        try:
            return await call(client, "POST", "/reload")
        except GatewayError as error:
            if error.code is not ErrorCode.FILE_NOT_FOUND:
                raise
            raise error.reworded(
                "The running server is of an older version, which cannot reload. Restart it."
            ) from None
