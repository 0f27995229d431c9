"""This module describes a job in sentences and tables, which are shown as Markdown or in a terminal.

Each function takes the job as the REST API returns it.
"""

import shlex
from typing import NamedTuple, TypeAlias

from adapters.request import Json
from bridges.text import markdown

_MAX_REPORTED_TIES = 20
VARIABLES_NOTE = "For programs that read their models from variables (Hobgate itself does not read these):"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


Block: TypeAlias = str | Table
"""A block is a paragraph or a table."""


def report_blocks(job: Json) -> list[Block]:
    """Return the report of a bakeoff, an evaluation or a self-test. The job's fields show which kind it is."""
    blocks: list[Block] = []
    if job.get("status", "succeeded") != "succeeded":
        error = job["error"] or {}
        blocks.append(f"It is {job['status']}, with {job['done']} of {job['total']} done. {error.get('message', '')}")
    if "ranking" in job:
        blocks += _bakeoff_blocks(job)
    elif "accuracy" in job:
        blocks += _evaluation_blocks(job)
    elif "cases" in job:
        blocks += _generated_cases_blocks(job)
    else:
        blocks.append(_selftest_table(job))
    return blocks


def render_markdown(kind: str, job: Json) -> str:
    """Return the job's report as a Markdown document."""
    parts = [f"# {kind.title()} {job['id']}"]
    for block in report_blocks(job):
        if isinstance(block, Table):
            parts.append(markdown.table(block.header, block.rows))
        else:
            parts.append(markdown.escape(block))
    variables = recommended_variables(job)
    if variables:
        parts.append(VARIABLES_NOTE)
        parts.append("\n".join(f"    {line}" for line in variables))
        parts.append("![Quality against latency](plot.svg)")
    return "\n\n".join(parts) + "\n"


def recommended_variables(job: Json) -> list[str]:
    """Return the shell assignments that select the models that a bakeoff recommends."""
    assignments = []
    for size, model in _get_recommendation(job).items():
        if model:
            name_on_one_line = " ".join(model.split())
            assignments.append(f"DEEP_RESEARCH_{size.upper()}_MODEL={shlex.quote(name_on_one_line)}")
    return assignments


def _get_recommendation(job: Json) -> Json:
    """Return the models that a bakeoff recommends. Version 0.1.0 stored some for a stopped one too."""
    if job.get("status") != "succeeded":
        return {}
    return job.get("recommendation") or {}


def format_dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if cost else "$0"


def _format_number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _bakeoff_blocks(job: Json) -> list[Block]:
    ranking = job["ranking"]
    blocks: list[Block] = [_ranking_table(ranking)]
    categories = _category_names(ranking)
    if len(categories) > 1:
        blocks.append(_category_table(ranking, categories))
    for first, second in job["ties"][:_MAX_REPORTED_TIES]:
        blocks.append(f"{first} and {second} cannot be told apart in quality on these tasks.")
    for entry in ranking:
        if entry["error"]:
            blocks.append(f"{entry['model']} had a failure: {entry['error']['message']}")
    blocks += job["notes"]
    models = _get_recommendation(job)
    if models.get("heavy"):
        blocks.append(f"Recommended: {models['small']} as the small model, and {models['heavy']} as the heavy one.")
    elif job["done"] < job["total"]:
        blocks.append("There is no winner, since the models have not done all their tasks.")
    else:
        blocks.append("No model can be recommended.")
    return blocks


def _ranking_table(ranking: list[Json]) -> Table:
    header = ["Model", "Score", "Quality (95%)", "Task, s", "First token, s", "Tokens/s", "Load, s", "Cost", "Errors"]
    rows = []
    for entry in ranking:
        low, high = entry["quality_interval"]
        row = [
            entry["model"],
            f"{entry['score']:.1f}",
            f"{entry['quality']:.1f} ({low:.0f} to {high:.0f})",
            _format_number(entry["latency_s"], decimals=2),
            _format_number(entry["first_token_s"], decimals=2),
            _format_number(entry["tokens_per_s"], decimals=1),
            _format_number(entry["load_s"], decimals=1),
            format_dollars(entry["cost"]),
            str(entry["errors"]),
        ]
        rows.append(row)
    return Table(header, rows)


def _category_names(ranking: list[Json]) -> list[str]:
    """Return each category that any model has, once, in the order of first appearance."""
    names = [name for entry in ranking for name in entry["categories"]]
    return list(dict.fromkeys(names))


def _category_table(ranking: list[Json], categories: list[str]) -> Table:
    rows = []
    for entry in ranking:
        qualities = [_format_number(entry["categories"].get(name), decimals=0) for name in categories]
        rows.append([entry["model"], *qualities])
    return Table(["Quality", *categories], rows)


def _evaluation_blocks(job: Json) -> list[Block]:
    if "checks" not in job:  # An evaluation has no summary until it ends.
        return []
    blocks: list[Block] = [*_evaluation_sentences(job)]
    if job["judge"]:
        means = {"Weighted": job["judge"]["mean"], **job["judge"]["criteria"]}
        rows = [[name, f"{mean:.2f}"] for name, mean in means.items()]
        blocks.append(Table(["Judged, of 10", "Mean"], rows))
    if job["categories"]:
        rows = [[name, str(counts["correct"]), str(counts["total"])] for name, counts in job["categories"].items()]
        blocks.append(Table(["Category", "Right", "Of"], rows))
    return blocks


def _evaluation_sentences(job: Json) -> list[str]:
    """Return a sentence with the accuracy, and one for each thing that qualifies it."""
    scored = job["done"] - job["unscored"]
    outcome = "no answer was scored"
    if job["accuracy"] is not None:
        low, high = job["accuracy_interval"]
        outcome = f"{job['correct']} of {scored} right, {job['accuracy']:.1%} ({low:.1%} to {high:.1%} at 95%)"
    sentences = [f"{job['model']} on {job['name']}: {outcome}. Cost: {format_dollars(job['cost'])}."]
    checks = job["checks"]
    if checks["total"] > scored:
        sentences.append(f"{checks['passed']} of {checks['total']} checks passed.")
    if job["cut_off"]:
        sentences.append(f"{job['cut_off']} replies were cut off by the token limit.")
    for code, count in job["errors"].items():
        sentences.append(f"{count} samples ended in {code}.")
    if job["unscored"]:
        sentences.append(f"{job['unscored']} could not be scored, and do not count.")
    if job.get("missing"):
        sentences.append(f"{job['missing']} indexes between the shards are in none of them.")
    return sentences


def _generated_cases_blocks(job: Json) -> list[Block]:
    rows = [[case["question"], ", ".join(case["tools"])] for case in job["cases"]]
    return [
        f"{len(rows)} different model-labelled cases, from {job['done']} tries.",
        Table(["Question", "Tools"], rows),
    ]


def _selftest_table(job: Json) -> Table:
    header = ["Model", "Tools", "Cases", "Accuracy", "Score", "Invented", "After repair", "Errors"]
    rows = [
        [
            entry["model"],
            entry["mode"],
            str(entry["cases"]),
            f"{entry['accuracy']:.1%}",
            f"{entry['score']:.2f}",
            str(entry["n_invented_tools"]),
            str(entry["n_invented_tools_after_repair"]),
            str(entry["errors"]),
        ]
        for entry in job["table"]
    ]
    return Table(header, rows)
