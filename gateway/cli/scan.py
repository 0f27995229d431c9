"""This module implements `hobgate scan`."""

import re
import sys
from bisect import bisect_left
from pathlib import Path
from typing import Annotated

import typer

from adapters.errors import invalid_input
from adapters.request import Json
from bridges.text.decoding import decode_text
from gateway.api.middleware.size_limit import MAX_BODY_BYTES
from gateway.cli.connection import call, connect, fetch_privacy
from gateway.cli.options import AsJson, Config, EnvFile, Hide, load_command_settings
from gateway.cli.printing import print_json
from gateway.config.settings import Settings
from gateway.server.run import run_event_loop


def scan(
    file: Annotated[Path, typer.Argument(allow_dash=True, help="A text file, or - for standard input.")],
    hide: Hide = None,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Show a text as a remote model would get it, and list what is hidden. Nothing leaves the machine.

    Uses the settings of the server at HOBGATE_URL if it answers. While hiding is off, it looks for all but names.

    Example: hobgate scan .env
    """
    settings = load_command_settings(config, env_file, hide=hide, no_pull=True)
    text = _read_text(file)
    body: Json = {"text": text}
    if hide is not None:
        body["hide"] = settings.privacy.kinds
    result, is_on = run_event_loop(_ask_server(settings, body))
    if as_json:
        print_json(result)
        return
    _print_text(result["text"])
    _print_findings(text, result["found"])
    if not is_on:
        typer.echo("Hiding is off, so the text would be sent as it is. To turn it on, serve with --hide.", err=True)


def _read_text(file: Path) -> str:
    try:
        if str(file) == "-":
            data = sys.stdin.buffer.read(MAX_BODY_BYTES + 1)
        else:
            with file.open("rb") as stream:
                data = stream.read(MAX_BODY_BYTES + 1)
    except OSError as error:
        raise invalid_input(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BODY_BYTES:
        raise invalid_input(f"{file} is over the limit of {MAX_BODY_BYTES >> 20} MB.")
    text = decode_text(data)
    if "\0" in text or text.startswith("%PDF-"):
        raise invalid_input(f"{file} is not a text file.")
    return text


async def _ask_server(settings: Settings, body: Json) -> tuple[Json, bool]:
    """Return the result of the scan, and whether the server hides anything."""
    async with connect(settings) as client:
        in_force = await fetch_privacy(client)
        return await call(client, "POST", "/privacy/scan", body), bool(in_force["hide"] or in_force["terms"])


def _print_text(text: str) -> None:
    """Print the text, byte for byte unless a terminal would act on its control characters."""
    if sys.stdout.isatty():
        from gateway.cli.screen import escape_control_characters  # Its libraries would slow every other command.

        typer.echo(escape_control_characters(text.replace("\r\n", "\n").removesuffix("\n")))
    else:
        typer.echo(text.encode(), nl=False)


def _print_findings(text: str, found: list[Json]) -> None:
    """List each finding's line and kind on standard error, and never its value."""
    line_ends = [match.start() for match in re.finditer("\r\n?|\n", text)]
    for finding in found:
        typer.echo(f"line {bisect_left(line_ends, finding['start']) + 1}: {finding['kind']}", err=True)
    if not found:
        typer.echo("Nothing to hide was found.", err=True)
