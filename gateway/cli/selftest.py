"""This module implements `hobgate selftest`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.request import Json
from gateway.cli import jobs
from gateway.cli.connection import connect
from gateway.cli.options import (
    AllowRemote,
    AsJson,
    Config,
    EnvFile,
    MaxCost,
    ModelOption,
    Yes,
    load_command_settings,
    split_names,
)
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import Settings
from gateway.evals.reports import report_blocks
from gateway.evals.requests import Strategy
from gateway.server.run import run_event_loop

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
Tools = Annotated[Path | None, typer.Option(metavar="FILE", help="Tools in OpenAI's form. Default: the agent's.")]
Concurrency = Annotated[int, typer.Option(min=1, max=64)]
_ROUTE = "/selftests"
_CASES_FILE = Path("reports/selftest/cases.jsonl")
_RESULTS_FILE = Path("reports/selftest/results.csv")


@app.callback()
def selftest() -> None:
    """Test whether models pick the right tools.

    Example: hobgate selftest generate && hobgate selftest run
    """


@app.command()
def generate(
    model: Annotated[str, typer.Option("--model", "-m", help="Who writes and labels the cases.")] = "default",
    strategy: Strategy = "use_all",
    select: Annotated[list[str] | None, typer.Option(metavar="TOOL", help="A tool that the cases are for.")] = None,
    count: Annotated[int, typer.Option(min=1, help="How many to ask for. Repeats are dropped.")] = 20,
    tools: Tools = None,
    output: Annotated[Path, typer.Option(metavar="FILE")] = _CASES_FILE,
    concurrency: Concurrency = 4,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Have a model write cases: each a question, and the tools that it needs.

    Example: hobgate selftest generate --model ollama:qwen3:8b --strategy only_selected --select make_plot
    """
    jobs.check_writable(output, tools)
    body: Json = {
        "model": model,
        "strategy": strategy,
        "selected": split_names(select),
        "count": count,
        "tools": _read_tools(tools),
        "concurrency": concurrency,
        "max_cost": max_cost,
    }
    settings = load_command_settings(config, env_file, allow_remote=allow_remote)
    job = run_event_loop(_run_selftest(settings, model, body, yes, None))
    notes = []
    problems = []
    if job["cases"]:
        with jobs.open_output(output) as stream:
            stream.writelines(jsontext.encode(case) + b"\n" for case in job["cases"])
        notes.append(f"The cases are in {output}.")
    else:
        problems.append("The model wrote no usable case.")
    _print_job(job, notes, as_json)
    jobs.exit_with_problems(job, problems)


@app.command("run")
def run_cases(
    models: ModelOption = None,
    cases: Annotated[Path, typer.Option(metavar="FILE")] = _CASES_FILE,
    mode: Annotated[
        Literal["both", "native", "prompted"], typer.Option(help="How the model is given the tools.")
    ] = "both",
    tools: Tools = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The table, as CSV.")] = _RESULTS_FILE,
    concurrency: Concurrency = 1,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Show each model every tool and a case, and score its choice. No tool is run.

    Example: hobgate selftest run --model local:smollm3-3b --model ollama:qwen3:8b
    """
    jobs.check_writable(output, tools, cases)
    names = split_names(models) or ["default"]
    body: Json = {
        "models": names,
        "cases": _read_values(cases, "question"),
        "modes": None if mode == "both" else [mode],
        "tools": _read_tools(tools),
        "concurrency": concurrency,
        "max_cost": max_cost,
    }
    settings = load_command_settings(config, env_file, allow_remote=allow_remote)
    job = run_event_loop(_run_selftest(settings, names[0], body, yes, output))
    _print_job(job, [f"The table is in {output}."], as_json)
    has_only_errors = all(row["errors"] == row["cases"] for row in job["table"])
    jobs.exit_with_problems(job, ["No model answered."] if has_only_errors else [])


def _print_job(job: Json, notes: list[str], as_json: bool) -> None:
    if as_json:
        print_json(job)
    else:
        print_blocks([*report_blocks(job), *notes])


def _read_tools(file: Path | None) -> list[Json]:
    """Return the tools of a file that lists them, or that holds one object with the list under `tools`."""
    if not file:
        return []
    values = _read_values(file, "name")
    if len(values) == 1 and isinstance(values[0], dict) and "tools" in values[0]:
        return list(values[0]["tools"])
    return values


def _read_values(file: Path, header_key: str) -> list[Json]:
    """Return a file's rows. In a table, `header_key` marks the row that is the header."""
    from gateway.evals.data.rows import read_rows  # This module is slow to import.

    values = [row.value for row in read_rows(file, [header_key])]
    if not values:
        raise invalid_input(f"{file} has no rows.")
    return values


async def _run_selftest(settings: Settings, model: str, body: Json, yes: bool, csv_file: Path | None) -> Json:
    """Run a self-test's job to its end, and save its table in `csv_file` if one is given."""
    async with connect(settings, model, same_workspace=True) as client:
        job = await jobs.start(client, _ROUTE, body, yes=yes)
        job = await jobs.watch(client, _ROUTE, job)
        if csv_file:
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.csv", csv_file)
        return job
