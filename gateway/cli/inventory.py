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
        return print_json(cleared) if as_json else typer.echo(f"{cleared['removed']} results are forgotten.")
    found = run_event_loop(
        call_once(settings, "POST", "/probes", {"models": models, "force": force, "deep": deep, "runnable": runnable})
    )
    summary, rows = found["summary"], list(map(_probe_row, found["data"]))
    table = Table(["Model", "Result", "ms", ""], rows)
    print_json(found) if as_json else print_blocks([table, f"{summary['usable']} of {summary['total']} can be used."])
    raise typer.Exit(int(summary["usable"] < (summary["total"] if models and not runnable else 1)))


def _probe_row(probe: Json) -> list[str]:
    words = {True: "yes", False: "no", None: "not known"}
    abilities = ", ".join(f"{name} {words[has]}" for name, has in (probe["abilities"] or {}).items())
    return [
        probe["model"],
        probe["code"] + " (kept)" * probe["cached"],
        f"{probe['latency_ms']:.0f}",
        probe["message"] or abilities,
    ]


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
    found = run_event_loop(
        call_once(
            load_command_settings(config, env_file, allow_remote=allow_remote), "GET", f"/inventory?active={active}"
        )
    )
    if as_json:
        print_json(found)
        return
    machine, states = found["hardware"], dict[str, list[str]]()
    for provider in found["providers"]:
        states.setdefault(provider["state"].replace("_", " ").capitalize(), []).append(provider["prefix"])
    parts = [machine["cpu"], f"{machine['cores']} cores", f"{machine['memory_mb'] / 1000:.0f} GB of memory"]
    header = ["Model", "Kind", "Where", "Context", "$ per million in, out", "Probe"]
    print_blocks(
        [
            ", ".join(filter(None, [*parts, *(gpu["name"] for gpu in machine["gpus"])])) + "\n",
            Table(header, list(map(_model_row, found["models"]))),
            *(f"{state}: {', '.join(prefixes)}" for state, prefixes in states.items()),
            f"The gate is {found['gate']}. `hobgate doctor` says how to set a provider up.",
        ]
    )


def _model_row(model: Json) -> list[str]:
    price = "unknown" if model["price"]["input"] is None else "{input:g}, {output:g}".format(**model["price"])
    state = model["probe"]["code"] if model["probe"] else "cannot be used" if model["usable"] is False else "not probed"
    context = f"{model['context_tokens']:,}" if model["context_tokens"] else ""
    return [model["model"], model["kind"], "remote" if model["remote"] else "local", context, price, state]
