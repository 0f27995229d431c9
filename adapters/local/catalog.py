"""This module maps a model's name to the repository that it comes from."""

import re
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

DEFAULT_MODEL = "granite-4.0-350m"
FORMER_DEFAULT_MODEL = "smollm2-360m"
"""The first release installed this model. It stays the default until `DEFAULT_MODEL` is pulled."""
LARGER_MODEL = "smollm3-3b"
"""This is the best chat model of the catalog that has been measured."""
NAMES_MODEL = "bert-ner"
MAX_SHARE_OF_MEMORY = 0.45
"""A recommended model leaves the rest of the memory to its conversations and to other programs."""
MemoryFit = Literal["fits", "tight", "too_large"]
"""A model is `tight` if it fits in the machine's memory, but takes more than `MAX_SHARE_OF_MEMORY`."""
_NAME_PART = r"\w[\w.-]{0,95}"
_HUB_NAME = re.compile(
    rf"(?:https://huggingface\.co/)?({_NAME_PART}/{_NAME_PART})((?:/{_NAME_PART}){{0,4}})(?:@({_NAME_PART}))?", re.ASCII
)


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    """This class says where a model is published, and what it takes to download and run."""

    repository: str
    revision: str = "main"
    subfolder: str = ""
    """This chooses one of a repository's builds. If it is empty, the first build for the CPU is used."""
    kind: Literal["chat", "embedding", "speech", "rerank", "text-to-speech", "names"] = "chat"
    """A model of the kind `speech` turns speech into text, and one of the kind `names` finds people's names."""
    for_images: bool = False
    """This is true of a chat model that is meant for describing images, and is weak at other work."""
    gated: bool = False
    """This is true if the Hub gives the model only to an account that has accepted its licence."""
    bits: Literal[4, 8] = 8
    """A checkpoint's weights are converted to this many bits."""
    summary: str = ""
    download_mb: int | None = None
    memory_mb: int | None = None


CATALOG = {
    name: CatalogEntry(**fields)
    for name, fields in tomllib.loads(files(__package__).joinpath("catalog.toml").read_text("utf-8")).items()
}


def look_up(name: str) -> tuple[str, CatalogEntry | None]:
    """Return the model's canonical name and its source.

    The source is None unless the name is in the catalog or has the form `owner/repository[/folder][@revision]`.
    """
    name = name.removeprefix("local:")
    short_name = DEFAULT_MODEL if name == "default" else name.lower()
    for catalog_name, entry in CATALOG.items():
        if short_name in (catalog_name, entry.repository.lower()):
            return catalog_name, entry
    match = _HUB_NAME.fullmatch(name)
    if not match or "--" in name:  # In a folder's name, two hyphens stand for a slash.
        return short_name, None
    repository, subfolder, revision = match.groups()
    entry = CatalogEntry(repository=repository, subfolder=subfolder.lstrip("/"), revision=revision or "main")
    return short_name.removeprefix("https://huggingface.co/"), entry


def recommend_model(memory_bytes: int) -> str:
    """Return the name of the best chat model for a machine with this much memory."""
    return LARGER_MODEL if judge_memory_fit(CATALOG[LARGER_MODEL], memory_bytes) == "fits" else DEFAULT_MODEL


def judge_memory_fit(entry: CatalogEntry, memory_bytes: int) -> MemoryFit | None:
    """Return how the model suits a machine with this much memory, or None if its need is unknown."""
    if entry.memory_mb is None:
        return None
    needed_bytes = entry.memory_mb * 1e6
    if needed_bytes > memory_bytes:
        return "too_large"
    return "fits" if needed_bytes <= memory_bytes * MAX_SHARE_OF_MEMORY else "tight"


def folder_name(name: str) -> str:
    return name.replace("/", "--")
