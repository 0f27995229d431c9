"""This module fetches data sets from the Hugging Face Hub. A data set that was fetched once works with no network."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from huggingface_hub import HfApi, hf_hub_download, snapshot_download

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.local.pull import is_offline
from bridges.network.certificates import BundleError
from bridges.network.hub import configure_hub
from gateway.evals.data import card

T = TypeVar("T")

_ADDRESS = re.compile(r"hf://(?:datasets/)?(?P<name>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[\w.-]+))?(?:/(?P<path>.*))?")
_DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".jsonl.gz", ".ndjson")
_METADATA_FILES = ("dataset_infos.json", "dataset_info.json", "dataset_dict.json")
_PREFERRED_SPLITS = ("test", "validation", "train")
_LISTING_TIMEOUT_SECONDS = 30


class Repository:
    """This class reads one data set's repository on the Hub, or its cached copy if the Hub cannot be reached."""

    def __init__(self, address: str, variables: Mapping[str, str], cache: Path) -> None:
        """List the files of the repository at `address`, which is `hf://OWNER/NAME[@REVISION][/PATH]`."""
        match = _ADDRESS.fullmatch(address)
        if not match:
            raise invalid_input(f"'{address[:200]}' is not like hf://OWNER/NAME.", "dataset")
        self.name = match["name"]
        self._path = (match["path"] or "").strip("/")
        self._repository_options: dict[str, Any] = {
            "repo_id": self.name,
            "repo_type": "dataset",
            "revision": match["revision"],
            "cache_dir": cache,
        }
        self._connection_options: dict[str, Any] = {
            "endpoint": variables.get("HF_ENDPOINT"),
            "token": variables.get("HF_TOKEN") or False,
        }
        configure_hub(variables)
        self._cached_copy: Path | None = None
        try:
            self.files = self._list_remote_files(match["revision"], variables)
        except Exception as error:  # A bad endpoint, proxy or CA setting raises all manner of types.
            folder = self._find_cached_copy()
            if not folder:
                raise self._to_gateway_error(error) from None
            self._cached_copy = folder
            self.files = [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]

    def fetch(self, name: str) -> Path:
        """Return the local path of one of the repository's files, after downloading it if need be."""
        if self._cached_copy:
            return self._cached_copy / name
        try:
            return Path(str(hf_hub_download(filename=name, **self._repository_options, **self._connection_options)))
        except Exception as error:
            raise self._to_gateway_error(error) from None

    def data_files(self, config: str | None, split: str | None) -> list[str]:
        """Return the names of one split's files, as the card lists them, or else as their names suggest."""
        names = sorted(name for name in self.files if self._is_data_file(name))
        if self._path in names:
            return [self._path]
        configs = {} if self._path else self._read_configs()
        if configs:
            splits = self._run_limited(card.files_by_split, names, self._choose_config(configs, config))
        else:
            splits = _guess_splits(names, config, split)
        split = split or _default_split(splits)
        if not splits.get(split):
            known = ", ".join(name for name, files in splits.items() if files) or "none"
            message = f"{self.name} has no data in the split '{split}'. Splits with data: {known}."
            raise invalid_input(message, "hf_split")
        return splits[split]

    def _list_remote_files(self, revision: str | None, variables: Mapping[str, str]) -> list[str]:
        if is_offline(variables):
            raise ConnectionError("HF_HUB_OFFLINE is set")
        api = HfApi(**self._connection_options)
        info = api.dataset_info(self.name, revision=revision, timeout=_LISTING_TIMEOUT_SECONDS)
        return [file.rfilename for file in info.siblings or ()]

    def _find_cached_copy(self) -> Path | None:
        try:
            return Path(str(snapshot_download(**self._repository_options, local_files_only=True)))
        except Exception:
            return None

    def _is_data_file(self, name: str) -> bool:
        """Return whether the file holds rows, and lies under the path in the address."""
        holds_rows = name.endswith(_DATA_SUFFIXES) and not name.endswith(_METADATA_FILES)
        return holds_rows and Path(name).is_relative_to(self._path)

    def _read_configs(self) -> dict[str, card.Splits]:
        if "README.md" not in self.files:
            return {}
        readme = self.fetch("README.md").read_text("utf-8-sig", "replace")
        return self._run_limited(card.read_configs, readme)

    def _choose_config(self, configs: dict[str, card.Splits], name: str | None) -> card.Splits:
        """Return the config with that name. With no name, return `default`, or else the first."""
        if not name:
            name = "default" if "default" in configs else next(iter(configs))
        if name not in configs:
            raise invalid_input(f"{self.name} has no config '{name}'. It has: {', '.join(configs)}.", "hf_config")
        return configs[name]

    def _run_limited(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function of `card` in a worker with limited time and memory."""
        try:
            return run_limited_blocking(function, *arguments)
        except LimitExceeded as error:
            message = f"Reading the card of {self.name} {error}. Name a file or a folder in it: hf://{self.name}/PATH."
            raise invalid_input(message, "dataset") from None

    def _to_gateway_error(self, error: Exception) -> GatewayError:
        """Translate a failure of the Hub's client into an error that tells the user what to do."""
        response = getattr(error, "response", None)
        status = getattr(response, "status_code", None)
        if status in (401, 403, 404):
            advice = "Check the name. A gated one needs HF_TOKEN, and its terms accepted."
            return GatewayError(ErrorCode.FILE_NOT_FOUND, f"The Hub refused {self.name} ({status}). {advice}")
        cause = str(error) if type(error) in (ConnectionError, BundleError) else type(error).__name__
        message = f"{self.name} cannot be fetched ({cause}). Give a local copy's path."
        return GatewayError(ErrorCode.NETWORK_ERROR, message)


def _guess_splits(names: list[str], config: str | None, requested_split: str | None) -> dict[str, list[str]]:
    """Sort files into splits by the words in their names. If no name has a split in it, all are in `train`."""
    if config not in (None, "default"):
        names = [name for name in names if config in re.split(r"[/.]", name)]
    splits = {}
    for split in (*_PREFERRED_SPLITS, requested_split or "test"):
        split_as_word = re.compile(rf"(?<![a-z]){re.escape(split)}(?![a-z])")
        files = [name for name in names if split_as_word.search(name)]
        if files:
            splits[split] = files
    return splits or {"train": names}


def _default_split(splits: dict[str, list[str]]) -> str:
    for split in _PREFERRED_SPLITS:
        if split in splits:
            return split
    return next(iter(splits), "")
