"""This module implements `hobgate ask`."""

import re
import select
import sys
from typing import Annotated

import typer

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.request import Json
from adapters.transport.framing import ServerSentEvents
from bridges.text.decoding import decode_text
from gateway.api.middleware.size_limit import MAX_BODY_BYTES
from gateway.cli.connection import Client, connect, raise_if_error, request_hiding
from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, Hide, NoPull, load_command_settings
from gateway.config.settings import Settings
from gateway.server.run import run_event_loop

_CHAT_PATH = "/v1/chat/completions"
MAX_PIPE_WAIT_SECONDS = 3
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def ask(
    prompt: Annotated[
        list[str] | None,
        typer.Argument(metavar="PROMPT", help="Leave it out, or write -, for standard input."),
    ] = None,
    model: Annotated[str, typer.Option("--model", "-m", help="An alias, or prefix:model.")] = "default",
    system: Annotated[str | None, typer.Option("--system", "-s", help="A system message.")] = None,
    temperature: Annotated[float | None, typer.Option(min=0, max=2)] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1)] = None,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
    hide: Hide = None,
    no_pull: NoPull = False,
) -> None:
    """Ask a model one question.

    Uses the server at HOBGATE_URL if it answers, and otherwise works on its own. Text that is piped in is added
    below the prompt.

    Example: git diff | hobgate ask "Write a commit message for this:"
    """
    settings = load_command_settings(config, env_file, allow_remote=allow_remote, hide=hide, no_pull=no_pull)
    messages = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": _read_question(prompt or [])})
    body = {"model": model, "messages": messages, "temperature": temperature, "max_tokens": max_tokens}
    run_event_loop(_ask(settings, body, as_json))


def _read_question(words: list[str]) -> str:
    """Return the words of the command line, with any text from standard input below them."""
    typed = " ".join(word for word in words if word != "-").encode(errors="replace").decode()
    piped = ""
    if sys.stdin and (not typed or "-" in words or _has_piped_input()):
        if sys.stdin.isatty():
            typer.echo("Type the prompt, and end it with Ctrl-D (Ctrl-Z and Enter on Windows).", err=True)
        data = sys.stdin.buffer.read(MAX_BODY_BYTES + 1)
        if len(data) > MAX_BODY_BYTES:
            raise invalid_input("Standard input is over the limit of 32 MB.")
        piped = decode_text(data).replace("\r\n", "\n").strip("\n")
    question = "\n\n".join(text for text in (typed, piped) if text.strip())
    if not question:
        raise invalid_input("There is no prompt. Give one as an argument or on standard input.")
    return question


def _has_piped_input() -> bool:
    """Return whether text is being piped in. A pipe that a parent process merely left open is given up soon."""
    if sys.stdin.isatty():
        return False
    if sys.platform == "win32" or select.select([sys.stdin], [], [], MAX_PIPE_WAIT_SECONDS)[0]:
        return True
    typer.echo("hobgate: nothing came on standard input. To wait for it, add - after the prompt.", err=True)
    return False


async def _ask(settings: Settings, body: Json, as_json: bool) -> None:
    async with connect(settings, body["model"]) as client:
        client.headers.update(await request_hiding(client, settings.privacy.kinds))
        if as_json:
            response = await client.post(_CHAT_PATH, json=body)
            raise_if_error(response.json())
            typer.echo(response.content)
        else:
            await _print_stream(client, body)


async def _print_stream(client: Client, body: Json) -> None:
    async with client.stream("POST", _CHAT_PATH, json=body | {"stream": True}) as response:
        if response.is_error:
            raise_if_error(jsontext.decode(await response.aread()))
        framing = ServerSentEvents()
        finish_reason = None
        async for data in response.aiter_bytes():
            for frame in framing.feed(data):
                if frame == b"[DONE]":
                    continue
                chunk = jsontext.decode(frame)
                raise_if_error(chunk)
                choice = chunk["choices"][0]
                finish_reason = choice["finish_reason"]
                _print_text(choice["delta"].get("content") or choice["delta"].get("refusal") or "")
    _print_text("\n")
    if finish_reason != "stop":
        typer.echo(f"hobgate: the answer ended early ({finish_reason}).", err=True)


def _print_text(text: str) -> None:
    """Print a model's text at once. On a terminal, which would act on them, control characters are left out."""
    encoding = "utf-8"
    if sys.stdout.isatty():
        text = _CONTROL_CHARACTER.sub("", text)
        encoding = sys.stdout.encoding
    sys.stdout.buffer.write(text.encode(encoding, "replace"))
    sys.stdout.buffer.flush()
