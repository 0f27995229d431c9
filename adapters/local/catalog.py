"""From a model's name to where it comes from."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

DEFAULT_MODEL = "smollm2-360m"
_STEP = r"\w[\w.-]{0,95}"
_HUB_NAME = re.compile(rf"(?:https://huggingface\.co/)?({_STEP}/{_STEP})((?:/{_STEP}){{0,4}})(?:@({_STEP}))?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    repository: str
    revision: str = "main"
    subfolder: str = ""
    """Which of a repository's builds. Left out, it is the first one for the CPU."""
    kind: Literal["chat", "embedding", "speech"] = "chat"
    summary: str = ""
    download_mb: int | None = None
    memory_mb: int | None = None


CATALOG = {
    name: CatalogEntry(**fields)
    for name, fields in tomllib.loads(files(__package__).joinpath("catalog.toml").read_text("utf-8")).items()
}


def look_up(name: str) -> tuple[str, CatalogEntry | None]:
    """The model's own name, and its source if it is in the catalog or like `owner/repository/folder@revision`."""
    name = name.removeprefix("local:")
    short = DEFAULT_MODEL if name == "default" else name.lower()
    for known, entry in CATALOG.items():
        if short in (known, entry.repository.lower()):
            return known, entry
    if not (found := _HUB_NAME.fullmatch(name)) or "--" in name:
        return short, None
    entry = CatalogEntry(repository=found[1], subfolder=found[2].lstrip("/"), revision=found[3] or "main")
    return short.removeprefix("https://huggingface.co/"), entry


def folder_name(name: str) -> str:
    return name.replace("/", "--")
