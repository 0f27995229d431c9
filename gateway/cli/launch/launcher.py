"""This module takes a launch through its steps: choose a model, check it, run the agent, and report the usage."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

import typer

from adapters.errors import ErrorCode, GatewayError
from adapters.files import replace_file
from gateway.cli.connection import Client, connect, request_hiding, server_url
from gateway.cli.launch.agents import AGENTS
from gateway.cli.launch.agents.base import Setup, Target
from gateway.cli.launch.environment import bypass_proxies, without_provider_keys
from gateway.cli.launch.fitness import context_warning, speed_warning
from gateway.cli.launch.models import Model, choose_model, describe_model, fetch_model
from gateway.cli.launch.process import run_in_foreground
from gateway.cli.launch.program import find_command
from gateway.cli.launch.script import format_script
from gateway.cli.launch.summary import summarize_usage
from gateway.config.files import ConfigError
from gateway.config.logs import holding_log
from gateway.config.settings import Settings, make_home
from gateway.server.run import run_event_loop

PLACEHOLDER_KEY = "unused"
"""The agents demand some key, even if the server does not."""
_NO_CACHE = {"cache-control": "no-store"}
"""An agent repeats a request when it disliked the answer, so it must not get that answer from the cache."""


class Launcher:
    """This class runs one agent, or prints how to run it."""

    def __init__(
        self,
        settings: Settings,
        agent: str,
        model: str | None,
        small_model: str | None,
        arguments: list[str],
        *,
        asks_open_gate: bool,
    ) -> None:
        if "@" in server_url(settings):
            raise ConfigError("An agent cannot be given a login in HOBGATE_URL. Put the key in HOBGATE_API_KEY.")
        self._settings = settings
        self._agent = AGENTS[agent]
        self._model_name = model
        self._small_model_name = small_model
        self._arguments = arguments
        self._asks_open_gate = asks_open_gate
        self._folder = settings.home / "launch" / agent
        self._environment = without_provider_keys(os.environ, settings)

    def run(self) -> int:
        """Run the agent to its end, and return its exit status."""
        command = find_command(self._agent)
        model_name = self._model_name or choose_model(self._settings)
        with tempfile.TemporaryDirectory(prefix="hobgate-", ignore_cleanup_errors=True) as folder:
            status, summary = run_event_loop(self._run(command, model_name, Path(folder)))
        _tell(summary)
        return status

    def print_script(self) -> None:
        """Print the variables and the command. The files that they name stay in Hobgate's home."""
        model_name = self._model_name or choose_model(self._settings)
        run_event_loop(self._print_script(model_name))

    async def _run(self, command: list[str], model_name: str, folder: Path) -> tuple[int, str]:
        async with connect(self._settings, model_name) as client:
            model, small_model = await self._check_models(client, model_name, may_prompt=True)
            _tell(await speed_warning(client, self._agent, model))
            if model.context_length is None:
                # The timing has downloaded or loaded the model, so its server may know the length now.
                model = await fetch_model(client, model_name)
                small_model = await fetch_model(client, small_model.name)
            _tell(context_warning(self._agent, model))
            tag = f"launch-{secrets.token_hex(8)}"
            url = str(client.base_url).rstrip("/")
            hiding = await request_hiding(client, self._settings.privacy.kinds)
            setup = self._set_up(url, model, small_model, _NO_CACHE | hiding | {"x-hobgate-tag": tag}, folder)
            key = client.headers.get("authorization", PLACEHOLDER_KEY).removeprefix("Bearer ")
            environment = {name: value for name, value in self._environment.items() if name not in setup.unset}
            environment |= setup.variables | dict.fromkeys(setup.key_variables, key)
            with holding_log():  # The agent draws on the whole terminal.
                status = await run_in_foreground([*command, *setup.arguments, *self._arguments], environment)
            return status, await summarize_usage(client, tag, is_shared=self._is_shared(client))

    async def _print_script(self, model_name: str) -> None:
        async with connect(self._settings, model_name) as client:
            model, small_model = await self._check_models(client, model_name, may_prompt=False)
            _tell(context_warning(self._agent, model))
            hiding = await request_hiding(client, self._settings.privacy.kinds)
            url = server_url(self._settings)
            if not self._is_shared(client):
                _tell(f"No server answers at {url}. Start `hobgate serve` before you run this.")
        # Each choice has a folder of its own, so that a script which was printed earlier stays true.
        choice = hashlib.sha256(ascii((url, model.name, small_model.name, hiding)).encode()).hexdigest()[:12]
        setup = self._set_up(url, model, small_model, _NO_CACHE | hiding, self._folder / choice)
        command = [self._agent.program, *setup.arguments, *self._arguments]
        typer.echo(format_script(setup, command, PLACEHOLDER_KEY))

    async def _check_models(self, client: Client, model_name: str, *, may_prompt: bool) -> tuple[Model, Model]:
        """Return the main model and the small one, or raise the reason why either cannot be used."""
        try:
            model = await describe_model(client, model_name, may_prompt=may_prompt)
            small_model = model
            if self._small_model_name:
                small_model = await describe_model(client, self._small_model_name, may_prompt=may_prompt)
        except GatewayError as error:
            if error.code is ErrorCode.PERMISSION_DENIED and self._asks_open_gate and self._is_shared(client):
                _tell(f"The server at {client.base_url} is running already, so --allow-remote does not open its gate.")
            raise
        return model, small_model

    def _set_up(self, url: str, model: Model, small_model: Model, headers: Mapping[str, str], folder: Path) -> Setup:
        """Return what the agent must be started with, after writing the files that it names."""
        make_home(self._settings)
        target = Target(url, model, small_model, headers, folder, self._folder, self._environment)
        setup = self._agent.set_up(target)
        setup.variables.update(bypass_proxies(url, self._environment))
        for file, text in setup.files.items():
            replace_file(file, text.encode())
        return setup

    def _is_shared(self, client: Client) -> bool:
        """Return whether the client is of the running server. A private server has a key of its own."""
        key = self._settings.api_key
        authorization: str | None = client.headers.get("authorization")
        return authorization == (f"Bearer {key}" if key else None)


def _tell(message: str | None) -> None:
    if message:
        typer.echo(f"hobgate: {message}", err=True)
