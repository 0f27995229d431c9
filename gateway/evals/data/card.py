"""A data set's card on the Hub. YAML's aliases can multiply it without end, so a limited worker calls this module."""

import re
from fnmatch import fnmatchcase
from typing import Any

import yaml

Splits = dict[str, list[str]]
"""The patterns of each split's files."""


def read_configs(readme: str) -> dict[str, Splits]:
    """The configs that the card lists. A card that cannot be read lists none."""
    card = re.match(r"\s*---\n(.*?)\n---", readme, re.DOTALL)
    try:
        # The loader in C, where there is one, reads a card of hundreds of configs well within the limit of time.
        configs = yaml.load(card[1] if card else "", getattr(yaml, "CSafeLoader", yaml.SafeLoader))["configs"]
        return {str(one["config_name"]): _splits(one["data_files"]) for one in configs}
    except (yaml.YAMLError, TypeError, LookupError, AttributeError, ValueError, RecursionError):
        return {}


def _splits(files: Any) -> Splits:
    entries = files if isinstance(files, list) and isinstance(files[0], dict) else [{"split": "train", "path": files}]
    return {str(one["split"]): _patterns(one["path"]) for one in entries}


def _patterns(path: Any) -> list[str]:
    return [path] if isinstance(path, str) else list(map(str, path))


def files_by_split(names: list[str], splits: Splits) -> dict[str, list[str]]:
    return {
        split: [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
        for split, patterns in splits.items()
    }
