"""This module reads model names the way that Ollama reads them."""

from functools import lru_cache

_DEFAULT_PATH = ("registry.ollama.ai", "library")


def is_cloud_name(name: str) -> bool:
    """Return whether the name alone asks for Ollama's cloud, in which case the model need not have been pulled."""
    return _normalize(name).removesuffix(":latest").endswith((":cloud", "-cloud"))


@lru_cache(maxsize=256)  # Every request to a local server asks this several times.
def has_cloud_tag(name: str) -> bool:
    """Return whether the name ends in the tag `cloud` or `*-cloud`, which other servers' names are unlikely to do."""
    if ":" not in name:
        return False
    tag = _normalize(name).rpartition(":")[2]
    return tag == "cloud" or tag.endswith("-cloud")


def full_name(name: str) -> str:
    """Return the name as `host/namespace/model:tag`, which is the same for every spelling of one model."""
    without_scheme = _normalize(name).rpartition("://")[2]
    *path, model = without_scheme.split("/")
    if ":" not in model:
        model += ":latest"
    missing_segments = max(len(_DEFAULT_PATH) - len(path), 0)
    return "/".join([*_DEFAULT_PATH[:missing_segments], *path, model])


def _normalize(name: str) -> str:
    """Return the name in lower case and without white space.

    Ollama ignores case, and white space around the name and its suffix. It treats other white space as an error.
    """
    return "".join(name.split()).lower()
