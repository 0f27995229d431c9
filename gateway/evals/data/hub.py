"""Data sets on the Hugging Face Hub. What was fetched once works with no network."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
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

DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".jsonl.gz", ".ndjson")
_ADDRESS = re.compile(r"hf://(?:datasets/)?(\w[\w.-]*/\w[\w.-]*)(?:@([\w.-]+))?(?:/(.*))?")
_SPLITS = ("test", "validation", "train")
_NO_DATA = ("dataset_infos.json", "dataset_info.json", "dataset_dict.json")


class Repository:
    def __init__(self, address: str, variables: Mapping[str, str], cache: Path) -> None:
        """`address` is `hf://OWNER/NAME[@REVISION][/PATH]`."""
        if not (found := _ADDRESS.fullmatch(address)):
            raise invalid_input(f"'{address[:200]}' is not like hf://OWNER/NAME.", "dataset")
        self.name, self._path = found[1], (found[3] or "").strip("/")
        self._where: dict[str, Any] = {
            "repo_id": self.name,
            "repo_type": "dataset",
            "revision": found[2],
            "cache_dir": cache,
        }
        self._hub: dict[str, Any] = {
            "endpoint": variables.get("HF_ENDPOINT"),
            "token": variables.get("HF_TOKEN") or False,
        }
        configure_hub(variables)
        self._copy: Path | None = None
        try:
            if is_offline(variables):
                raise ConnectionError("HF_HUB_OFFLINE is set")
            info = HfApi(**self._hub).dataset_info(self.name, revision=found[2], timeout=30)
            self.files = [file.rfilename for file in info.siblings or ()]
        except Exception as error:  # A bad endpoint, proxy or CA setting raises all manner of types.
            with suppress(Exception):
                self._copy = Path(str(snapshot_download(**self._where, local_files_only=True)))
            if not self._copy:
                raise self._failure(error) from None
            self.files = [file.relative_to(self._copy).as_posix() for file in self._copy.rglob("*") if file.is_file()]

    def fetch(self, name: str) -> Path:
        try:
            return (
                self._copy / name
                if self._copy
                else Path(str(hf_hub_download(filename=name, **self._where, **self._hub)))
            )
        except Exception as error:
            raise self._failure(error) from None

    def data_files(self, config: str | None, split: str | None) -> list[str]:
        """As the repository's card lists them, or else by their names."""
        names = sorted(name for name in self.files if name.endswith(DATA_SUFFIXES) and not name.endswith(_NO_DATA))
        names = [name for name in names if Path(name).is_relative_to(self._path)]
        if self._path in names:
            return [self._path]
        if not self._path and (configs := self._configs()):
            wanted = config or ("default" if "default" in configs else next(iter(configs)))
            if wanted not in configs:
                raise invalid_input(f"{self.name} has no config '{wanted}'. It has: {', '.join(configs)}.", "hf_config")
            splits = self._within_limits(card.files_by_split, names, configs[wanted])
        else:
            names = [name for name in names if config in (None, "default") or config in re.split(r"[/.]", name)]
            splits = {
                one: [n for n in names if re.search(rf"(?<![a-z]){re.escape(one)}(?![a-z])", n)]
                for one in (*_SPLITS, split or "test")
            }
            splits = {one: found for one, found in splits.items() if found} or {"train": names}
        chosen = split or next((one for one in _SPLITS if one in splits), next(iter(splits), ""))
        if not splits.get(chosen):
            known = ", ".join(one for one in splits if splits[one]) or "none"
            raise invalid_input(
                f"{self.name} has no data in the split '{chosen}'. Splits with data: {known}.", "hf_split"
            )
        return splits[chosen]

    def _configs(self) -> dict[str, dict[str, list[str]]]:
        """For each, the patterns of each split's files."""
        if "README.md" not in self.files:
            return {}
        return self._within_limits(card.read_configs, self.fetch("README.md").read_text("utf-8-sig", "replace"))

    def _within_limits(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return run_limited_blocking(function, *arguments)
        except LimitExceeded as error:
            message = f"Reading the card of {self.name} {error}. Name a file or a folder in it: hf://{self.name}/PATH."
            raise invalid_input(message, "dataset") from None

    def _failure(self, error: Exception) -> GatewayError:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            advice = "Check the name. A gated one needs HF_TOKEN, and its terms accepted."
            return GatewayError(ErrorCode.FILE_NOT_FOUND, f"The Hub refused {self.name} ({status}). {advice}")
        cause = str(error) if type(error) in (ConnectionError, BundleError) else type(error).__name__
        return GatewayError(
            ErrorCode.NETWORK_ERROR, f"{self.name} cannot be fetched ({cause}). Give a local copy's path."
        )
