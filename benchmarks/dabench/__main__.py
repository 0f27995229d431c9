"""This benchmark scores an agent on DABench: `python -m benchmarks.dabench`."""

import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

import typer
from msgspec.structs import replace

from benchmarks.dabench.agents import Hobgate, Run, Smolagents
from benchmarks.dabench.questions import Question, read_questions
from benchmarks.serving import serving
from gateway.evals.statistics import wilson_interval

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def dabench(
    model: str,
    data: Annotated[Path, typer.Option(help="The folder of questions.jsonl.")] = Path("../shared/data/dabench"),
    level: Literal["easy", "medium", "all"] = "easy",
    sample: Annotated[int | None, typer.Option(min=1, help="Score a fixed sample of this size.")] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The calls of the model for each question.")] = 4,
    concurrency: Annotated[int, typer.Option(min=1, max=8, help="Questions at a time.")] = 1,
    prose: Annotated[bool, typer.Option("--prose", help="Leave the answer's format out of each task.")] = False,
    skills: Annotated[bool, typer.Option("--skills", help="Learn on half of the tables, and score the rest.")] = False,
    smolagents: Annotated[Path | None, typer.Option(help="Score smolagents, with the Python that has it.")] = None,
) -> None:
    """Score an agent. Each run is written to the standard error, as a line of JSON.

    Example: python -m benchmarks.dabench local:default
    """
    questions = read_questions(data, level, sample)
    if prose:
        questions = [replace(question, format="") for question in questions]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(data / "tables", folder / "work", copy_function=shutil.copyfile)
        (folder / "work").chmod(0o700)
        if skills:
            _measure_skills(folder, model, max_steps, questions)
            return
        with serving(folder) as client, ThreadPoolExecutor(concurrency) as pool:
            agent: Hobgate | Smolagents = Hobgate(client, model, max_steps)
            if smolagents:
                agent = Smolagents(client, model, max_steps, smolagents.absolute(), folder / "work")
            _report(list(pool.map(partial(_score, agent), questions)))


def _measure_skills(folder: Path, model: str, max_steps: int, questions: list[Question]) -> None:
    """Distil skills from every second table's questions, with true verdicts, and score the others both ways."""
    learning_tables = sorted({question.file_name for question in questions})[::2]
    learning = [question for question in questions if question.file_name in learning_tables]
    unseen = [question for question in questions if question not in learning]
    with serving(folder) as client:
        agent = Hobgate(client, model, max_steps)
        for question in learning:
            run = _score(agent, question)
            if run["answer"]:
                client.post(f"/agent/runs/{run['id']}/verdict", json={"correct": run["right"]}).raise_for_status()
        print(f"{len(client.get('/agent/skills').json()['data'])} skills came from {len(learning)} questions.")
    with serving(folder, '[agent]\nskills = "use"') as client:
        guided = [_score(Hobgate(client, model, max_steps, skills=True), question) for question in unseen]
        # A run that loaded no skill is the same as one without skills.
        plain = [
            _score(Hobgate(client, model, max_steps), question) if run["skills"] else run
            for question, run in zip(unseen, guided, strict=True)
        ]
    print("Without skills:")
    _report(plain)
    print(f"With skills, which {sum(bool(run['skills']) for run in guided)} runs loaded:")
    _report(guided)


def _score(agent: Hobgate | Smolagents, question: Question) -> Run:
    """Put the question to the agent, and return its run with the marks and the time."""
    began = time.perf_counter()
    run = agent.run(question.task)
    answer = run["answer"] or ""
    run |= {
        "question_id": question.id,
        "wanted": question.answers,
        "right": question.is_answered_by(answer),
        "mentioned": question.is_mentioned_in(answer),
        "seconds": time.perf_counter() - began,
    }
    print(json.dumps(run), file=sys.stderr, flush=True)
    return run


def _report(runs: list[Run]) -> None:
    counts = {
        "Right, in the format that was asked for": sum(run["right"] for run in runs),
        "Right values anywhere in the answer": sum(run["mentioned"] for run in runs),
        "Marked as checked": sum(bool(run.get("checked")) for run in runs),
        "Marked as checked, and wrong": sum(bool(run.get("checked")) and not run["right"] for run in runs),
    }
    for label, count in counts.items():
        share = count / len(runs)
        low, high = wilson_interval(share, len(runs))
        print(f"{label}: {count} of {len(runs)}, {share:.0%} ({low:.0%} to {high:.0%})")
    print(f"Median time: {median(run['seconds'] for run in runs):.1f} s")


if __name__ == "__main__":
    app()
