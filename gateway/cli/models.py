"""This module implements `hobgate models`."""

import asyncio
from typing import Annotated
from urllib.parse import quote

import typer

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.local.progress import progress_display
from adapters.request import Json
from gateway.cli.connection import call, call_once, connect
from gateway.cli.options import AsJson, Config, EnvFile, load_command_settings
from gateway.config.settings import Settings
from gateway.server.run import run_event_loop

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
Name = Annotated[str, typer.Argument(metavar="NAME", help="A name in the catalog, or a Hugging Face owner/repository.")]
_ROUTE = "/local/models"


@app.callback()
def models() -> None:
    """List, download and delete local models.

    Example: hobgate models pull smollm3-3b
    """


@app.command("list")
def list_models(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Show the catalog, and every model that is on disk.

    Example: hobgate models list --json
    """
    listing = run_event_loop(call_once(load_command_settings(config, env_file), "GET", _ROUTE))
    if as_json:
        typer.echo(jsontext.encode(listing))
        return
    width = max(len(model["id"]) for model in listing["data"])
    typer.secho(f"{'Name':<{width}}  {'State':<9}  {'Download':>9}  {'Memory':>9}", bold=True)
    for model in listing["data"]:
        sizes = f"{_format_size(model['download_mb']):>9}  {_format_size(model['memory_mb']):>9}"
        about = model["detail"] if model["state"] in ("failed", "pulling") else model["summary"] or model["folder"]
        typer.echo(f"{model['id']:<{width}}  {model['state']:<9}  {sizes}  {about}")
    if "recommended" in listing:  # A server of the first release does not say.
        typer.echo(f"\nThe best chat model for this machine's memory is {listing['recommended']}.")


@app.command()
def pull(
    name: Name,
    force: Annotated[bool, typer.Option("--force", help="Skip the checks of disk and memory.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Download a model, and convert it if need be. An interrupted pull resumes.

    Example: hobgate models pull minilm
    """
    model = run_event_loop(_pull(load_command_settings(config, env_file), name, force))
    typer.echo(jsontext.encode(model) if as_json else f"{model['id']} is installed in {model['folder']}.")


@app.command()
def rm(name: Name, as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Delete a model that was pulled, or what there is of it.

    Example: hobgate models rm smollm2-135m
    """
    model = run_event_loop(call_once(load_command_settings(config, env_file), "DELETE", _model_path(name)))
    typer.echo(jsontext.encode(model) if as_json else f"{model['id']} is removed.")


def _format_size(megabytes: int | None) -> str:
    return f"{megabytes} MB" if megabytes else ""


def _model_path(name: str) -> str:
    return f"{_ROUTE}/{quote('local:' + name.removeprefix('local:'), safe='')}"


async def _pull(settings: Settings, name: str, force: bool) -> Json:
    """Ask the server to pull a model, show its progress, and return the model once it is installed."""
    async with connect(settings) as client:
        model = await call(client, "POST", _ROUTE, {"name": name, "force": force})
        with progress_display(model["id"]) as show:
            while model["state"] == "pulling":
                # The detail ends in ": STAGE, PERCENT", and the display has a percentage of its own.
                stage = model["detail"].rpartition(": ")[2].rpartition(",")[0]
                show(stage, model["progress"])
                await asyncio.sleep(0.25)
                model = await call(client, "GET", _model_path(model["id"]))
    if model["state"] in ("failed", "absent"):
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, model["detail"])
    return model
