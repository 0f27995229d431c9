"""Follows a page of the manual as a new user would, in an empty home folder. This runs in the sandbox.

The sandbox has a network of its own, so the examples use the real port. Scripted providers stand in for OpenAI
and Ollama.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.agents.scripted import Outcome, ScriptedModel
from tests.agents.tasks import TASKS
from tests.contract.wires import chat_completions, ollama_native
from tests.manual.blocks import find_missing_line, read_blocks
from tests.support.needs import eventually
from tests.support.provider import FakeProvider
from tests.support.recorded import Said

MAX_BLOCK_SECONDS = 120
_UV = """uv() { [ "$1" = run ]; shift; if [ "$1" = --with ]; then shift 2; fi; "$@"; }"""
"""This stands in for `uv run`. The tests run in the environment that it would install, and have no network."""


class Terminal:
    """Runs blocks in bash. The working directory and the exported variables carry over from each to the next."""

    def __init__(self, home, variables):
        self._state = home / "state.sh"
        self._home = home
        self._variables = variables
        self._started = []
        (home / "project").mkdir()
        self._state.write_text("cd ~/project\n")

    def save(self, name, text):
        self.run(f"cat > {name} <<'END_OF_FILE'\n{text}END_OF_FILE")

    def run(self, code):
        """Return the block's exit status, and what it printed on both streams."""
        keep_state = f'{{ export -p; printf "cd %q\\n" "$PWD"; }} > {self._state}'
        process, log = self._start(f"trap '{keep_state}' EXIT\n{code}")
        return process.wait(MAX_BLOCK_SECONDS), log.read_text("utf-8")

    def serve(self, code):
        process, log = self._start(code)
        eventually(lambda: process.poll() is not None or "Hobgate is at" in log.read_text("utf-8"), MAX_BLOCK_SECONDS)
        assert process.poll() is None, f"The server ended:\n{log.read_text('utf-8')}"

    def close(self):
        for process in self._started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, code):
        log = self._home / f"block-{len(self._started)}.log"
        script = f"source {self._state}\n{_UV}\nset -euo pipefail\n{code}"
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = subprocess.Popen(["bash", "-c", script], env=self._variables, start_new_session=True, **streams)
        self._started.append(process)
        return process, log


def answer_as_openai(asked):
    """Repeat the placeholder in the prompt, or name the capital of France if there is none."""
    placeholder = re.search(r"HIDDEN_SECRET_[0-9a-f]+", asked.body.decode())
    said = Said(text=placeholder[0] if placeholder else "Paris.", finish="stop", usage=(20, 5, 0, 0))
    return chat_completions.WIRE.reply(said, asked.json.get("stream"))


def follow(page, models_dir):
    """Run the page's blocks in order, check each one's result, and return the bodies that were sent to OpenAI."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        openai, ollama = FakeProvider(), FakeProvider()
        stack.callback(openai.stop)
        stack.callback(ollama.stop)
        openai.answer(answer_as_openai)
        read_and_edit = TASKS["claude"].steps[:2]
        ollama.answer(ScriptedModel(ollama_native.WIRE, read_and_edit, Outcome(), {}))
        config = home / "stand-ins.toml"
        config.write_text(f'[providers.openai]\nbase_url = "{openai.url}/v1"\n')
        variables = {
            "HOME": str(home),
            "TMPDIR": os.environ["TMPDIR"],
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "HOBGATE_CONFIG": str(config),
            "HOBGATE_MODELS_DIR": str(models_dir),
            "OLLAMA_HOST": ollama.url,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        terminal = Terminal(home, variables)
        stack.callback(terminal.close)
        for block in read_blocks(page.read_text("utf-8")):
            _follow_block(terminal, block)
        return [asked.body.decode() for asked in openai.requests]


def _follow_block(terminal, block):
    if block.file:
        terminal.save(block.file, block.code)
    elif block.is_server:
        assert not block.promised, "A server's output is not checked."
        terminal.serve(block.code)
    else:
        status, output = terminal.run(block.code)
        transcript = f"This block:\n{block.code}\nended with status {status}, and printed:\n{output}"
        assert bool(status) == block.fails, transcript
        missing_line = find_missing_line(block.promised, output)
        assert missing_line is None, f"{transcript}\nbut not:\n{missing_line}"
