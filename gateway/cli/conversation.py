"""This module is the loop of `hobgate chat`: it reads tasks and commands, and shows the agent's runs."""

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
/right, /wrong        say whether the last answer is correct, which skills are learnt from
/skills list          the skills, with their uses
/skills install REPO_URL [ALIAS] [REF]
/raw on|off           answers as plain text, or as Markdown
/exit                 leave, as Ctrl-D does. Ctrl-C cancels a run."""
MAX_HISTORY_BYTES = 1_000_000


async def run_chat(settings: Settings, model: str, session: str | None) -> bool:
    """Chat until the user leaves. Return False if the input is a script, and one of its runs has failed."""
    async with connect(settings, model, same_workspace=True) as client:
        conversation = _Conversation(client, settings, model, session or f"chat_{secrets.token_hex(6)}")
        conversation.screen.note(f"{settings.workspace} with {model}. /help lists the commands.")
        await conversation.execute()
        return sys.stdin.isatty() or not conversation.has_failed


class _Conversation:
    def __init__(self, client: Client, settings: Settings, model: str, session: str) -> None:
        self.screen = Screen()
        self.has_failed = False
        self._client = client
        self._model = model
        self._session = session
        self._run_id: str | None = None
        self._answered_run_id: str | None = None
        """This is the last task's run, if that ended with an answer."""
        self._artifacts = settings.artifacts
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        history = settings.home / "chat_history"
        if history.exists() and history.stat().st_size > MAX_HISTORY_BYTES:
            history.write_bytes(history.read_bytes()[-MAX_HISTORY_BYTES // 2 :])
        self._prompt_session = PromptSession[str](history=FileHistory(history)) if sys.stdin.isatty() else None

    async def execute(self) -> None:
        """Read and carry out lines until the input ends or says /exit."""
        while True:
            try:
                line = (await self._read_line("> ", self._prompt_session)).strip()
                if line in ("/exit", "/quit"):
                    break
                if _is_command(line):
                    await self._run_command(line)
                elif line:
                    await self._run_task(line)
            except KeyboardInterrupt:
                continue
            except EOFError:
                break
            except GatewayError as error:
                self._fail(str(error))
        self.screen.note(f"To go on later: hobgate chat --session {self._session}")

    async def _run_command(self, line: str) -> None:
        """Carry out a slash command other than /exit. One that is unknown, or has wrong arguments, shows the help."""
        command, *words = line.split()
        match command, words:
            case "/tools", _:
                listing = await call(self._client, "GET", "/agent/tools")
                lines = list(map(_describe_tool, listing["data"]))
                self.screen.say("\n".join([*lines, *listing["problems"].values(), f"Sandbox: {listing['sandbox']}"]))
            case "/model", _:
                if words:
                    self._model = words[0]
                self.screen.say(f"The model is {self._model}.")
            case "/file", ("summarize", *path_words) if path_words:
                path = line.partition("summarize")[2].strip().strip("'\"")  # A path may hold spaces.
                body = {"arguments": {"path": path}, "model": self._model}
                reply = await self._wait_with_spinner(call(self._client, "POST", "/agent/tools/summarize_file", body))
                if reply["ok"]:
                    self.screen.say(reply["result"])
                else:
                    self._fail(reply["message"])
            case "/right" | "/wrong", ():
                await self._give_verdict(correct=command == "/right")
            case "/skills", () | ("list",):
                skills = (await call(self._client, "GET", "/agent/skills"))["data"]
                self.screen.say("\n".join(map(_describe_skill, skills)) or "There are no skills yet.")
            case "/skills", ("install", *arguments) if 1 <= len(arguments) <= 3:
                fields = dict(zip(("repo_url", "alias", "ref"), arguments, strict=False))
                reply = await self._wait_with_spinner(call(self._client, "POST", "/agent/skills", fields))
                self.screen.say(f"Installed {', '.join(skill['name'] for skill in reply['data'])}.")
                for name, cause in reply["problems"].items():
                    self.screen.note(f"{name} is left out: {cause}.")
            case "/raw", ("on" | "off" as setting,):
                self.screen.is_raw = setting == "on"
                self.screen.say(f"Raw output is {setting}.")
            case _:
                self.screen.say(_HELP)

    async def _give_verdict(self, *, correct: bool) -> None:
        if not self._answered_run_id:
            self._fail("There is no answer to give a verdict on.")
            return
        run = await call(self._client, "POST", f"/agent/runs/{self._answered_run_id}/verdict", {"correct": correct})
        self.screen.say(f"The answer is marked as {run['verdict']}.")

    async def _run_task(self, task: str) -> None:
        """Start a run and follow it to its end, asking the user whenever it waits. Ctrl-C cancels it."""
        path = "/agent/run"
        body = {"task": task, "model": self._model, "session_id": self._session}
        self._run_id = None
        self._answered_run_id = None
        try:
            while True:
                state = await self._wait_with_spinner(self._watch(path, body | {"stream": True}))
                if state["status"] == "succeeded":
                    break
                if state["status"] in ("failed", "cancelled"):
                    self._fail(state["error"]["message"] if "error" in state else "Cancelled.")
                    return
                action, body = await self._ask_user(state)
                path = f"/agent/runs/{self._run_id}/{action}"
            self._answered_run_id = self._run_id
            self.screen.show_check(state)
            artifacts = await call(self._client, "GET", f"/agent/runs/{self._run_id}/artifacts")
            for artifact in artifacts["data"]:
                self.screen.note(f"Made {self._artifacts / str(self._run_id) / artifact['name']}")
        except (KeyboardInterrupt, EOFError):
            if self._run_id:
                await call(self._client, "POST", f"/agent/runs/{self._run_id}/cancel")
            self._fail("Cancelled.")

    async def _wait_with_spinner(self, work: Coroutine[None, None, Json]) -> Json:
        """Return the result of `work`, showing a spinner meanwhile. Ctrl-C raises `KeyboardInterrupt`."""
        watching = asyncio.create_task(work)
        with _record_ctrl_c() as presses, self.screen.working():
            while not watching.done():
                await asyncio.wait([watching], timeout=0.05)
                # The run itself can be cancelled only by its id, so the first press waits for that.
                presses_needed = 1 if self._run_id else 2
                if len(presses) >= presses_needed:
                    watching.cancel()
        if watching.cancelled():
            raise KeyboardInterrupt
        return watching.result()

    async def _watch(self, path: str, body: Json) -> Json:
        """Show the run's events until it ends or needs the user, and return its last status."""
        state: Json = {"status": "failed", "error": {"message": "The server's stream ended early."}}
        async with self._client.stream("POST", path, json=body) as response:
            if response.is_error:
                raise_if_error(jsontext.decode(await response.aread()))
            self._run_id = response.headers["x-hobgate-job"]
            framing = ServerSentEvents()
            async for data in response.aiter_bytes():
                for event in map(jsontext.decode, framing.feed(data)):
                    if "type" not in event:
                        raise_if_error(event)
                    if event["type"] == "status" and event["status"] != "running":
                        state = event
                    self.screen.show(event)
        return state

    async def _ask_user(self, state: Json) -> tuple[str, Json]:
        """Ask for an approval or a reply, and return the action and the body that pass it on to the run."""
        session = PromptSession[str]() if self._prompt_session else None
        approval = state.get("approval")
        if approval:
            self.screen.show_approval(approval)
            allowed = (await self._read_line("Allow it? [y/N] ", session)).strip().lower() in ("y", "yes")
            return "approve", {"approve": allowed, "wait": state["wait"]}
        self.screen.say(state["question"])
        text = ""
        while not text:
            text = (await self._read_line("? ", session)).strip()
        return "reply", {"text": text, "wait": state["wait"]}

    async def _read_line(self, prompt: str, session: PromptSession[str] | None) -> str:
        if session:
            return await session.prompt_async(prompt)
        line = await asyncio.to_thread(sys.stdin.buffer.readline)
        if not line:
            raise EOFError
        return decode_text(line)

    def _fail(self, message: str) -> None:
        self.has_failed = True
        self.screen.say(message, "red")


def _describe_tool(tool: Json) -> str:
    line = f"{tool['name']} ({tool['risk']} risk): {tool['description']}"
    return line if tool["available"] else f"{line} UNAVAILABLE. {tool['reason']}"


def _describe_skill(skill: Json) -> str:
    record = f"{skill['status']}, {skill['successes']} of {skill['uses']} runs succeeded"
    return f"{skill['name']} ({skill['repo_url']}; {record}): {skill['description']}"


def _is_command(line: str) -> bool:
    """Return whether a line is a command such as /help. A task that begins with a path is not."""
    return line.startswith("/") and line.split()[0][1:].isalpha()


@contextmanager
def _record_ctrl_c() -> Iterator[list[int]]:
    """Yield a list that gains an item at each Ctrl-C, which interrupts nothing meanwhile."""
    presses: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, before or signal.default_int_handler)
