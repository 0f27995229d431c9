"""How to start each gateway. A new peer is one class here and one entry in `PEERS`."""

import json
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Protocol

import platformdirs

from benchmarks.overhead.process import BenchmarkError, Launch
from benchmarks.overhead.upstream import MODEL

PROTOCOLS = ("openai", "anthropic", "gemini")
"""Each is also the name under which a gateway serves the mock's model in that protocol."""
KEY = f"sk-{secrets.token_hex(32)}"
"""LiteLLM does not start without a key, so Hobgate checks one too. TensorZero would need a database for that."""


class Gateway(Protocol):
    name: str
    models: tuple[str, ...]

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        """One worker, with telemetry off. Only Hobgate is asked for a cache."""


class Hobgate:
    name = f"Hobgate {metadata.version('hobgate')}"
    models: tuple[str, ...] = PROTOCOLS

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        config = f"cache.enabled = {json.dumps(cache)}"
        for name in PROTOCOLS:
            config += f"""
                providers.mock-{name}.protocol = "{name}"
                providers.mock-{name}.base_url = "{upstream}{"/v1" * (name == "openai")}"
                aliases.{name} = ["mock-{name}:{MODEL}"]
            """
        return Launch(
            [sys.executable, "-P", "-m", "gateway", "serve", f"--port={port}", "--no-pull", "--config=hobgate.toml"],
            {"HOBGATE_API_KEY": KEY, "HOBGATE_HOME": "state", "HOBGATE_MODELS_DIR": "models"},
            {"hobgate.toml": config},
            seconds_behind=1.1,
        )


class LiteLLM:
    VERSION = "1.108.22"  # Exact, because some other releases shipped malware.
    name = f"LiteLLM {VERSION}"
    models: tuple[str, ...] = PROTOCOLS

    def __init__(self, environment: Path | None) -> None:
        self._programs = _peer_programs("litellm", "[proxy]", self.VERSION, environment)

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        bases = {"openai": f"{upstream}/v1", "anthropic": upstream, "gemini": f"{upstream}/v1beta"}
        config = {
            "model_list": [
                {
                    "model_name": name,
                    "litellm_params": {"model": f"{name}/{MODEL}", "api_base": base, "api_key": "unused"},
                }
                for name, base in bases.items()
            ],
            "general_settings": {"master_key": KEY},
            # Without this, LiteLLM would send a Messages client's request to OpenAI's Responses.
            "litellm_settings": {"use_chat_completions_url_for_anthropic_messages": True},
        }
        flags = ["--host=127.0.0.1", f"--port={port}", "--num_workers=1", "--telemetry=False", "--config=litellm.yaml"]
        return Launch(
            [self._programs / "litellm", *flags],
            {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"},
            {"litellm.yaml": json.dumps(config)},
        )


class TensorZero:
    VERSION = "2026.6.0"
    name = f"TensorZero {VERSION}"
    models: tuple[str, ...] = ("openai", "anthropic")
    _START = """
import os, pathlib, threading, tensorzero
unset = dict.fromkeys(["clickhouse_url", "postgres_url", "valkey_url"])
gateway = tensorzero._start_http_gateway(config_file="tensorzero.toml", async_setup=False, **unset)
pathlib.Path("draft").write_text(gateway.base_url)
os.rename("draft", "address")
threading.Event().wait()
"""

    def __init__(self, environment: Path | None) -> None:
        self._programs = _peer_programs("tensorzero", "", self.VERSION, environment)

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        config = f"""
            gateway.disable_pseudonymous_usage_analytics = true
            gateway.observability.enabled = false
            models.openai.routing = ["mock"]
            [models.openai.providers.mock]
            type = "openai"
            model_name = "{MODEL}"
            api_base = "{upstream}/v1"
            api_key_location = "none"
            [models.anthropic]
            routing = ["mock"]
            [models.anthropic.providers.mock]
            type = "anthropic"
            model_name = "{MODEL}"
            api_base = "{upstream}/v1"
        """
        return Launch(
            [self._programs / "python", "-P", "-c", self._START],
            {"TOKIO_WORKER_THREADS": "1", "RUST_LOG": "error", "ANTHROPIC_API_KEY": "unused"},
            {"tensorzero.toml": config},
            address_file="address",
            model_prefix="tensorzero::model_name::",
            speaks_messages=False,
        )


PEERS: dict[str, Callable[[Path | None], Gateway]] = {"litellm": LiteLLM, "tensorzero": TensorZero}


def _peer_programs(package: str, extras: str, version: str, environment: Path | None) -> Path:
    """The programs folder of a virtual environment that holds this release. With none given, one is made and kept."""
    if environment is None:
        environment = platformdirs.user_cache_path("hobgate", appauthor=False) / "peers" / f"{package}-{version}"
        _install(f"{package}{extras}=={version}", environment)
    if not any(environment.glob(f"[Ll]ib/**/site-packages/{package}-{version}.dist-info")):
        raise BenchmarkError(f"{environment} is not a virtual environment that holds {package} {version}.")
    return environment.absolute() / ("Scripts" if sys.platform == "win32" else "bin")


def _install(requirement: str, environment: Path) -> None:
    if not (uv := shutil.which("uv")):
        raise BenchmarkError(f"Installing {requirement} needs uv. Or install it yourself and pass --peer NAME=DIR.")
    print(f"Installing {requirement} in {environment}", file=sys.stderr)
    # uv runs outside the checkout, where it would hold the peer to Hobgate's own pins.
    environment.parent.mkdir(parents=True, exist_ok=True)
    for arguments in (
        ["venv", "--allow-existing", "--python", sys.executable, str(environment)],
        ["pip", "install", "--python", str(environment), requirement],
    ):
        if subprocess.run([uv, "--quiet", *arguments], cwd=environment.parent, timeout=900).returncode:
            raise BenchmarkError(f"uv could not install {requirement}.")
