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
from gateway.cli.connection import Client, connect, raise_if_error
from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, NoPull, load_command_settings
from gateway.config.settings import Settings
from gateway.server.run import run_event_loop

_CHAT = "/v1/chat/completions"
_PIPE_SECONDS = 3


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
    no_pull: NoPull = False,
) -> None:
    """Ask a model one question.

    Uses the server at HOBGATE_URL if it answers, and otherwise works on its own. Text that is piped in is added
    below the prompt.

    Example: git diff | hobgate ask "Write a commit message for this:"
    """
    settings = load_command_settings(config, env_file, allow_remote=allow_remote, no_pull=no_pull)
    messages = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": _question(prompt or [])})
    body = {"model": model, "messages": messages, "temperature": temperature, "max_tokens": max_tokens}
    run_event_loop(_ask(settings, body, as_json))


def _question(words: list[str]) -> str:
    typed = " ".join(word for word in words if word != "-").encode(errors="replace").decode()
    piped = ""
    if sys.stdin and (not typed or "-" in words or _input_is_waiting()):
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


def _input_is_waiting() -> bool:
    """Whether text is being piped in. A pipe that a parent process merely left open must not hang us."""
    if sys.stdin.isatty():
        return False
    if sys.platform == "win32" or select.select([sys.stdin], [], [], _PIPE_SECONDS)[0]:
        return True
    typer.echo("hobgate: nothing came on standard input. To wait for it, add - after the prompt.", err=True)
    return False


async def _ask(settings: Settings, body: Json, as_json: bool) -> None:
    async with connect(settings, body["model"]) as client:
        if as_json:
            response = await client.post(_CHAT, json=body)
            raise_if_error(response.json())
            typer.echo(response.content)
        else:
            await _print_stream(client, body)


async def _print_stream(client: Client, body: Json) -> None:
    async with client.stream("POST", _CHAT, json=body | {"stream": True}) as response:
        if response.is_error:
            raise_if_error(jsontext.decode(await response.aread()))
        framing, reason = ServerSentEvents(), None
        async for data in response.aiter_bytes():
            for chunk in (jsontext.decode(frame) for frame in framing.feed(data) if frame != b"[DONE]"):
                raise_if_error(chunk)
                delta, reason = chunk["choices"][0]["delta"], chunk["choices"][0]["finish_reason"]
                _print(delta.get("content") or delta.get("refusal") or "")
    _print("\n")
    if reason != "stop":
        typer.echo(f"hobgate: the answer ended early ({reason}).", err=True)


def _print(text: str) -> None:
    """A model's text stays text: a terminal would act on control characters."""
    if sys.stdout.isatty():
        text = "".join(char for char in text if char in "\n\t" or not (char < " " or "\x7f" <= char <= "\x9f"))
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding if sys.stdout.isatty() else "utf-8", "replace"))
    sys.stdout.buffer.flush()
