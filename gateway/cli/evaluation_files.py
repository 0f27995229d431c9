"""Evaluation reports on disk."""

import shutil
import sys
from pathlib import Path

import msgspec

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.request import Json
from gateway.cli.jobs import open_output, read_report
from gateway.evals.evaluation import EvaluationSummary
from gateway.evals.types import Result

_METHOD = ("model", "solver", "temperature", "max_tokens", "prompt", "score_mode", "rubric", "judge_model")


def read_results(file: Path) -> tuple[Json, dict[int, Result]]:
    """Its head, and its results by index."""
    report = read_report(file, "results")
    try:
        return report, {one.index: one for one in msgspec.convert(report.pop("results"), list[Result])}
    except msgspec.ValidationError as error:
        raise invalid_input(f"{file} is not a report of `hobgate eval`: {error}.") from None


def check_same_method(file: Path, theirs: Json, ours: Json) -> None:
    for name in _METHOD:
        if theirs.get(name) != ours.get(name):
            raise invalid_input(f"{file} was made with the {name} {theirs.get(name)}, and not {ours.get(name)}.")


def merge(files: list[Path], output: Path) -> Json:
    """Where shards overlap, a result beats an error."""
    heads, results, tally = list[Json](), dict[int, Result](), EvaluationSummary()
    for file in files:
        head, theirs = read_results(file)
        heads.append(head)
        check_same_method(file, head, heads[0])
        if head.get("status") != "succeeded":
            raise invalid_input(f"{file} is not finished. Run its command again with --resume.")
        for index, result in theirs.items():
            if (known := results.setdefault(index, result)).digest != result.digest:
                raise invalid_input(f"{file} has another sample at the index {index}, so it is of another data set.")
            results[index] = result if known.error else known
    for result in results.values():
        tally.add(result)
    merged = {name: heads[0].get(name) for name in (*_METHOD, "name", "dataset", "status", "error")} | tally.state()
    merged |= {"shards": [head.get("id") for head in heads], "total": len(results), "done": len(results)}
    merged["missing"] = max(results, default=-1) - min(results, default=0) + 1 - len(results)
    with open_output(output) as stream:
        stream.write(jsontext.encode(merged | {"results": [results[index] for index in sorted(results)]}))
    return merged


def print_file(file: Path) -> None:
    with file.open("rb") as stream:
        shutil.copyfileobj(stream, sys.stdout.buffer)
    sys.stdout.buffer.flush()
