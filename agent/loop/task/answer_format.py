"""This module reads the format that a task gives for its answer, such as `total: <amount>`, and fills it in.

A small model ignores such a format. So it is asked for the values as JSON, which its grammar enforces.
"""

import re
from dataclasses import dataclass
from typing import Any

from adapters import jsontext
from adapters.request import Json
from agent.loop.task import MAX_READ_CHARACTERS
from agent.loop.task.rounding import find_decimal_places
from bridges.text.words import extract_terms

MAX_FIELDS = 12
MAX_VALUE_CHARACTERS = 200
_INTRODUCTION = re.compile(r"\b(format|template|(answer|reply|respond) (as|with|like))\b|(?=@\w)", re.IGNORECASE)
_FIELD = re.compile(
    r"(?P<label>(?<![\w@])@?(?P<name>\w{1,60})(?:[:=] ?| = )?)"
    r"(?P<opening>[\[<{]\"?)(?P<placeholder>\w[^\[\]<>{}\n]{0,80}?)(?P<closing>\"?[]>}])"
)
_QUOTATION = re.compile(r"""(?<!\w)["'“]([^"'“”\n]{1,80})["'”](?!\w)""")
_FRACTION = re.compile(r"-?\d{1,15}(\.\d+|(\.\d+)?e-\d+)")
_START_OF_TYPE = r"""["'”]?(?:,?(?: and)? ["'“]\w+["'”])* (?:is|are|(?:should|must) be) (?:an? )?"""
"""This matches what follows a placeholder up to its type, as in: "low" and "high" are numbers."""
_BOOLEAN = re.compile(rf"{_START_OF_TYPE}bool", re.IGNORECASE)
_NUMBER = re.compile(rf"{_START_OF_TYPE}(?:[\w-]+ ){{0,2}}(?<!of )(number|integer|float)(?!\w* or )", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W* (\w+ ){0,3}yes or no\b")
_ALTERNATIVES = re.compile(r"\b(or|either|otherwise|one of)\b")


@dataclass(frozen=True)
class _Field:
    """This class is one named value of a format, with the text that stands before and after it."""

    name: str
    before: str
    after: str
    schema: Json
    decimal_places: int | None

    def write_value(self, value: Any) -> str:
        text = str(value).strip("[]")
        if self.decimal_places is None or not _FRACTION.fullmatch(text):
            return text
        return f"{float(text):z.{self.decimal_places}f}"


@dataclass(frozen=True)
class AnswerFormat:
    """This class holds the named values that an answer must give."""

    fields: list[_Field]
    start: int
    """The place of the first field in the task."""

    @property
    def schema(self) -> Json:
        """Return the JSON Schema of the values."""
        properties = {field.name: field.schema for field in self.fields}
        return {"type": "object", "properties": properties, "required": list(properties)}

    def read_values(self, reply: str) -> list[str] | None:
        """Return the values of a reply that fits `schema`, rounded as the task asks, or None for any other reply."""
        values = jsontext.decode_object(reply) or {}
        if any(field.name not in values for field in self.fields):
            return None
        return [field.write_value(values[field.name]) for field in self.fields]

    def fill(self, values: list[str]) -> str:
        """Return the format with these values, one on each line."""
        pairs = zip(self.fields, values, strict=True)
        return "\n".join(f"{field.before}{value}{field.after}" for field, value in pairs)


def find_answer_format(task: str) -> AnswerFormat | None:
    """Return the format that the task introduces, if it has labels with placeholders in brackets."""
    task = task[:MAX_READ_CHARACTERS]
    introduction = _INTRODUCTION.search(task)
    if not introduction:
        return None
    matches = list(_FIELD.finditer(task, introduction.start()))
    last_matches = {match["name"]: match for match in matches}
    if not 0 < len(last_matches) <= MAX_FIELDS:
        return None
    names = {text for match in matches for text in (match["name"], match["placeholder"])}
    return AnswerFormat([_read_field(match, task, names) for match in last_matches.values()], matches[0].start())


def _read_field(match: re.Match[str], task: str, names: set[str]) -> _Field:
    """Return the field of a label and its placeholder. `names` holds every label and placeholder of the format."""
    placeholder = match["placeholder"]
    rest = task[match.end() :]
    mention = re.search(rf"(?<![\w\[<{{]){re.escape(placeholder)}\b", rest)
    explanation = rest[mention.end() :] if mention else ""

    schema: Json = {"type": ["number", "string"], "maxLength": MAX_VALUE_CHARACTERS}
    choices = _find_choices(placeholder, explanation, names)
    if choices:
        schema = {"enum": choices}
    elif placeholder.lower() in ("true", "false") or _BOOLEAN.match(explanation):
        schema = {"enum": ["True", "False"] if "True" in task else ["true", "false"]}
    elif _NUMBER.match(explanation):
        schema = {"type": "number"}
    elif "name" in extract_terms(placeholder):
        schema = {"type": "string", "pattern": "[A-Za-z]", "maxLength": MAX_VALUE_CHARACTERS}

    places = find_decimal_places(explanation)[:1] or list(set(find_decimal_places(task)))
    decimal_places = places[0] if len(places) == 1 else None
    # In `total[value]` the brackets set the value apart, and in `total: <value>` they only mark the placeholder.
    if match["label"].endswith(match["name"]):
        return _Field(match["name"], match["label"] + match["opening"], match["closing"], schema, decimal_places)
    return _Field(match["name"], match["label"], "", schema, decimal_places)


def _find_choices(placeholder: str, explanation: str, names: set[str]) -> list[str]:
    """Return a placeholder's choices, from `<yes|no>`, or from an explanation such as: is either "yes" or "no"."""
    listed = re.split(r" ?[|/] ?| or ", placeholder)
    if len(listed) > 1:
        return listed
    if _YES_OR_NO.match(explanation):
        return ["yes", "no"]
    choices = []
    end = 0
    for quotation in _QUOTATION.finditer(explanation):
        if quotation[1] in names:  # The explanation of another field begins here.
            break
        choices.append(quotation[1])
        end = quotation.end()
    choices = list(dict.fromkeys(choices))
    return choices if len(choices) > 1 and _ALTERNATIVES.search(explanation[:end]) else []
