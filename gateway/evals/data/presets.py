"""This module describes well-known data sets: where each lives, how to recognize it, and how to ask and score it."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adapters.jsontext import without_nulls
from adapters.request import Json
from gateway.evals.data.rows import Row, read_rows

BFCL_FILES = [f"BFCL_v3_{category}.json" for category in ("simple", "multiple", "parallel", "irrelevance")]
_BFCL_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_FINAL_ANSWER_INSTRUCTION = "End your reply with 'FINAL ANSWER:' and then"


class Preset(NamedTuple):
    """A preset is a data set's default place on the Hugging Face Hub, and the rules for its rows."""

    repository: str
    config: str | None
    split: str | None
    recognize: Callable[[Json], bool]
    """This function returns whether a row's fields have this data set's shape."""
    adapt: Callable[[Json], Json]
    """This function returns the fields to lay over a row's own, such as its system message and checks."""


def _is_gsm8k(row: Json) -> bool:
    """Recognize GSM8K by its worked solutions, whose last line is `#### NUMBER`."""
    return bool(re.search(r"\n#### \S+\s*\Z", str(row.get("answer"))))


def _adapt_gsm8k(row: Json) -> Json:
    answer = str(row["answer"]).rpartition("####")[2].strip()
    system = f"Solve the problem step by step. {_FINAL_ANSWER_INSTRUCTION} the number."
    return {"answer": answer, "system": system, "max_tokens": 512, "checks": [{"number": answer}]}


def _is_humaneval(row: Json) -> bool:
    return _has_keys(row, "prompt", "test", "entry_point")


def _adapt_humaneval(row: Json) -> Json:
    tests = {"prefix": row["prompt"], "tests": f"{row['test']}\n\ncheck({row['entry_point']})"}
    system = "Complete the Python function. Reply with the whole function, in one code block."
    return {"system": system, "max_tokens": 1024, "checks": [{"python": tests}]}


def _is_ifeval(row: Json) -> bool:
    return _has_keys(row, "instruction_id_list", "kwargs")


def _adapt_ifeval(row: Json) -> Json:
    instructions = zip(row["instruction_id_list"], row["kwargs"], strict=True)
    checks = [{"instruction": {"id": name, **without_nulls(arguments)}} for name, arguments in instructions]
    return {"max_tokens": 1280, "checks": checks}


def _is_bfcl(row: Json) -> bool:
    return _has_keys(row, "tools", "accepted") or _has_keys(row, "id", "question", "function")


def _adapt_bfcl(row: Json) -> Json:
    """Adapt one of BFCL's own rows, or a row of OpenAI's `messages` and `tools` with the `accepted` calls."""
    category = re.sub(r"_[\d-]+$", "", str(row.get("id", "")))  # An id is like `simple_12`.
    fields = {"category": category or None, "max_tokens": 512}
    if "accepted" in row:
        return fields | {"checks": [{"calls": row["accepted"]}]}
    if "ground_truth" not in row and "irrelevance" not in row["id"]:
        raise ValueError("its answers are not in a file of the same name in the folder possible_answer")
    accepted_calls = []
    for call in row.get("ground_truth", ()):
        accepted_calls.append({_to_tool_name(name): arguments for name, arguments in call.items()})
    tools = [
        function | {"name": _to_tool_name(function["name"]), "parameters": _to_json_schema(function["parameters"])}
        for function in row["function"]
    ]
    return fields | {
        "question": row["question"][0],
        "tools": tools,
        "ground_truth": None,
        "checks": [{"calls": accepted_calls}],
    }


def _to_tool_name(bfcl_name: str) -> str:
    """Replace the dots in a name such as `math.factorial`, which providers do not allow in a tool's name."""
    return bfcl_name.replace(".", "_")


def _to_json_schema(bfcl_schema: Json) -> Json:
    """Convert BFCL's description of parameters, which names types as Python does, to JSON Schema."""
    schema = {key: value for key, value in bfcl_schema.items() if key != "optional"}
    type_name = str(schema.get("type"))
    if type_name == "any":
        del schema["type"]
    elif type_name in _BFCL_JSON_TYPES:
        schema["type"] = _BFCL_JSON_TYPES[type_name]
    if "items" in schema:
        schema["items"] = _to_json_schema(schema["items"])
    if schema.get("properties"):
        schema["properties"] = {name: _to_json_schema(child) for name, child in schema["properties"].items()}
    return schema


def _is_gaia(row: Json) -> bool:
    return _has_keys(row, "task_id", "level", "final_answer")


def _adapt_gaia(row: Json) -> Json:
    system = f"{_FINAL_ANSWER_INSTRUCTION} only a number with no units, a few words, or a list of those with commas."
    fields: Json = {"system": system, "checks": [{"gaia": row["final_answer"]}]}
    if "level" in row:
        fields["category"] = f"level {row['level']}"
    return fields


def _has_keys(row: Json, *keys: str) -> bool:
    return all(key in row for key in keys)


PRESETS = {
    "gsm8k": Preset("openai/gsm8k", "main", "test", _is_gsm8k, _adapt_gsm8k),
    "humaneval": Preset("openai/openai_humaneval", None, "test", _is_humaneval, _adapt_humaneval),
    "ifeval": Preset("google/IFEval", None, "train", _is_ifeval, _adapt_ifeval),
    "bfcl": Preset("gorilla-llm/Berkeley-Function-Calling-Leaderboard", None, None, _is_bfcl, _adapt_bfcl),
    "gaia": Preset("gaia-benchmark/GAIA", "2023_all", "validation", _is_gaia, _adapt_gaia),
}


def with_bfcl_answers(file: Path, rows: Iterator[Row]) -> Iterator[Row]:
    """Yield a file's rows, each joined with its answers if those are in `possible_answer/`, where BFCL keeps them."""
    answers_file = file.parent / "possible_answer" / file.name
    if not answers_file.is_file():
        yield from rows
        return
    answers_by_id: dict[Any, Json] = {
        row.value.get("id"): row.value for row in read_rows(answers_file, ["id"]) if isinstance(row.value, dict)
    }
    for row in rows:
        if isinstance(row.value, dict):
            answers = answers_by_id.get(row.value.get("id"), {})
            yield row._replace(value=row.value | answers)
        else:
            yield row
