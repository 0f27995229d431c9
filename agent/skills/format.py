"""`SKILL.md`, in the Agent Skills format."""

import re
from typing import NamedTuple

import yaml

from agent.text import with_plain_newlines
from bridges.text.decoding import decode_text

NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
LARGEST = 200_000


class SkillFile(NamedTuple):
    name: str
    description: str
    body: str


def read_skill(data: bytes) -> SkillFile:
    """Raises `ValueError` with the cause."""
    if len(data) > LARGEST:
        raise ValueError(f"it is over {LARGEST:,} bytes")
    found = re.match(r"\s*--- *\n(.*?\n)--- *(?:\n|\Z)(.*)", with_plain_newlines(decode_text(data)), re.DOTALL)
    if not found:
        raise ValueError("it does not open with front matter between two lines of ---")
    try:
        front = yaml.load(found[1], yaml.BaseLoader)  # Every value stays text.
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not YAML") from None
    name, description = (front.get(key) if isinstance(front, dict) else None for key in ("name", "description"))
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise ValueError("its name must be 1 to 64 of a-z, 0-9 and single hyphens")
    if not (isinstance(description, str) and 0 < len(description.strip()) <= 1024):
        raise ValueError("its description must have 1 to 1,024 characters")
    return SkillFile(name, " ".join(description.split()), found[2].strip())


def write_skill(skill: SkillFile) -> str:
    front = yaml.safe_dump({"name": skill.name, "description": skill.description}, sort_keys=False, width=2000)
    return f"---\n{front}---\n\n{skill.body}\n"
