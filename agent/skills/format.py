"""This module reads and writes `SKILL.md`, in the Agent Skills format."""

import re
from typing import Any, NamedTuple

import yaml

from agent.text import with_plain_newlines
from bridges.text.decoding import decode_text

SKILL_NAME_PATTERN = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
MAX_SKILL_FILE_BYTES = 200_000
MAX_DESCRIPTION_CHARACTERS = 1024
_FILE_PATTERN = re.compile(r"\s*--- *\n(?P<front_matter>.*?\n)--- *(?:\n|\Z)(?P<body>.*)", re.DOTALL)
_YAML_LINE_WIDTH = 2000
"""The width is large, so that a description is not folded over several lines."""


class SkillFile(NamedTuple):
    """This class holds the content of one `SKILL.md`."""

    name: str
    description: str
    body: str


def read_skill(data: bytes) -> SkillFile:
    """Parse a `SKILL.md`. Raise `ValueError` with the cause if it is not valid."""
    if len(data) > MAX_SKILL_FILE_BYTES:
        raise ValueError(f"it is over {MAX_SKILL_FILE_BYTES:,} bytes")
    match = _FILE_PATTERN.match(with_plain_newlines(decode_text(data)))
    if not match:
        raise ValueError("it does not open with front matter between two lines of ---")
    front_matter = _parse_front_matter(match["front_matter"])
    name = front_matter.get("name")
    description = front_matter.get("description")
    if not (isinstance(name, str) and SKILL_NAME_PATTERN.fullmatch(name)):
        raise ValueError("its name must be 1 to 64 of a-z, 0-9 and single hyphens")
    if not (isinstance(description, str) and 0 < len(description.strip()) <= MAX_DESCRIPTION_CHARACTERS):
        raise ValueError(f"its description must have 1 to {MAX_DESCRIPTION_CHARACTERS:,} characters")
    return SkillFile(name, " ".join(description.split()), match["body"].strip())


def write_skill(skill: SkillFile) -> str:
    """Return the text of the skill's `SKILL.md`."""
    fields = {"name": skill.name, "description": skill.description}
    front_matter = yaml.safe_dump(fields, sort_keys=False, width=_YAML_LINE_WIDTH)
    return f"---\n{front_matter}---\n\n{skill.body}\n"


def _parse_front_matter(text: str) -> dict[str, Any]:
    """Return the fields of the front matter. YAML that is not a mapping has no fields."""
    try:
        # BaseLoader keeps every value as text, so that a name such as `no` or `123` stays a name.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not YAML") from None
    return document if isinstance(document, dict) else {}
