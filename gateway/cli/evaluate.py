"""This module implements `hobgate eval` and `hobgate judge`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from adapters.request import Json
from gateway.cli import jobs
from gateway.cli.options import AllowRemote, AsJson, Config, EnvFile, MaxCost, NoPull, Yes, load_command_settings
from gateway.cli.printing import print_blocks
from gateway.evals.reports import report_blocks
from gateway.evals.requests import Preset, ScoreMode, Source
from gateway.server.run import run_event_loop

Output = Annotated[Path, typer.Option(metavar="FILE", help="The report, as JSON.")]
Rubric = Annotated[
    str | None, typer.Option(metavar="NAME", help="A stored rubric, as NAME or NAME@VERSION, or a file.")
]
JudgeModel = Annotated[str, typer.Option(metavar="MODEL", help="Who judges.")]
Resume = Annotated[bool, typer.Option("--resume", help="Keep what is finished in the output, and do the rest.")]
Concurrency = Annotated[int, typer.Option(min=1, max=64)]


def evaluate(
    shards: Annotated[list[Path] | None, typer.Argument(metavar="REPORT...", help="The reports to --merge.")] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="FILE", help="A file, a folder, hf://OWNER/NAME or a preset.")
    ] = None,
    model: Annotated[str, typer.Option("--model", "-m", help="An alias, or prefix:model.")] = "default",
    score_mode: Annotated[ScoreMode | None, typer.Option(help="Default: the preset's, or else relaxed.")] = None,
    output: Output = Path("reports/evaluation.json"),
    preset: Annotated[Preset, typer.Option(help="How the rows are asked and scored.")] = "auto",
    agent: Annotated[bool, typer.Option("--agent", help="Give each question to the agent, unattended.")] = False,
    workspace: Annotated[str | None, typer.Option(metavar="DIR", help="Default: the working directory.")] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="For the agent.")] = 30,
    solver: Annotated[
        Literal["generate", "refine", "given"], typer.Option(help="given scores each row's response.")
    ] = "generate",
    prompt: Annotated[
        str | None, typer.Option(metavar="NAME", help="A stored prompt, as NAME or NAME@VERSION, or a file.")
    ] = None,
    rubric: Rubric = None,
    judge_model: JudgeModel = "reviewer",
    temperature: Annotated[float, typer.Option(min=0, max=2)] = 0,
    max_tokens: Annotated[int | None, typer.Option(min=1)] = None,
    start_index: Annotated[int, typer.Option(min=0, help="The first row, from 0.")] = 0,
    end_index: Annotated[int | None, typer.Option(min=0, help="The row after the last.")] = None,
    concurrency: Concurrency = 4,
    save_every: Annotated[int, typer.Option(min=1, help="Write the output after this many samples.")] = 10,
    resume: Resume = False,
    merge: Annotated[bool, typer.Option("--merge", help="Join the reports of shards, and run nothing.")] = False,
    hf_split: Annotated[str | None, typer.Option(help="Default: test, validation or train.")] = None,
    hf_config: str | None = None,
    hf_cache_dir: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: in HOBGATE_HOME.")] = None,
    fail_under: Annotated[float | None, typer.Option(min=0, max=1, help="Fail if the accuracy is lower.")] = None,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
    no_pull: NoPull = False,
) -> None:
    """Score a model, or the agent, on a data set.

    Example: hobgate eval --dataset questions.csv --model local:default --score-mode relaxed --output report.json
    """
    # These modules are slow to import.
    from gateway.cli import evaluation_files
    from gateway.cli.evaluation_run import EvaluationRun

    is_merge = merge and shards and not dataset
    is_run = dataset and not merge and not shards
    if not (is_merge or is_run):
        raise typer.BadParameter("Give --dataset, or --merge with the reports to join.")
    jobs.check_writable(output, Path(dataset) if dataset else None)
    if shards:
        job = evaluation_files.merge(shards, output)
    else:
        settings = load_command_settings(
            config, env_file, workspace=workspace, allow_remote=allow_remote, no_pull=no_pull
        )
        source = Source(
            dataset=dataset or "",
            preset=preset,
            score_mode=score_mode,
            start_index=start_index,
            end_index=end_index,
            hf_split=hf_split,
            hf_config=hf_config,
        )
        body: Json = {
            "model": model,
            "solver": "agent" if agent else solver,
            "prompt": prompt,
            "rubric": rubric,
            "judge_model": judge_model,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "max_steps": max_steps,
            "concurrency": concurrency,
            "max_cost": max_cost,
            "dataset": dataset,
            "score_mode": score_mode,
        }
        evaluation = EvaluationRun(settings, source, hf_cache_dir, output, save_every)
        job = run_event_loop(evaluation.execute(body, resume=resume, yes=yes))
    if as_json:
        evaluation_files.print_file(output)
    else:
        print_blocks([*report_blocks(job), f"The report is in {output}."])
    problems = []
    if sum(job.get("errors", {}).values()) == job["total"]:
        problems.append("Every sample ended in an error.")
    if fail_under is not None and (job["accuracy"] or 0) < fail_under:
        problems.append(f"The accuracy is under {fail_under:g}.")
    jobs.exit_with_problems(job, problems)


def judge(
    dataset: Annotated[
        str, typer.Argument(metavar="FILE", help="Rows with a question, a response and perhaps an answer.")
    ],
    model: Annotated[str, typer.Option("--model", "-m", help="Who judges.")] = "reviewer",
    rubric: Rubric = None,
    output: Output = Path("reports/judgement.json"),
    concurrency: Concurrency = 4,
    resume: Resume = False,
    max_cost: MaxCost = None,
    yes: Yes = False,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
    allow_remote: AllowRemote = False,
) -> None:
    """Have a model score answers from 0 to 10.

    Example: hobgate judge answers.jsonl --model ollama:qwen3:8b
    """
    # This is an evaluation that asks no model for answers: the solver `given` takes each row's own response.
    evaluate(
        dataset=dataset,
        solver="given",
        score_mode="judge",
        judge_model=model,
        rubric=rubric,
        output=output,
        concurrency=concurrency,
        resume=resume,
        max_cost=max_cost,
        yes=yes,
        as_json=as_json,
        config=config,
        env_file=env_file,
        allow_remote=allow_remote,
    )
