"""The real `hobgate` command, in a process of its own with a clean environment."""

import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import openai

from tests.support import forked
from tests.support.needs import ROOT, eventually

HOBGATE = [sys.executable, "-P", "-m", "gateway"]
MAIN = "gateway.cli:main"
GUARD = Path(__file__).parent / "guard"
SYSTEM_VARIABLES = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "DOTNET_ROOT")
ADDRESS_VARIABLES = (
    *("OLLAMA_HOST", "HOBGATE_URL", "HF_ENDPOINT"),
    *(f"{server}_BASE_URL" for server in ("LMSTUDIO", "VLLM", "AITK", "LLAMACPP", "FOUNDRY_LOCAL")),
)
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""Servers speak plain HTTP, so a client is given this in place of the certificates that it would take long to load."""

# Bound but not listening: a port that is ours, and refuses every connection.
_closed = socket.socket()
_closed.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{_closed.getsockname()[1]}"


def environment(folder, variables=None):
    """No key, no proxy and none of the developer's own servers. A value of None removes a variable."""
    merged = {
        **{name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ},
        **dict.fromkeys(ADDRESS_VARIABLES, NOWHERE),
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": folder,
        "USERPROFILE": folder,
        "HOBGATE_HOME": folder / "home",
        "HOBGATE_MODELS_DIR": folder / "models",
        "PYTHONPATH": GUARD,
        **(variables or {}),
    }
    return {name: str(value) for name, value in merged.items() if value is not None}


def write_config(folder, config):
    (folder / "home").mkdir(parents=True, exist_ok=True)
    (folder / "home" / "hobgate.toml").write_text(config, encoding="utf-8")


def launch(arguments, env, folder, stdin, stdout, stderr, main=MAIN):
    """A fork has the socket guard and this checkout's code, so it will not do where either is to be different."""
    if forked.IS_POSSIBLE and "PYTHONPATH" in env and HOBGATE[0] == sys.executable:
        return forked.Forked(main, arguments, env, folder, stdin, stdout, stderr)
    command = HOBGATE
    if main != MAIN:
        code = f"import pkgutil, sys; sys.path.append({str(ROOT)!r}); pkgutil.resolve_name({main!r})()"
        command = [sys.executable, "-c", code]
    with Path(stdin).open("rb") as given, stdout.open("ab") as out, stderr.open("ab") as err:
        return subprocess.Popen([*command, *arguments], env=env, cwd=folder, stdin=given, stdout=out, stderr=err)


def run_command(folder, *arguments, env=None, input=""):
    with tempfile.TemporaryDirectory() as scratch:
        given, out, err = (Path(scratch, name) for name in ("in", "out", "err"))
        given.write_text(input, encoding="utf-8")
        process = launch([*map(str, arguments)], environment(folder, env), folder, given, out, err)
        try:
            status = process.wait(120)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, status, out.read_text("utf-8"), err.read_text("utf-8"))


class Gateway:
    """`hobgate serve` on a free port. `sdk` is the official client, and `http` a plain one."""

    def __init__(self, folder, *flags, config=None, env=None, pull=False, main=MAIN):
        folder.mkdir(exist_ok=True)
        if config:
            write_config(folder, config)
        self.folder = folder
        self.home = folder / "home"
        self._log = folder / f"server-{id(self)}.log"
        self._log.write_bytes(b"")
        arguments = ["serve", "--port", "0", *map(str, flags), *([] if pull else ["--no-pull"])]
        self.process = launch(arguments, environment(folder, env), folder, os.devnull, self._log, self._log, main)
        self.url = f"http://127.0.0.1:{eventually(self._port, 60)}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=TLS)
        options = {"max_retries": 0, "timeout": 120, "http_client": openai.DefaultHttpxClient(verify=TLS)}
        self.sdk = openai.OpenAI(base_url=f"{self.url}/v1", api_key="unused", **options)

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def chat(self, model, text="Hello", *, headers=None, **fields):
        """A plain POST, for tests that look at the status, the headers or the bytes."""
        body = {"model": model, "messages": [{"role": "user", "content": text}], **fields}
        return self.http.post("/v1/chat/completions", json=body, headers=headers)

    def stop(self):
        self.http.close()
        self.sdk.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def _port(self):
        assert self.process.poll() is None, f"the server ended:\n{self.log}"
        found = re.search(r"Hobgate is at http://\S+:(\d+)", self.log)
        return found and found[1]
