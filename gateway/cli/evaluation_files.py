"""This module reads, compares and merges the reports that `hobgate eval` has saved."""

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

_METHOD_FIELDS = ("model", "solver", "temperature", "max_tokens", "prompt", "score_mode", "rubric", "judge_model")


def read_results(file: Path) -> tuple[Json, dict[int, Result]]:
    """Return a report without its results, and the results by their index."""
    report = read_report(file, "results")
    try:
        results = msgspec.convert(report.pop("results"), list[Result])
    except msgspec.ValidationError as error:
        raise invalid_input(f"{file} is not a report of `hobgate eval`: {error}.") from None
    return report, {result.index: result for result in results}


def check_same_method(file: Path, report: Json, expected: Json) -> None:
    """Raise if a report was made with another model or other settings, since its results could not be combined."""
    for name in _METHOD_FIELDS:
        if report.get(name) != expected.get(name):
            raise invalid_input(f"{file} was made with the {name} {report.get(name)}, and not {expected.get(name)}.")


def merge(files: list[Path], output: Path) -> Json:
    """Write one report with the results of several shards, and return its summary."""
    reports: list[Json] = []
    results: dict[int, Result] = {}
    for file in files:
        report, shard_results = read_results(file)
        reports.append(report)
        check_same_method(file, report, reports[0])
        if report.get("status") != "succeeded":
            raise invalid_input(f"{file} is not finished. Run its command again with --resume.")
        for index, result in shard_results.items():
            earlier = results.setdefault(index, result)
            if earlier.digest != result.digest:
                raise invalid_input(f"{file} has another sample at the index {index}, so it is of another data set.")
            if earlier.error:  # Where shards overlap, an answer replaces an error.
                results[index] = result
    summary = EvaluationSummary()
    for result in results.values():
        summary.add(result)
    merged = {name: reports[0].get(name) for name in (*_METHOD_FIELDS, "name", "dataset", "status", "error")}
    merged |= summary.state()
    merged |= {"shards": [report.get("id") for report in reports], "total": len(results), "done": len(results)}
    index_range = max(results, default=-1) - min(results, default=0) + 1
    merged["missing"] = index_range - len(results)
    with open_output(output) as stream:
        stream.write(jsontext.encode(merged | {"results": [results[index] for index in sorted(results)]}))
    return merged


def print_file(file: Path) -> None:
    with file.open("rb") as stream:
        shutil.copyfileobj(stream, sys.stdout.buffer)
    sys.stdout.buffer.flush()
