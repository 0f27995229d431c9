"""This module implements `hobgate probe` and `hobgate inventory`."""

from typing import Annotated

import typer

from adapters.request import Json
from gateway.cli.connection import call_once
from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, ModelList, load_command_settings
from gateway.cli.printing import print_blocks, print_json
from gateway.evals.reports import Table
from gateway.server.run import run_event_loop


def probe(
    models: ModelList = None,
    force: Annotated[bool, typer.Option("--force", help="Ask again, although a result still holds.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Try streaming, tools, JSON schema and vision too.")] = False,
    runnable: Annotated[bool, typer.Option("--runnable", help="Show only the models that answer.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Forget every result, and probe nothing.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Send each model one small request: those that you name, or all that are listed.

    It fails if a named model does not answer, or if none does.

    Example: hobgate probe --deep local:default ollama:qwen3:8b
    """
    settings = load_command_settings(config, env_file, allow_remote=allow_remote)
    if clear:
        cleared = run_event_loop(call_once(settings, "DELETE", "/probes"))
        if as_json:
            print_json(cleared)
        else:
            typer.echo(f"{cleared['removed']} results are forgotten.")
        return
    body = {"models": models, "force": force, "deep": deep, "runnable": runnable}
    probes = run_event_loop(call_once(settings, "POST", "/probes", body))
    summary = probes["summary"]
    if as_json:
        print_json(probes)
    else:
        table = Table(["Model", "Result", "ms", ""], list(map(_format_probe, probes["data"])))
        print_blocks([table, f"{summary['usable']} of {summary['total']} can be used."])
    needed = summary["total"] if models and not runnable else 1
    raise typer.Exit(0 if summary["usable"] >= needed else 1)


def _format_probe(probe: Json) -> list[str]:
    words = {True: "yes", False: "no", None: "not known"}
    abilities = ", ".join(f"{name} {words[has]}" for name, has in (probe["abilities"] or {}).items())
    result = f"{probe['code']} (kept)" if probe["cached"] else probe["code"]
    return [probe["model"], result, f"{probe['latency_ms']:.0f}", probe["message"] or abilities]


def inventory(
    active: Annotated[bool, typer.Option("--active", help="Ask remote providers too, and probe each model.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Show the machine, the providers and their models, best first. It sends no prompt unless it is active.

    Example: hobgate inventory --json
    """
    settings = load_command_settings(config, env_file, allow_remote=allow_remote)
    survey = run_event_loop(call_once(settings, "GET", f"/inventory?active={active}"))
    if as_json:
        print_json(survey)
        return
    prefixes_by_state: dict[str, list[str]] = {}
    for provider in survey["providers"]:
        state = provider["state"].replace("_", " ").capitalize()
        prefixes_by_state.setdefault(state, []).append(provider["prefix"])
    header = ["Model", "Kind", "Where", "Context", "$ per million in, out", "Probe"]
    print_blocks(
        [
            _describe_hardware(survey["hardware"]) + "\n",
            Table(header, list(map(_format_model, survey["models"]))),
            *(f"{state}: {', '.join(prefixes)}" for state, prefixes in prefixes_by_state.items()),
            f"The gate is {survey['gate']}. `hobgate doctor` says how to set a provider up.",
        ]
    )


def _describe_hardware(hardware: Json) -> str:
    parts = [hardware["cpu"], f"{hardware['cores']} cores", f"{hardware['memory_mb'] / 1000:.0f} GB of memory"]
    parts += [gpu["name"] for gpu in hardware["gpus"]]
    return ", ".join(filter(None, parts))


def _format_model(model: Json) -> list[str]:
    price = "unknown" if model["price"]["input"] is None else "{input:g}, {output:g}".format(**model["price"])
    if model["probe"]:
        state = model["probe"]["code"]
    elif model["usable"] is False:
        state = "cannot be used"
    else:
        state = "not probed"
    context = f"{model['context_tokens']:,}" if model["context_tokens"] else ""
    return [model["model"], model["kind"], "remote" if model["remote"] else "local", context, price, state]
