"""Well-known data sets: where each lives, how it is told, and how its rows are asked and scored."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adapters.jsontext import without_nulls
from adapters.request import Json
from gateway.evals.data.rows import Row, read_rows

_FINAL_ANSWER = "End your reply with 'FINAL ANSWER:' and then"
_BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
BFCL_FILES = [f"BFCL_v3_{category}.json" for category in ("simple", "multiple", "parallel", "irrelevance")]


class Preset(NamedTuple):
    home: str
    config: str | None
    split: str | None
    fits: Callable[[Json], bool]
    adapt: Callable[[Json], Json]
    """Gives fields that are laid over a row's own."""


def _gsm8k(row: Json) -> Json:
    answer = str(row["answer"]).rpartition("####")[2].strip()
    system = f"Solve the problem step by step. {_FINAL_ANSWER} the number."
    return {"answer": answer, "system": system, "max_tokens": 512, "checks": [{"number": answer}]}


def _humaneval(row: Json) -> Json:
    tests = {"prefix": row["prompt"], "tests": f"{row['test']}\n\ncheck({row['entry_point']})"}
    system = "Complete the Python function. Reply with the whole function, in one code block."
    return {"system": system, "max_tokens": 1024, "checks": [{"python": tests}]}


def _ifeval(row: Json) -> Json:
    pairs = zip(row["instruction_id_list"], row["kwargs"], strict=True)
    return {
        "max_tokens": 1280,
        "checks": [{"instruction": {"id": name, **without_nulls(given)}} for name, given in pairs],
    }


def _bfcl(row: Json) -> Json:
    """It takes BFCL's own rows, and rows of OpenAI's `messages` and `tools` with `accepted`."""
    fields = {"category": re.sub(r"_[\d-]+$", "", str(row.get("id", ""))) or None, "max_tokens": 512}
    if "accepted" in row:
        return fields | {"checks": [{"calls": row["accepted"]}]}
    if "ground_truth" not in row and "irrelevance" not in row["id"]:
        raise ValueError("its answers are not in a file of the same name in the folder possible_answer")
    due = [{name.replace(".", "_"): given for name, given in call.items()} for call in row.get("ground_truth", ())]
    tools = [
        one | {"name": one["name"].replace(".", "_"), "parameters": _schema(one["parameters"])}
        for one in row["function"]
    ]
    return fields | {"question": row["question"][0], "tools": tools, "ground_truth": None, "checks": [{"calls": due}]}


def _schema(given: Json) -> Json:
    """BFCL names types as Python does."""
    schema = {key: value for key, value in given.items() if key != "optional" and (key, value) != ("type", "any")}
    schema |= {"type": _BFCL_TYPES[kind]} if (kind := str(given.get("type"))) in _BFCL_TYPES else {}
    schema |= {"items": _schema(given["items"])} if "items" in given else {}
    return schema | (
        {"properties": {name: _schema(one) for name, one in inner.items()}}
        if (inner := given.get("properties"))
        else {}
    )


def _gaia(row: Json) -> Json:
    system = f"{_FINAL_ANSWER} only a number with no units, a few words, or a list of those with commas."
    level = {"category": f"level {row['level']}"} if "level" in row else {}
    return {"system": system, "checks": [{"gaia": row["final_answer"]}], **level}


def _has(*keys: str) -> Callable[[Json], bool]:
    return lambda row: all(key in row for key in keys)


PRESETS = {
    "gsm8k": Preset(
        "openai/gsm8k", "main", "test", lambda row: bool(re.search(r"\n#### \S+\s*\Z", str(row.get("answer")))), _gsm8k
    ),
    "humaneval": Preset("openai/openai_humaneval", None, "test", _has("prompt", "test", "entry_point"), _humaneval),
    "ifeval": Preset("google/IFEval", None, "train", _has("instruction_id_list", "kwargs"), _ifeval),
    "bfcl": Preset(
        "gorilla-llm/Berkeley-Function-Calling-Leaderboard",
        None,
        None,
        lambda row: _has("tools", "accepted")(row) or _has("id", "question", "function")(row),
        _bfcl,
    ),
    "gaia": Preset("gaia-benchmark/GAIA", "2023_all", "validation", _has("task_id", "level", "final_answer"), _gaia),
}


def with_bfcl_answers(file: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """BFCL keeps them in a file of their own."""
    if not (answers := file.parent / "possible_answer" / file.name).is_file():
        return rows
    known: dict[Any, Json] = {
        row.value.get("id"): row.value for row in read_rows(answers, ["id"]) if isinstance(row.value, dict)
    }
    return (
        row._replace(value=row.value | known.get(row.value.get("id"), {})) if isinstance(row.value, dict) else row
        for row in rows
    )
