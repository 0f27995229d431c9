"""This module reads a data set's card, which is the YAML at the top of its README.md on the Hugging Face Hub.

YAML's aliases can multiply a card without end, so these functions run in a worker with limited time and memory.
"""

import re
from fnmatch import fnmatchcase
from typing import Any

import yaml

Splits = dict[str, list[str]]
"""This maps the name of each split to the glob patterns of its files."""


def read_configs(readme: str) -> dict[str, Splits]:
    """Return the splits of each config that the card lists. A card that cannot be read lists none."""
    front_matter = re.match(r"\s*---\n(.*?)\n---", readme, re.DOTALL)
    if not front_matter:
        return {}
    # The loader in C, where there is one, reads a card of hundreds of configs well within the limit of time.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        configs = yaml.load(front_matter[1], loader)["configs"]
        return {str(config["config_name"]): _read_splits(config["data_files"]) for config in configs}
    except (yaml.YAMLError, TypeError, LookupError, AttributeError, ValueError, RecursionError):
        return {}


def _read_splits(data_files: Any) -> Splits:
    """Read a config's `data_files`, which is a list of splits, or else only the patterns of the split `train`."""
    if isinstance(data_files, list) and isinstance(data_files[0], dict):
        return {str(entry["split"]): _read_patterns(entry["path"]) for entry in data_files}
    return {"train": _read_patterns(data_files)}


def _read_patterns(path: Any) -> list[str]:
    return [path] if isinstance(path, str) else [str(pattern) for pattern in path]


def files_by_split(names: list[str], splits: Splits) -> dict[str, list[str]]:
    """Return, for each split, the file names that match one of its patterns."""
    files = {}
    for split, patterns in splits.items():
        files[split] = [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
    return files
