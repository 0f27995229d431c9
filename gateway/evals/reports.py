"""A job as tables and sentences, for Markdown and for a terminal."""

import shlex
from typing import Any, NamedTuple, TypeAlias

from adapters.request import Json
from bridges.text import markdown


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


Block: TypeAlias = str | Table


def report_blocks(job: Json) -> list[Block]:
    body = _bakeoff(job) if "ranking" in job else _evaluation(job) if "accuracy" in job else _selftest(job)
    if job.get("status", "succeeded") == "succeeded":
        return body
    return [
        f"It is {job['status']}, with {job['done']} of {job['total']} done. {(job['error'] or {}).get('message', '')}",
        *body,
    ]


def render_markdown(kind: str, job: Json) -> str:
    parts = [
        markdown.table(*block) if isinstance(block, Table) else markdown.escaped(block) for block in report_blocks(job)
    ]
    if lines := recommended_variables(job):
        parts += ["\n".join(f"    {line}" for line in lines), "![Quality against latency](plot.svg)"]
    return "\n\n".join([f"# {kind.title()} {job['id']}", *parts]) + "\n"


def recommended_variables(job: Json) -> list[str]:
    """For a shell."""
    chosen = (job.get("recommendation") or {}).items()
    return [
        f"DEEP_RESEARCH_{size.upper()}_MODEL={shlex.quote(' '.join(model.split()))}" for size, model in chosen if model
    ]


def format_dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}" if cost else "$0"


def _figure(value: Any, form: str) -> str:
    return "" if value is None else format(value, form)


def _bakeoff(job: Json) -> list[Block]:
    ranking, chosen = job["ranking"], job["recommendation"] or {}
    header = ["Model", "Score", "Quality (95%)", "Task, s", "First token, s", "Tokens/s", "Load, s", "Cost", "Errors"]
    rows = [
        [
            one["model"],
            f"{one['score']:.1f}",
            "{:.1f} ({:.0f} to {:.0f})".format(one["quality"], *one["quality_interval"]),
            *(_figure(one[name], ".2f") for name in ("latency_s", "first_token_s")),
            *(_figure(one[name], ".1f") for name in ("tokens_per_s", "load_s")),
            format_dollars(one["cost"]),
            str(one["errors"]),
        ]
        for one in ranking
    ]
    categories = list(dict.fromkeys(name for one in ranking for name in one["categories"]))
    by_category = [
        [one["model"], *(_figure(one["categories"].get(name), ".0f") for name in categories)] for one in ranking
    ]
    return [
        Table(header, rows),
        *([Table(["Quality", *categories], by_category)] * (len(categories) > 1)),
        *(f"{one} and {other} cannot be told apart in quality on these tasks." for one, other in job["ties"][:20]),
        *(f"{one['model']} had a failure: {one['error']['message']}" for one in ranking if one["error"]),
        *job["notes"],
        f"Recommended: {chosen['small']} as the small model, and {chosen['heavy']} as the heavy one."
        if chosen.get("heavy")
        else "No model can be recommended.",
    ]


def _evaluation(job: Json) -> list[Block]:
    if "checks" not in job:
        return []
    scored, checks, (low, high) = job["done"] - job["unscored"], job["checks"], job["accuracy_interval"]
    blocks: list[Block] = [
        f"{job['model']} on {job['name']}: {job['correct']} of {scored} right, "
        f"{job['accuracy'] or 0:.1%} ({low:.1%} to {high:.1%} at 95%). Cost: {format_dollars(job['cost'])}."
    ]
    blocks += [f"{checks['passed']} of {checks['total']} checks passed."] * (checks["total"] > scored)
    blocks += [f"{job['cut_off']} replies were cut off by the token limit."] * bool(job["cut_off"])
    blocks += [f"{count} samples ended in {code}." for code, count in job["errors"].items()]
    blocks += [f"{job['unscored']} could not be scored, and do not count."] * bool(job["unscored"])
    blocks += [f"{job['missing']} indexes between the shards are in none of them."] if job.get("missing") else []
    if judge := job["judge"]:
        means = {"Weighted": judge["mean"], **judge["criteria"]}
        blocks.append(Table(["Judged, of 10", "Mean"], [[name, f"{value:.2f}"] for name, value in means.items()]))
    if categories := job["categories"]:
        blocks.append(
            Table(
                ["Category", "Right", "Of"],
                [[name, str(n["correct"]), str(n["total"])] for name, n in categories.items()],
            )
        )
    return blocks


def _selftest(job: Json) -> list[Block]:
    if "cases" in job:
        rows = [[case["question"], ", ".join(case["tools"])] for case in job["cases"]]
        return [
            f"{len(rows)} different model-labelled cases, from {job['done']} tries.",
            Table(["Question", "Tools"], rows),
        ]
    header = ["Model", "Tools", "Cases", "Accuracy", "Score", "Invented", "After repair", "Errors"]
    counts = ("n_invented_tools", "n_invented_tools_after_repair", "errors")
    rows = [
        [
            one["model"],
            one["mode"],
            str(one["cases"]),
            f"{one['accuracy']:.1%}",
            f"{one['score']:.2f}",
            *(str(one[name]) for name in counts),
        ]
        for one in job["table"]
    ]
    return [Table(header, rows)]
