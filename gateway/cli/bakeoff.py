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
from gateway.evals.reports import recommended_variables, report_blocks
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
    earlier = _qualities_in(baseline) if baseline else {}
    jobs.check_writable(out_dir / "report.json")
    body: Json = {"models": split_names(models, more_models), "suite": _rows_of(suite) if suite else "default"}
    body |= {"recommend": recommend, "concurrency": concurrency, "max_cost": max_cost}
    job = run_event_loop(_bakeoff(settings, body, resume, out_dir, yes))
    print_json(job) if as_json else print_blocks(
        [*report_blocks(job), f"The reports are in {out_dir}.", *recommended_variables(job)]
    )
    jobs.exit_with_problems(job, _problems(job["ranking"], fail_under, earlier, tolerance))


def _rows_of(suite: Path) -> list[Json] | str:
    if str(suite) == "saved" and not suite.exists():
        return "saved"
    from gateway.evals.bakeoff import read_tasks  # Slow to import.
    from gateway.evals.data.rows import read_rows
    from gateway.evals.data.samples import QUESTION_KEYS

    read_tasks(read_rows(suite, QUESTION_KEYS), suite.name)  # Here a mistake can be named by its line.
    return [row.value for row in read_rows(suite, QUESTION_KEYS)]


async def _bakeoff(settings: Settings, body: Json, resume: str | None, folder: Path, yes: bool) -> Json:
    async with connect(settings, same_workspace=True) as client:
        if resume == "last":
            resume = next((one["id"] for one in (await call(client, "GET", f"{_ROUTE}?limit=1"))["data"]), resume)
        job = (
            await jobs.resume(client, _ROUTE, resume, body["max_cost"])
            if resume
            else await jobs.start(client, _ROUTE, body, yes=yes)
        )
        print_blocks(
            [f"{job['id']}: {job['total'] // len(job['models'])} tasks for {', '.join(job['models'])}"], err=True
        )
        job = await jobs.watch(client, _ROUTE, job)
        for name in ("report.json", "report.md", "plot.svg"):
            await jobs.download(client, f"{_ROUTE}/{job['id']}/{name}", folder / name)
        return job


def _qualities_in(file: Path) -> dict[str, float]:
    """Best first."""
    try:
        ranking = jobs.read_report(file / "report.json" if file.is_dir() else file, "ranking")["ranking"]
        return {str(one["model"]): float(one["quality"]) for one in ranking or [{}]}
    except (KeyError, TypeError, ValueError):
        raise invalid_input(f"{file} has no ranking with each model's quality.") from None


def _problems(ranking: list[Json], fail_under: float | None, earlier: dict[str, float], tolerance: float) -> list[str]:
    if not ranking or ranking[0]["errors"] == ranking[0]["tasks"]:
        return ["No model answered."]
    best, problems = ranking[0], []
    if fail_under is not None and best["score"] < fail_under:
        problems.append(f"The best score, {best['score']:g}, is under {fail_under:g}.")
    # With no model in common, the winners are compared.
    pairs = [(one, earlier[one["model"]]) for one in ranking if one["model"] in earlier]
    for one, before in pairs or zip([best], earlier.values(), strict=False):
        if one["quality"] < before - tolerance:
            problems.append(f"The quality of {one['model']} is {one['quality']:g}, and the baseline's was {before:g}.")
    return problems
