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

ALIAS = "bench"
"""The name under which every gateway serves the mock's model."""
KEY = f"sk-{secrets.token_hex(32)}"
"""LiteLLM does not start without a key, so every gateway checks one."""


class Gateway(Protocol):
    name: str

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        """One worker, with telemetry off. Only Hobgate is asked for a cache."""


class Hobgate:
    name = f"Hobgate {metadata.version('hobgate')}"

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        config = f"""
            providers.mock.base_url = "{upstream}/v1"
            aliases.{ALIAS} = ["mock:{MODEL}"]
            cache.enabled = {json.dumps(cache)}
        """
        return Launch(
            [sys.executable, "-P", "-m", "gateway", "serve", f"--port={port}", "--no-pull", "--config=hobgate.toml"],
            {"HOBGATE_API_KEY": KEY, "HOBGATE_HOME": "state", "HOBGATE_MODELS_DIR": "models"},
            {"hobgate.toml": config},
        )


class LiteLLM:
    VERSION = "1.108.22"  # Exact, because some other releases shipped malware.
    name = f"LiteLLM {VERSION}"

    def __init__(self, environment: Path | None) -> None:
        self._programs = _peer_programs("litellm", "[proxy]", self.VERSION, environment)

    def launch(self, port: int, upstream: str, *, cache: bool) -> Launch:
        target = {"model": f"openai/{MODEL}", "api_base": f"{upstream}/v1", "api_key": "unused"}
        config = {
            "model_list": [{"model_name": ALIAS, "litellm_params": target}],
            "general_settings": {"master_key": KEY},
        }
        flags = ["--host=127.0.0.1", f"--port={port}", "--num_workers=1", "--telemetry=False", "--config=litellm.yaml"]
        return Launch(
            [self._programs / "litellm", *flags],
            {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MODE": "PRODUCTION", "LITELLM_LOG": "ERROR"},
            {"litellm.yaml": json.dumps(config)},
        )


PEERS: dict[str, Callable[[Path | None], Gateway]] = {"litellm": LiteLLM}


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
    for arguments in (
        ["venv", "--allow-existing", "--python", sys.executable, str(environment)],
        ["pip", "install", "--python", str(environment), requirement],
    ):
        if subprocess.run([uv, "--quiet", *arguments], timeout=900).returncode:
            raise BenchmarkError(f"uv could not install {requirement}.")
