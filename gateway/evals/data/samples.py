"""From a row, as people write them, to a sample."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from gateway.evals.data.rows import Row, normalize_key
from gateway.evals.scoring.checks import checked, to_texts
from gateway.evals.solvers import build_request
from gateway.evals.types import Check, Sample

QUESTION_KEYS = ("question", "prompt", "task", "input", "messages")
ANSWER_KEYS = ("answer", "gold", "target", "final_answer", "ground_truth")
_RESPONSE_KEYS = ("response", "output", "prediction", "completion")
_LARGEST_FILE = 20_000_000


def row_fields(row: Row) -> Json:
    """Under plain keys, and without the empty ones."""
    if not isinstance(row.value, dict):
        raise row.error("expected an object with a question and an answer")
    fields: Json = {}
    for name, value in row.value.items():
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        if fields.setdefault(normalize_key(name), value) != value and normalize_key(name) in (
            *QUESTION_KEYS,
            *ANSWER_KEYS,
        ):
            raise row.error(f"'{name}' comes twice")
    return fields


def read_sample(row: Row, fields: Json, index: int, mode: str | None) -> Sample:
    """A row with no checks is scored against its answer, by `mode`. A mode that is given beats the row's checks."""
    try:
        question, history = _conversation(fields)
        answers = [text for text in to_texts(_first(fields, ANSWER_KEYS)) if text]
        checks = [_check(one) for one in _listed(fields, "checks", must=True)]
        if mode == "judge":
            checks = [Check("judge", answers[0] if answers else None)]
        elif answers and (mode or not checks):
            checks = [Check(mode or "relaxed", answers)]
        if not checks:
            raise ValueError(f"it has no answer. Give one as {', '.join(ANSWER_KEYS)}, or give checks")
        response = _first(fields, _RESPONSE_KEYS)
        values = {
            "index": index,
            "id": str(fields.get("id", fields.get("task_id", fields.get("key", index)))),
            "question": question,
            "history": history,
            "answers": answers,
            "category": str(fields["category"]) if "category" in fields else None,
            "system": fields.get("system"),
            "tools": [to_openai_tool(tool) for tool in _listed(fields, "tools") if isinstance(tool, dict)],
            "max_tokens": fields.get("max_tokens"),
            "response": response if response is None or isinstance(response, str) else jsontext.to_text(response),
        }
        sample = msgspec.structs.replace(
            msgspec.convert(values, Sample, strict=False), checks=list(map(checked, checks))
        )
        build_request(sample, "any")
        return msgspec.structs.replace(sample, files=_attached(fields.get("file_name"), row.folder))
    except (ValueError, msgspec.ValidationError, GatewayError) as error:
        raise row.error(str(error).replace("`$.", "`")) from None


def _first(fields: Json, keys: tuple[str, ...]) -> Any:
    return next((fields[key] for key in keys if key in fields), None)


def _conversation(fields: Json) -> tuple[str, list[Json]]:
    given = _first(fields, QUESTION_KEYS)
    if given is None:
        raise ValueError(f"it has no question. Give one as {', '.join(QUESTION_KEYS[:-1])}")
    if not isinstance(given, list | dict):
        return str(given), []
    last = given[-1] if isinstance(given, list) and given else None
    if not (isinstance(last, dict) and last.get("role") == "user" and isinstance(last.get("content"), str)):
        raise ValueError("its question is neither text, nor messages that end with the user's text")
    return last["content"], given[:-1]


def _listed(fields: Json, key: str, *, must: bool = False) -> list[Any]:
    """A table's cell holds a list as JSON."""
    value = fields.get(key, [])
    with suppress(ValueError):
        value = jsontext.decode(value) if isinstance(value, str) else value
    if must and not isinstance(value, list | dict):
        raise ValueError(f"`{key}` must be a list")
    return value if isinstance(value, list) else [value] * isinstance(value, dict)


def _check(given: Any) -> Check:
    """`{type: regex, value: …}`, or for short `{regex: …}`."""
    given = {normalize_key(name): value for name, value in given.items()} if isinstance(given, dict) else {}
    weight = given.pop("weight", 1)
    if "type" not in given and len(given) == 1:
        given = dict(zip(("type", "value"), *given.items(), strict=True))
    if "type" not in given or given.keys() - {"type", "value"}:
        raise ValueError(
            "a check is one type with its value, and perhaps a weight, such as {contains: Paris, weight: 2}"
        )
    return msgspec.convert(given | {"weight": weight}, Check, strict=False)


def to_openai_tool(given: Json) -> Json:
    return given if "function" in given else {"type": "function", "function": given}


def _attached(name: Any, folder: Path | None) -> dict[str, bytes]:
    if not name:
        return {}
    # A data set may come from anyone, and the file goes to a model.
    if (
        not folder
        or not isinstance(name, str)
        or any(part.startswith(".") for part in Path(name).parts)
        or Path(name).anchor
    ):
        raise ValueError("`file_name` must name a file beside the data set")
    try:
        if not _stays_within(folder / name, folder):
            raise ValueError(f"its file {name} is a link that leads elsewhere")
        if (folder / name).stat().st_size > _LARGEST_FILE:
            raise ValueError(f"its file {name} is over {_LARGEST_FILE // 10**6} MB")
        return {Path(name).name: (folder / name).read_bytes()}
    except OSError as error:
        raise ValueError(f"its file {name} cannot be read: {error.strerror}") from None


def _stays_within(file: Path, folder: Path) -> bool:
    """In Hugging Face's cache, each file is a link into its repository's folder."""
    home = next((one for one in folder.parents if one.name.startswith("datasets--")), folder)
    return file.resolve().is_relative_to(home.resolve())
