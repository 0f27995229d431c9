"""This module lists the subcommands, and runs the one that the arguments name."""

import io
import os
import sys
from importlib import metadata
from typing import Annotated

import typer

from adapters.errors import GatewayError
from gateway.cli import chats, keys, models, selftest
from gateway.cli.ask import ask
from gateway.cli.bakeoff import bakeoff
from gateway.cli.chat import chat
from gateway.cli.cluster import migrate, worker
from gateway.cli.doctor import doctor
from gateway.cli.evaluate import evaluate, judge
from gateway.cli.inventory import inventory, probe
from gateway.cli.launch import launch
from gateway.cli.reload import reload
from gateway.cli.scan import scan
from gateway.cli.serve import serve
from gateway.cli.usage import usage
from gateway.config.files import ConfigError
from gateway.storage.disk_errors import describe_full_disk

# Typer's own tracebacks can print local variables, and so keys.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (serve, ask, chat, launch, scan, doctor, probe, inventory, bakeoff, judge, worker, migrate):
    app.command()(command)
app.command()(usage)
app.command()(reload)
app.command("eval")(evaluate)
app.add_typer(keys.app, name="keys")
app.add_typer(chats.app, name="chats")
app.add_typer(models.app, name="models")
app.add_typer(selftest.app, name="selftest")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"hobgate {metadata.version('hobgate')}")
        raise typer.Exit


@app.callback()
def hobgate(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """One address on localhost for every language model you use.

    Example: hobgate serve
    """


def _make_any_text_printable() -> None:
    """Write redirected output as UTF-8. Windows would choose a code page that lacks most of what a model writes."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def run_command() -> None:
    """Run the command. An expected failure is one line on standard error, and no traceback."""
    _make_any_text_printable()
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    try:
        app(prog_name="hobgate")
    except (ConfigError, GatewayError) as error:
        typer.echo(f"hobgate: {error}", err=True)
        sys.exit(2 if isinstance(error, ConfigError) else 1)
    except OSError as error:
        cause = describe_full_disk(error)
        if cause is None:
            raise
        typer.echo(f"hobgate: A file cannot be written: {cause}.", err=True)
        sys.exit(1)
