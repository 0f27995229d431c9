"""From a model's name to where it comes from."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

DEFAULT_MODEL = "smollm2-360m"
_NAME_PART = r"\w[\w.-]{0,95}"
_HUB_NAME = re.compile(
    rf"(?:https://huggingface\.co/)?({_NAME_PART}/{_NAME_PART})((?:/{_NAME_PART}){{0,4}})(?:@({_NAME_PART}))?", re.ASCII
)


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
    short_name = DEFAULT_MODEL if name == "default" else name.lower()
    for catalog_name, entry in CATALOG.items():
        if short_name in (catalog_name, entry.repository.lower()):
            return catalog_name, entry
    if not (found := _HUB_NAME.fullmatch(name)) or "--" in name:
        return short_name, None
    entry = CatalogEntry(repository=found[1], subfolder=found[2].lstrip("/"), revision=found[3] or "main")
    return short_name.removeprefix("https://huggingface.co/"), entry


def folder_name(name: str) -> str:
    return name.replace("/", "--")
