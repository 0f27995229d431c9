"""This module lets the user choose a model, and finds out whether a chosen one can be used."""

import sys
from dataclasses import dataclass
from urllib.parse import quote

import typer

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.cli.connection import Client, call, call_once
from gateway.cli.printing import print_blocks
from gateway.config.files import ConfigError
from gateway.config.settings import Settings
from gateway.evals.reports import Table
from gateway.inventory.discovery import guess_kind_from_name
from gateway.inventory.probes import MAX_REPLY_TOKENS
from gateway.server.run import run_event_loop

MAX_NAMED_MODELS = 10


@dataclass(frozen=True)
class Model:
    name: str
    context_length: int | None
    is_remote: bool


def choose_model(settings: Settings) -> str:
    """Offer the usable chat models on the terminal, and return the chosen name. With no terminal, raise an error."""
    listing = run_event_loop(call_once(settings, "GET", "/v1/models"))
    models = [_read_model(entry) for entry in listing["data"] if guess_kind_from_name(entry["id"]) == "chat"]
    if not models:
        raise ConfigError("No model can be used yet. `hobgate doctor` shows what is missing.")
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        names = ", ".join(model.name for model in models[:MAX_NAMED_MODELS])
        raise ConfigError(f"Name a model with --model, such as one of these: {names}.")
    by_number = {str(number): model for number, model in enumerate(models, 1)}
    rows = []
    for number, model in by_number.items():
        context = f"{model.context_length:,}" if model.context_length else "unknown"
        rows.append([number, model.name, context, "yes" if model.is_remote else "no"])
    print_blocks([Table(["", "Model", "Context", "Remote"], rows)], err=True)
    while True:
        answer: str = typer.prompt("A model's number or name", err=True).strip()
        if answer in by_number:
            return by_number[answer].name
        if answer and not answer.isdigit():
            return answer


async def describe_model(client: Client, name: str, *, may_prompt: bool) -> Model:
    """Return the model, or raise the reason why it cannot be used.

    Providers serve some models that they do not list. With `may_prompt`, such a model must answer a short prompt.
    """
    model = await fetch_model(client, name)
    try:
        await call(client, "GET", _model_path(name))
    except GatewayError as listing_error:
        if not may_prompt:
            typer.echo(f"hobgate: {listing_error}", err=True)
            return model
        try:
            await send_prompt(client, name, "Say OK.", MAX_REPLY_TOKENS)
        except GatewayError as error:
            # The listing's error is the better one if both agree, since it suggests similar names.
            raise _name_the_model(name, listing_error if error.code is listing_error.code else error) from error
    return model


async def fetch_model(client: Client, name: str) -> Model:
    """Return what the server knows of a model now, whether or not its provider lists it."""
    try:
        return _read_model(await call(client, "GET", f"{_model_path(name)}?unlisted=true"))
    except GatewayError as error:
        raise _name_the_model(name, error) from error


async def send_prompt(client: Client, model: str, text: str, max_tokens: int) -> Json:
    """Send a prompt past the cache, and return the reply."""
    body = {"model": model, "messages": [{"role": "user", "content": text}], "max_tokens": max_tokens}
    return await call(client, "POST", "/v1/chat/completions", body, headers={"cache-control": "no-store"})


def _model_path(name: str) -> str:
    return f"/v1/models/{quote(name, safe='', errors='replace')}"


def _read_model(entry: Json) -> Model:
    return Model(entry["id"], entry.get("context_length"), entry["remote"])


def _name_the_model(name: str, error: GatewayError) -> GatewayError:
    return error if name in error.message else error.reworded(f"{name}: {error}")
