"""This module implements `hobgate bakeoff`."""

from pathlib import Path
from typing import Annotated

import typer

from adapters.errors import invalid_input
from adapters.request import Json
from gateway.cli import jobs
from gateway.cli.connection import call, connect
from gateway.cli.options import (
    AllowRemote,
    AsJson,
    Config,
    EnvFile,
    MaxCost,
    ModelList,
    ModelOption,
    Yes,
    load_command_settings,
    split_names,
)
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import Settings
from gateway.evals.reports import VARIABLES_NOTE, recommended_variables, report_blocks
from gateway.server.run import run_event_loop

_ROUTE = "/bakeoffs"


def bakeoff(
    models: ModelList = None,
    more_models: ModelOption = None,
    suite: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your tasks, as YAML or JSONL, or `saved`.")
    ] = None,
    out_dir: Annotated[Path, typer.Option(metavar="DIR", help="For the reports.")] = Path("reports/model-bakeoff"),
    fail_under: Annotated[float | None, typer.Option(min=0, max=100, help="Fail if the best score is lower.")] = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fail if quality is below this report's.")
    ] = None,
    tolerance: Annotated[float, typer.Option(min=0, help="How many points below the baseline still pass.")] = 2,
    recommend: Annotated[bool, typer.Option(help="Whether auto:small and auto:heavy follow the result.")] = True,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="Over 1 disturbs a local model's times.")] = 1,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="Go on with one that was stopped, or 'last'.")
    ] = None,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Rank models on a suite of tasks: those that you name, or every chat model on your own machines.

    Example: hobgate bakeoff local:default ollama:qwen3:8b --suite tasks.yaml
    """
    settings = load_command_settings(config, env_file, allow_remote=allow_remote)
    baseline_qualities = _read_qualities(baseline) if baseline else {}
    jobs.check_writable(out_dir / "report.json")
    body: Json = {
        "models": split_names(models, more_models),
        "suite": _read_suite(suite) if suite else "default",
        "recommend": recommend,
        "concurrency": concurrency,
        "max_cost": max_cost,
    }
    job = run_event_loop(_run_bakeoff(settings, body, resume, out_dir, yes))
    if as_json:
        print_json(job)
    else:
        print_blocks([*report_blocks(job), f"The reports are in {out_dir}."])
        variables = recommended_variables(job)
        if variables:
            print_blocks([VARIABLES_NOTE, *variables])
    jobs.exit_with_problems(job, _find_problems(job["ranking"], fail_under, baseline_qualities, tolerance))


def _read_suite(suite: Path) -> list[Json] | str:
    """Return the rows of a suite's file, or the name of the suite of saved tests."""
    if str(suite) == "saved" and not suite.exists():
        return "saved"
    # These modules are slow to import.
    from gateway.evals.bakeoff import read_tasks
    from gateway.evals.data.rows import read_rows
    from gateway.evals.data.samples import QUESTION_KEYS

    # The server checks the tasks too, but only here can a mistake be named by its line.
    read_tasks(read_rows(suite, QUESTION_KEYS), suite.name)
    return [row.value for row in read_rows(suite, QUESTION_KEYS)]


async def _run_bakeoff(settings: Settings, body: Json, resume_id: str | None, folder: Path, yes: bool) -> Json:
    """Start or resume a bakeoff, wait for its end, and save its reports in `folder`."""
    async with connect(settings, same_workspace=True) as client:
        if resume_id == "last":
            latest = (await call(client, "GET", f"{_ROUTE}?limit=1"))["data"]
            if latest:
                resume_id = latest[0]["id"]
        if resume_id:
            job = await jobs.resume(client, _ROUTE, resume_id, body["max_cost"])
        else:
            job = await jobs.start(client, _ROUTE, body, yes=yes)
        task_count = job["total"] // len(job["models"])
        print_blocks([f"{job['id']}: {task_count} tasks for {', '.join(job['models'])}"], err=True)
        job = await jobs.watch(client, _ROUTE, job)
        for name in ("report.json", "report.md", "plot.svg"):
            await jobs.download(client, f"{_ROUTE}/{job['id']}/{name}", folder / name)
        return job


def _read_qualities(path: Path) -> dict[str, float]:
    """Return each model's quality in an earlier report, best first. `path` is the report or its folder."""
    file = path / "report.json" if path.is_dir() else path
    ranking = jobs.read_report(file, "ranking")["ranking"]
    try:
        qualities = {str(entry["model"]): float(entry["quality"]) for entry in ranking}
    except (KeyError, TypeError, ValueError):
        qualities = {}
    if not qualities:
        raise invalid_input(f"{path} has no ranking with each model's quality.")
    return qualities


def _find_problems(
    ranking: list[Json], fail_under: float | None, baseline: dict[str, float], tolerance: float
) -> list[str]:
    """Return each reason why the command should fail, given `--fail-under` and the baseline's qualities."""
    if not ranking or ranking[0]["errors"] == ranking[0]["tasks"]:
        return ["No model answered."]
    best = ranking[0]
    problems = []
    if fail_under is not None and best["score"] < fail_under:
        problems.append(f"The best score, {best['score']:g}, is under {fail_under:g}.")
    comparisons = [(entry, baseline[entry["model"]]) for entry in ranking if entry["model"] in baseline]
    if baseline and not comparisons:
        # With no model in common, the two winners are compared.
        comparisons = [(best, next(iter(baseline.values())))]
    for entry, before in comparisons:
        quality = entry["quality"]
        if quality < before - tolerance:
            problems.append(f"The quality of {entry['model']} is {quality:g}, and the baseline's was {before:g}.")
    return problems
