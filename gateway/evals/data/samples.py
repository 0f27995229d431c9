"""This module turns a data set's row, in any of the forms that people write, into a sample."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from gateway.evals.data.column_names import normalize_key
from gateway.evals.data.rows import Row
from gateway.evals.scoring.checks import to_texts, validate_check
from gateway.evals.solvers import build_request
from gateway.evals.types import Check, Sample

_TEXT_QUESTION_KEYS = ("question", "prompt", "task", "input")
QUESTION_KEYS = (*_TEXT_QUESTION_KEYS, "messages")
ANSWER_KEYS = ("answer", "gold", "target", "final_answer", "ground_truth")
_RESPONSE_KEYS = ("response", "output", "prediction", "completion")
_ID_KEYS = ("id", "task_id", "key")
_MAX_ATTACHMENT_BYTES = 20_000_000


def row_fields(row: Row) -> Json:
    """Return the row's fields under normalized keys, without the empty ones."""
    if not isinstance(row.value, dict):
        raise row.error("expected an object with a question and an answer")
    fields: Json = {}
    for name, value in row.value.items():
        is_blank = isinstance(value, str) and not value.strip()
        if value is None or is_blank:
            continue
        key = normalize_key(name)
        first_value = fields.setdefault(key, value)
        if first_value != value and key in (*QUESTION_KEYS, *ANSWER_KEYS):
            raise row.error(f"'{name}' comes twice")
    return fields


def read_sample(row: Row, fields: Json, index: int, score_mode: str | None) -> Sample:
    """Build the sample from a row's fields. Raise a `GatewayError` that names the row if they have a mistake."""
    try:
        question, history = _read_conversation(fields)
        answers = [text for text in to_texts(_first_value(fields, ANSWER_KEYS)) if text]
        checks = _choose_checks(fields, answers, score_mode)
        values = {
            "index": index,
            "id": str(_first_value(fields, _ID_KEYS, default=index)),
            "question": question,
            "history": history,
            "answers": answers,
            "category": str(fields["category"]) if "category" in fields else None,
            "system": fields.get("system"),
            "tools": _read_tools(fields),
            "max_tokens": fields.get("max_tokens"),
            "response": _read_response(fields),
        }
        sample = msgspec.convert(values, Sample, strict=False)
        sample = msgspec.structs.replace(sample, checks=[validate_check(check) for check in checks])
        build_request(sample, "any")  # This raises now for malformed messages or tools, before any model is called.
        return msgspec.structs.replace(sample, files=_read_attachment(fields.get("file_name"), row.folder))
    except (ValueError, msgspec.ValidationError, GatewayError) as error:
        raise row.error(str(error).replace("`$.", "`")) from None  # msgspec starts each field's path with `$.`.


def to_openai_tool(tool: Json) -> Json:
    """Return the tool in OpenAI's form. It may have been given as only the inner `function` object."""
    return tool if "function" in tool else {"type": "function", "function": tool}


def _first_value(fields: Json, keys: tuple[str, ...], default: Any = None) -> Any:
    """Return the value of the first of the keys that the row has."""
    return next((fields[key] for key in keys if key in fields), default)


def _read_conversation(fields: Json) -> tuple[str, list[Json]]:
    """Return the question, and the messages that come before it."""
    value = _first_value(fields, QUESTION_KEYS)
    if value is None:
        raise ValueError(f"it has no question. Give one as {', '.join(_TEXT_QUESTION_KEYS)}")
    if not isinstance(value, list | dict):
        return str(value), []
    if isinstance(value, list) and value and _is_user_text(value[-1]):
        return value[-1]["content"], value[:-1]
    raise ValueError("its question is neither text, nor messages that end with the user's text")


def _is_user_text(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") == "user" and isinstance(message.get("content"), str)


def _read_response(fields: Json) -> str | None:
    response = _first_value(fields, _RESPONSE_KEYS)
    if response is None or isinstance(response, str):
        return response
    return jsontext.to_text(response)


def _read_tools(fields: Json) -> list[Json]:
    tools = _read_list(fields, "tools") or []
    return [to_openai_tool(tool) for tool in tools if isinstance(tool, dict)]


def _read_list(fields: Json, key: str) -> list[Any] | None:
    """Return a field as a list, or None if it is something else. A single object counts as a list of one."""
    value = fields.get(key, [])
    if isinstance(value, str):  # A table's cell holds a list as JSON.
        with suppress(ValueError):
            value = jsontext.decode(value)
    if isinstance(value, dict):
        return [value]
    return value if isinstance(value, list) else None


def _choose_checks(fields: Json, answers: list[str], score_mode: str | None) -> list[Check]:
    """Return the checks for a row.

    A `score_mode` replaces the row's own checks. A row with neither is compared with its answers in `relaxed` mode.
    """
    entries = _read_list(fields, "checks")
    if entries is None:
        raise ValueError("`checks` must be a list")
    own_checks = [_read_check(entry) for entry in entries]
    if score_mode == "judge":
        return [Check("judge", answers[0] if answers else None)]
    if score_mode and answers:
        return [Check(score_mode, answers)]
    if own_checks:
        return own_checks
    if answers:
        return [Check("relaxed", answers)]
    raise ValueError(f"it has no answer. Give one as {', '.join(ANSWER_KEYS)}, or give checks")


def _read_check(entry: Any) -> Check:
    """Read a check that is written in full as `{type: regex, value: …}`, or for short as `{regex: …}`."""
    fields: Json = {}
    if isinstance(entry, dict):
        fields = {normalize_key(name): value for name, value in entry.items()}
    weight = fields.pop("weight", 1)
    if "type" not in fields and len(fields) == 1:
        check_type, value = fields.popitem()
        fields = {"type": check_type, "value": value}
    if "type" not in fields or fields.keys() - {"type", "value"}:
        raise ValueError(
            "a check is one type with its value, and perhaps a weight, such as {contains: Paris, weight: 2}"
        )
    return msgspec.convert(fields | {"weight": weight}, Check, strict=False)


def _read_attachment(name: Any, folder: Path | None) -> dict[str, bytes]:
    """Return the content of the file that a row names, under its base name.

    A data set may come from anyone, and the file goes to a model, so the file must lie in the data set's folder.
    """
    if not name:
        return {}
    if not folder or not isinstance(name, str) or not _is_visible_relative_path(Path(name)):
        raise ValueError("`file_name` must name a file beside the data set")
    file = folder / name
    try:
        if not _resolves_within(file, folder):
            raise ValueError(f"its file {name} is a link that leads elsewhere")
        if file.stat().st_size > _MAX_ATTACHMENT_BYTES:
            raise ValueError(f"its file {name} is over {_MAX_ATTACHMENT_BYTES // 10**6} MB")
        return {Path(name).name: file.read_bytes()}
    except OSError as error:
        raise ValueError(f"its file {name} cannot be read: {error.strerror}") from None


def _is_visible_relative_path(path: Path) -> bool:
    """Return whether the path is relative, and has no `..` and no hidden file or folder in it."""
    return not path.anchor and not any(part.startswith(".") for part in path.parts)


def _resolves_within(file: Path, folder: Path) -> bool:
    """Return whether the file is still in the data set's folder once links are followed."""
    # In Hugging Face's cache each file is a link into its repository's folder, so that whole folder is allowed.
    root = next((parent for parent in folder.parents if parent.name.startswith("datasets--")), folder)
    return file.resolve().is_relative_to(root.resolve())
