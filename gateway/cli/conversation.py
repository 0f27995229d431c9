"""The loop of `hobgate chat`."""

import asyncio
import secrets
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from adapters.transport.framing import ServerSentEvents
from bridges.text.decoding import decode_text
from gateway.cli.connection import Client, call, connect, raise_if_error
from gateway.cli.screen import Screen
from gateway.config.settings import Settings

_HELP = """/help                 this list
/tools                the agent's tools
/model [NAME]         show or change the model
/file summarize PATH  summarize a file
/skills list          the skills, with their uses
/skills install REPO_URL [ALIAS] [REF]
/raw on|off           answers as plain text, or as Markdown
/exit                 leave, as Ctrl-D does. Ctrl-C cancels a run."""
_MOST_HISTORY_BYTES = 1_000_000


async def run_chat(settings: Settings, model: str, session: str | None) -> bool:
    """False if the input is not a terminal and a run has failed."""
    async with connect(settings, model, same_workspace=True) as client:
        conversation = _Conversation(client, settings, model, session or f"chat_{secrets.token_hex(6)}")
        conversation.screen.note(f"{settings.workspace} with {model}. /help lists the commands.")
        await conversation.execute()
        return conversation.all_well or sys.stdin.isatty()


class _Conversation:
    def __init__(self, client: Client, settings: Settings, model: str, session: str) -> None:
        self.screen = Screen()
        self.all_well = True
        self._client, self._model, self._session = client, model, session
        self._run_id: str | None = None
        self._artifacts = settings.artifacts
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        history = settings.home / "chat_history"
        if history.exists() and history.stat().st_size > _MOST_HISTORY_BYTES:
            history.write_bytes(history.read_bytes()[-_MOST_HISTORY_BYTES // 2 :])
        self._tasks = PromptSession[str](history=FileHistory(history)) if sys.stdin.isatty() else None

    async def execute(self) -> None:
        while True:
            try:
                line = (await self._read("> ", self._tasks)).strip()
                if line in ("/exit", "/quit"):
                    break
                if line:
                    await (self._obey(line) if _is_command(line) else self._run(line))
            except KeyboardInterrupt:
                continue
            except EOFError:
                break
            except GatewayError as error:
                self._fail(str(error))
        self.screen.note(f"To go on later: hobgate chat --session {self._session}")

    async def _obey(self, line: str) -> None:
        command, *words = line.split()
        match command, words:
            case "/tools", _:
                listing = await call(self._client, "GET", "/agent/tools")
                lines = list(map(_tool_line, listing["data"]))
                self.screen.say("\n".join([*lines, *listing["problems"].values(), f"Sandbox: {listing['sandbox']}"]))
            case "/model", _:
                self._model = words[0] if words else self._model
                self.screen.say(f"The model is {self._model}.")
            case "/file", ("summarize", _, *_):
                body = {"arguments": {"path": line.split(maxsplit=2)[2].strip("'\"")}, "model": self._model}
                reply = await self._patiently(call(self._client, "POST", "/agent/tools/summarize_file", body))
                self.screen.say(reply["result"]) if reply["ok"] else self._fail(reply["message"])
            case "/skills", () | ("list",):
                skills = (await call(self._client, "GET", "/agent/skills"))["data"]
                self.screen.say("\n".join(map(_skill_line, skills)) or "There are no skills yet.")
            case "/skills", ("install", *given) if 1 <= len(given) <= 3:
                fields = dict(zip(("repo_url", "alias", "ref"), given, strict=False))
                reply = await self._patiently(call(self._client, "POST", "/agent/skills", fields))
                self.screen.say(f"Installed {', '.join(skill['name'] for skill in reply['data'])}.")
                for name, cause in reply["problems"].items():
                    self.screen.note(f"{name} is left out: {cause}.")
            case "/raw", ("on" | "off" as setting,):
                self.screen.is_raw = setting == "on"
                self.screen.say(f"Raw output is {setting}.")
            case _:
                self.screen.say(_HELP)

    async def _run(self, task: str) -> None:
        path, body = "/agent/run", {"task": task, "model": self._model, "session_id": self._session}
        self._run_id = None
        try:
            while (state := await self._patiently(self._watch(path, body | {"stream": True})))["status"] != "succeeded":
                if state["status"] in ("failed", "cancelled"):
                    return self._fail(state["error"]["message"] if "error" in state else "Cancelled.")
                action, body = await self._ask_user(state)
                path = f"/agent/runs/{self._run_id}/{action}"
            for made in (await call(self._client, "GET", f"/agent/runs/{self._run_id}/artifacts"))["data"]:
                self.screen.note(f"Made {self._artifacts / str(self._run_id) / made['name']}")
        except (KeyboardInterrupt, EOFError):
            if self._run_id:
                await call(self._client, "POST", f"/agent/runs/{self._run_id}/cancel")
            self._fail("Cancelled.")

    async def _patiently(self, work: Coroutine[None, None, Json]) -> Json:
        """With a spinner, until it ends or Ctrl-C is pressed."""
        watching = asyncio.create_task(work)
        with _noting_ctrl_c() as presses, self.screen.working():
            while not watching.done():
                await asyncio.wait([watching], timeout=0.05)
                if len(presses) > (0 if self._run_id else 1):  # Only with its id can the run be cancelled too.
                    watching.cancel()
        if watching.cancelled():
            raise KeyboardInterrupt
        return watching.result()

    async def _watch(self, path: str, body: Json) -> Json:
        """Show the run's events until it ends or needs the user, and give its last status."""
        state: Json = {"status": "failed", "error": {"message": "The server's stream ended early."}}
        async with self._client.stream("POST", path, json=body) as response:
            if response.is_error:
                raise_if_error(jsontext.decode(await response.aread()))
            self._run_id, framing = response.headers["x-hobgate-job"], ServerSentEvents()
            async for data in response.aiter_bytes():
                for event in map(jsontext.decode, framing.feed(data)):
                    if "type" not in event:
                        raise_if_error(event)
                    state = event if event["type"] == "status" and event["status"] != "running" else state
                    self.screen.show(event)
        return state

    async def _ask_user(self, state: Json) -> tuple[str, Json]:
        session = PromptSession[str]() if self._tasks else None
        if approval := state.get("approval"):
            self.screen.approval(approval)
            allowed = (await self._read("Allow it? [y/N] ", session)).strip().lower() in ("y", "yes")
            return "approve", {"approve": allowed, "wait": state["wait"]}
        self.screen.say(state["question"])
        while not (text := (await self._read("? ", session)).strip()):
            pass
        return "reply", {"text": text, "wait": state["wait"]}

    async def _read(self, prompt: str, session: PromptSession[str] | None) -> str:
        if session:
            return await session.prompt_async(prompt)
        if not (line := await asyncio.to_thread(sys.stdin.buffer.readline)):
            raise EOFError
        return decode_text(line)

    def _fail(self, message: str) -> None:
        self.all_well = False
        self.screen.say(message, "red")


def _tool_line(tool: Json) -> str:
    return f"{tool['name']} ({tool['risk']} risk): {tool['description']}" + f" UNAVAILABLE. {tool['reason']}" * (
        not tool["available"]
    )


def _skill_line(skill: Json) -> str:
    record = f"{skill['status']}, {skill['successes']} of {skill['uses']} runs succeeded"
    return f"{skill['name']} ({skill['repo_url']}; {record}): {skill['description']}"


def _is_command(line: str) -> bool:
    return line.startswith("/") and line.split()[0][1:].isalpha()


@contextmanager
def _noting_ctrl_c() -> Iterator[list[int]]:
    presses: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, before or signal.default_int_handler)
