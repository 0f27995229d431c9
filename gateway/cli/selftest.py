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
_ROUTE, _CASES = "/selftests", Path("reports/selftest/cases.jsonl")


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
    output: Annotated[Path, typer.Option(metavar="FILE")] = _CASES,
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
    body: Json = {"model": model, "strategy": strategy, "selected": split_names(select), "count": count}
    body |= {"tools": _rows_of(tools, "name") if tools else [], "concurrency": concurrency, "max_cost": max_cost}
    job = run_event_loop(
        _selftest(load_command_settings(config, env_file, allow_remote=allow_remote), model, body, yes, None)
    )
    if job["cases"]:
        with jobs.open_output(output) as stream:
            stream.writelines(jsontext.encode(case) + b"\n" for case in job["cases"])
    print_json(job) if as_json else print_blocks(
        [*report_blocks(job), *[f"The cases are in {output}."] * bool(job["cases"])]
    )
    jobs.exit_with_problems(job, [] if job["cases"] else ["The model wrote no usable case."])


@app.command("run")
def run_cases(
    models: ModelOption = None,
    cases: Annotated[Path, typer.Option(metavar="FILE")] = _CASES,
    mode: Annotated[
        Literal["both", "native", "prompted"], typer.Option(help="How the model is given the tools.")
    ] = "both",
    tools: Tools = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="The table, as CSV.")] = Path(
        "reports/selftest/results.csv"
    ),
    concurrency: Concurrency = 1,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Show each model every tool and a case, and score its choice. No tool is run.

    Example: hobgate selftest run --model local:smollm2-1.7b --model ollama:qwen3:8b
    """
    jobs.check_writable(output, tools, cases)
    names = split_names(models) or ["default"]
    body: Json = {"models": names, "cases": _rows_of(cases, "question"), "modes": None if mode == "both" else [mode]}
    body |= {"tools": _rows_of(tools, "name") if tools else [], "concurrency": concurrency, "max_cost": max_cost}
    job = run_event_loop(
        _selftest(load_command_settings(config, env_file, allow_remote=allow_remote), names[0], body, yes, output)
    )
    print_json(job) if as_json else print_blocks([*report_blocks(job), f"The table is in {output}."])
    jobs.exit_with_problems(job, ["No model answered."] * all(row["errors"] == row["cases"] for row in job["table"]))


def _rows_of(file: Path, key: str) -> list[Json]:
    from gateway.evals.data.rows import read_rows  # Slow to import.

    if not (rows := [row.value for row in read_rows(file, [key])]):
        raise invalid_input(f"{file} has no rows.")
    is_holder = key == "name" and len(rows) == 1 and isinstance(rows[0], dict) and "tools" in rows[0]
    return list(rows[0]["tools"]) if is_holder else rows


async def _selftest(settings: Settings, model: str, body: Json, yes: bool, table: Path | None) -> Json:
    async with connect(settings, model, same_workspace=True) as client:
        job = await jobs.watch(client, _ROUTE, await jobs.start(client, _ROUTE, body, yes=yes))
        if table:
            await jobs.download(client, f"{_ROUTE}/{job['id']}/report.csv", table)
        return job
