"""This module loads an evaluation's samples from a file, a folder, the Hugging Face Hub or a request."""

import posixpath
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.errors import invalid_input
from adapters.request import Json
from gateway.config.settings import Settings
from gateway.evals.data.presets import BFCL_FILES, PRESETS, with_bfcl_answers
from gateway.evals.data.rows import Row, read_rows
from gateway.evals.data.samples import QUESTION_KEYS, read_sample, row_fields
from gateway.evals.requests import Source
from gateway.evals.types import Sample

if TYPE_CHECKING:
    from gateway.evals.data.hub import Repository

_DATA_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".gz", ".yaml", ".yml")

ResolvePath = Callable[[str], Path]
"""This function returns the real path for a name, or raises if the caller may not read it."""


def load_samples(
    source: Source, settings: Settings, resolve_path: ResolvePath, cache: Path | None = None
) -> Iterator[Sample]:
    """Return the samples of `source.dataset`, which is a path, a preset's name or an `hf://` address."""
    dataset = source.dataset
    preset: str = source.preset
    if dataset.lower() in PRESETS and not resolve_path(dataset).exists():
        preset = dataset.lower()
        dataset = f"hf://{PRESETS[preset].repository}"
    if dataset.startswith("hf://"):
        rows = _read_hub_rows(dataset, source, settings, cache or settings.home / "cache" / "datasets")
    else:
        rows = _read_local_rows(resolve_path(dataset), resolve_path)
    return rows_to_samples(rows, source, preset)


def rows_to_samples(rows: Iterator[Row], source: Source, preset: str) -> Iterator[Sample]:
    """Yield a sample for each row in the source's range of indexes. Raise a `GatewayError` that names a bad row.

    If `preset` is "auto", the first row decides the preset for all of them.
    """
    is_empty = True
    for index, row in islice(enumerate(rows), source.start_index, source.end_index):
        is_empty = False
        fields = row_fields(row)
        if preset == "auto":
            preset = _detect_preset(fields)
        if preset != "none":
            fields = _apply_preset(preset, row, fields)
        yield read_sample(row, fields, index, source.score_mode)
    if is_empty:
        has_range = source.start_index > 0 or source.end_index is not None
        qualifier = " in that range of indexes" if has_range else ""
        raise invalid_input(f"{source.dataset or 'The data set'} has no rows{qualifier}.")


def _detect_preset(fields: Json) -> str:
    for name, preset in PRESETS.items():
        if preset.recognize(fields):
            return name
    return "none"


def _apply_preset(preset: str, row: Row, fields: Json) -> Json:
    """Return the row's fields with the preset's laid over them. A preset removes a field by setting it to None."""
    try:
        merged = fields | PRESETS[preset].adapt(fields)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise row.error(f"it is not a row of {preset}: {cause}") from None
    return {name: value for name, value in merged.items() if value is not None}


def _read_local_rows(path: Path, resolve_path: ResolvePath) -> Iterator[Row]:
    """Yield the rows of a file, or of every data file in a folder."""
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in _DATA_SUFFIXES)
    for file in files:
        rows = read_rows(resolve_path(str(file)), QUESTION_KEYS)
        for row in with_bfcl_answers(file, rows):
            attachment = row_fields(row).get("file_name")
            if attachment:
                resolve_path(str(file.parent / str(attachment)))  # This raises if the caller may not read the file.
            yield row


def _read_hub_rows(address: str, source: Source, settings: Settings, cache: Path) -> Iterator[Row]:
    """Yield the rows of a data set on the Hub, and download the files that they need as they are reached."""
    from gateway.evals.data.hub import Repository  # The Hub's client is slow to import.

    repository = Repository(address, settings.variables, cache)
    index = 0
    for name in _choose_hub_files(repository, address, source):
        answers_name = f"possible_answer/{name}"
        if answers_name in repository.files:
            repository.fetch(answers_name)
        file = repository.fetch(name)
        for row in with_bfcl_answers(file, read_rows(file, QUESTION_KEYS)):
            attachment = posixpath.join(posixpath.dirname(name), str(row_fields(row).get("file_name")))
            if index >= source.start_index and attachment in repository.files:
                repository.fetch(attachment)
            index += 1
            yield row


def _choose_hub_files(repository: "Repository", address: str, source: Source) -> list[str]:
    """Return the names of the files to read. A preset's repository has a default config and split."""
    preset = next((preset for preset in PRESETS.values() if address == f"hf://{preset.repository}"), None)
    if preset is None:
        return repository.data_files(source.hf_config or None, source.hf_split or None)
    if preset is PRESETS["bfcl"]:
        return [f"BFCL_v3_{source.hf_config}.json"] if source.hf_config else BFCL_FILES
    return repository.data_files(source.hf_config or preset.config, source.hf_split or preset.split)
