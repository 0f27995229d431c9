"""This module implements `hobgate doctor`."""

import asyncio
import os
import textwrap
from typing import Annotated, Literal

import typer
from msgspec import Struct

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.instance import OWN_ADDRESS_MESSAGE
from adapters.local.catalog import recommend_model
from adapters.request import Json
from bridges.onnx.machine import total_memory
from gateway.cli.connection import call_once, fetch_health, server_url
from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, load_command_settings
from gateway.providers.names import DEFAULT_ALIAS, Target
from gateway.providers.provider import Provider
from gateway.providers.server_command import ServerCommand
from gateway.server.run import run_event_loop
from gateway.service import Service

FindingState = Literal[
    "ok", "not set up", "gated", "unreachable", "not running", "broken", "failed", "refused", "resting", "set aside"
]
MAX_SERVER_WAIT_SECONDS = 5
MIN_NAME_COLUMNS = 14
_COLOURS = {
    "ok": "green",
    **dict.fromkeys(("failed", "broken", "refused", "set aside"), "red"),
    **dict.fromkeys(("gated", "unreachable", "resting"), "yellow"),
}


class Finding(Struct, frozen=True):
    name: str
    state: FindingState
    detail: str


def doctor(
    show_all: Annotated[bool, typer.Option("--all", help="Also show what each unused provider needs.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Show what is configured, reachable and gated.

    Says how to mend the rest. Sends no prompt, and calls no provider that is gated. Fails if the default model
    cannot be used.

    Example: hobgate doctor --json
    """
    service = Service(load_command_settings(config, env_file, allow_remote=allow_remote))
    service.withdraw_keys()
    setup, providers = run_event_loop(_examine(service))
    healthy = all(finding.state != "failed" for finding in setup)
    if as_json:
        typer.echo(jsontext.encode({"ok": healthy, "setup": setup, "providers": providers}))
    else:
        _print_findings("Setup", setup)
        unused = [] if show_all else [finding for finding in providers if _is_unused(service, finding)]
        _print_findings("\nProviders", [finding for finding in providers if finding not in unused])
        if unused:
            names = ", ".join(finding.name for finding in unused)
            note = f"Not in use: {names}. `hobgate doctor --all` shows what each needs."
            typer.echo("\n" + textwrap.fill(note, 100, break_on_hyphens=False))
    raise typer.Exit(0 if healthy else 1)


async def _examine(service: Service) -> tuple[list[Finding], list[Finding]]:
    """Return the findings about the setup, and those about the providers."""
    async with service.running(pull=False):
        checks = [_check_provider(service, provider) for provider in service.models.names.providers.values()]
        providers = await asyncio.gather(*checks)
        server = await _check_server(service)
        setup = [
            *_check_settings(service),
            server,
            _check_cache(service),
            _check_default_model(service, providers),
            _recommend_model(service),
        ]
        providers = await _add_pool_keys(service, providers, is_server_running=server.state == "ok")
    for name, problem in service.state.plugins.problems.items():
        setup.append(Finding(name, "broken", service.state.redact(problem)))
    return setup, providers


def _check_settings(service: Service) -> list[Finding]:
    settings = service.settings
    no_files = f"None. Hobgate would read {settings.home / 'hobgate.toml'} and .env beside it."
    gate = f"{str(service.models.gate).capitalize()}. HOBGATE_ALLOW_REMOTE (1, or a list of prefixes) opens it."
    if os.access(settings.home, os.W_OK):
        home = Finding("state", "ok", str(settings.home))
    else:
        home = Finding("state", "failed", f"{settings.home} cannot be written. Set HOBGATE_HOME to another folder.")
    return [
        home,
        Finding("files", "ok", ", ".join(map(str, settings.files)) or no_files),
        Finding("gate", "ok", gate),
    ]


async def _check_server(service: Service) -> Finding:
    url = server_url(service.settings)
    health = await fetch_health(url, service.settings.variables)
    if health:
        return Finding("server", "ok", service.state.redact(f"{url}, where the gate is {health['gate']}."))
    return Finding("server", "not running", service.state.redact(f"Nothing at {url}. Start it with `hobgate serve`."))


def _check_cache(service: Service) -> Finding:
    fault = service.state.cache.store.fault
    if fault:
        return Finding("cache", "failed", fault)
    return Finding("cache", "ok", "On." if service.state.cache.settings.enabled else "Off.")


def _check_default_model(service: Service, providers: list[Finding]) -> Finding:
    targets = service.models.names.resolve(DEFAULT_ALIAS)
    states = {finding.name: finding.state for finding in providers}

    def is_usable(target: Target) -> bool:
        # The embedded model sets itself up, so only its failure counts against it.
        good_states = ("ok", "not set up") if target.provider.is_embedded else ("ok",)
        return states[target.provider.prefix] in good_states and not service.models.listing.why_unavailable(target)

    names = ", ".join(map(str, targets))
    if any(map(is_usable, targets)):
        return Finding(DEFAULT_ALIAS, "ok", names)
    return Finding(DEFAULT_ALIAS, "failed", f"None of its models can be used: {names}. See the providers below.")


def _recommend_model(service: Service) -> Finding:
    memory = total_memory()
    name = recommend_model(memory)
    advice = f"With {memory / 1e9:.0f} GB, the best local chat model for this machine is local:{name}."
    if service.state.local.why_unavailable(name):
        advice += f" `hobgate models pull {name}` gets it."
    return Finding("memory", "ok", advice)


async def _check_provider(service: Service, provider: Provider) -> Finding:
    """Return a provider's state. One that is set up, and that the gate allows, is asked to list its models."""
    name = provider.prefix
    if provider.is_embedded:
        status = service.state.local.status()
        states: dict[str, FindingState] = {"installed": "ok", "ready": "ok", "failed": "failed"}
        return Finding(name, states.get(status.state, "not set up"), status.detail)
    gated = not service.models.gate.allows(provider)
    how_to_open = f"It is remote: open the gate with HOBGATE_ALLOW_REMOTE={name}."
    missing = provider.missing_setting()
    if missing:
        return Finding(name, "not set up", f"{missing} {how_to_open}" if gated else str(missing))
    if gated:
        return Finding(name, "gated", how_to_open)
    if provider.command:
        return await _check_command(name, provider.command)
    hobgate_url = await _find_hobgate_at_ollamas_address(service, provider)
    if hobgate_url == server_url(service.settings):
        return Finding(name, "unreachable", OWN_ADDRESS_MESSAGE)
    models = await service.models.listing.list_models(provider)
    if isinstance(models, GatewayError) and models.code is ErrorCode.UNAVAILABLE_MODEL and not provider.row.base_url:
        return Finding(name, "not set up", str(models))
    if isinstance(models, GatewayError):
        setting = provider.row.base_url_env or f"`base_url` in [providers.{name}]"
        return Finding(name, "unreachable", f"{models} It is set by {setting}." if models.retryable else str(models))
    addresses = ", ".join(provider.addresses.values())
    detail = f"{len(models)} models at {addresses}." if addresses else f"{len(models)} models."
    if hobgate_url:
        detail += " That server is a Hobgate, and not Ollama. It cannot use this provider if the address is its own."
    return Finding(name, "ok", service.state.redact(detail))


async def _add_pool_keys(service: Service, findings: list[Finding], *, is_server_running: bool) -> list[Finding]:
    """Return the providers' findings, each followed by one for every variable of its `key_pool`."""
    providers = service.models.names.providers
    reported = {}
    if is_server_running and any(provider.row.key_pool for provider in providers.values()):
        reported = await _fetch_key_states(service)
    extended = []
    for finding in findings:
        extended.append(finding)
        provider = providers[finding.name]
        for variable in provider.row.key_pool:
            state, detail = _check_pool_key(service, provider, variable, reported.get((provider.prefix, variable)))
            extended.append(Finding(f"{provider.prefix} {variable}", state, service.state.redact(detail)))
    return extended


async def _fetch_key_states(service: Service) -> dict[tuple[str, str], Json]:
    """Return what the running server knows of each pooled key, by prefix and variable, or nothing if it won't say."""
    try:
        async with asyncio.timeout(MAX_SERVER_WAIT_SECONDS):
            providers = (await call_once(service.settings, "GET", "/providers"))["data"]
    except (GatewayError, TimeoutError):
        return {}
    return {(provider["prefix"], key["variable"]): key for provider in providers for key in provider.get("keys", ())}


def _check_pool_key(
    service: Service, provider: Provider, variable: str, reported: Json | None
) -> tuple[FindingState, str]:
    """Return a key's state: the running server's if it has paused the key, and otherwise that of a listing with it."""
    if reported and reported["state"] in ("resting", "set aside"):
        models = f" for {', '.join(reported['models'])}" if reported["models"] else ""
        wait = f"The server tries it again{models} in {reported['seconds_left']:.0f} s."
        return reported["state"], f"{reported['reason']} {wait}"
    if variable not in service.settings.variables:
        return "not set up", f"{variable} is not set."
    slots = [slot for slot, key in provider.pool_keys.items() if key.variable == variable]
    if not slots:
        return "not set up", "The provider has no address that takes the pool's keys."
    if not service.models.gate.allows(provider):
        return "gated", "The key is set, and was not tried."
    errors = service.models.listing.endpoint_errors.get(provider.prefix)
    error = provider.missing_setting(slots[0])
    if error is None and errors is None:
        return "ok", "The key is set, and was not tried."
    error = error or (errors or {}).get(slots[0])
    if error is None:
        return "ok", "The provider lists its models for this key."
    if error.code is ErrorCode.PERMISSION_DENIED:
        return "refused", str(error)
    return "unreachable", str(error)


async def _check_command(name: str, command: ServerCommand) -> Finding:
    """Return whether the program of a row's command is there. It is not started, since it may load a large model."""
    try:
        program = await asyncio.to_thread(command.find_program)
    except GatewayError as error:
        return Finding(name, "not set up", str(error))
    return Finding(name, "ok", f"The first request starts {program} in {command.folder}. It was not tried.")


async def _find_hobgate_at_ollamas_address(service: Service, provider: Provider) -> str | None:
    """Return the address of a local Ollama provider if a Hobgate answers there.

    The server knows its own requests, but this command is another process, so it must ask.
    """
    if provider.row.protocol != "ollama" or provider.is_remote():
        return None
    for endpoint in provider.endpoints.values():
        if await fetch_health(endpoint.base_url, service.settings.variables):
            return endpoint.base_url.rstrip("/")
    return None


def _is_unused(service: Service, finding: Finding) -> bool:
    """Return whether the finding is about a provider that does not answer, and that the user has not tried to set up.

    Ollama needs no setting, and the guides rely on it, so its finding is always shown.
    """
    names = service.models.names
    provider = names.providers.get(finding.name)
    if provider is None or provider.is_embedded or provider.prefix == "ollama":
        return False
    idle_states = ("not set up", "gated") if provider.is_remote() else ("not set up", "unreachable")
    if finding.state not in idle_states:
        return False
    if any(target.provider is provider for target in names.resolve(DEFAULT_ALIAS)):
        return False
    if provider.prefix in service.settings.config.table("providers").values:
        return False
    # A numbered variable begins with the name that the row gives.
    variables = tuple(name for name in (provider.row.base_url_env, *provider.row.single_key_variables) if name)
    return not any(name.startswith(variables) for name in service.settings.variables)


def _print_findings(title: str, findings: list[Finding]) -> None:
    typer.secho(title, bold=True)
    width = max(MIN_NAME_COLUMNS, *(len(finding.name) for finding in findings))
    for finding in findings:
        state = typer.style(f"{finding.state:<12}", fg=_COLOURS.get(finding.state))
        lines = textwrap.wrap(finding.detail, 78, break_long_words=False, break_on_hyphens=False)
        detail = ("\n" + " " * (width + 16)).join(lines)
        typer.echo(f"  {finding.name:<{width}} {state} {detail}")
