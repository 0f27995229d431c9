"""An evaluation's samples, from a file, a folder, the Hub or a request."""

import posixpath
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from adapters.errors import invalid_input
from gateway.config.settings import Settings
from gateway.evals.data.presets import BFCL_FILES, PRESETS, with_bfcl_answers
from gateway.evals.data.rows import Row, read_rows
from gateway.evals.data.samples import QUESTION_KEYS, read_sample, row_fields
from gateway.evals.requests import Source
from gateway.evals.types import Sample

_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".parquet", ".gz", ".yaml", ".yml")
Locate = Callable[[str], Path]
"""Gives the real path, or raises if it may not be read."""


def load_samples(source: Source, settings: Settings, locate: Locate, cache: Path | None = None) -> Iterator[Sample]:
    name, preset = source.dataset, source.preset
    if name.lower() in PRESETS and not locate(name).exists():
        preset, name = name.lower(), f"hf://{PRESETS[name.lower()].home}"  # type: ignore[assignment]
    if name.startswith("hf://"):
        rows = _of_hub(name, source, settings, cache or settings.home / "cache" / "datasets")
    else:
        rows = _of_path(locate(name), locate)
    return rows_to_samples(rows, source, preset)


def rows_to_samples(rows: Iterator[Row], source: Source, preset: str) -> Iterator[Sample]:
    """Raises `GatewayError`, which names the row."""
    count = 0
    for index, row in islice(enumerate(rows), source.start_index, source.end_index):
        fields, count = row_fields(row), count + 1
        if preset == "auto":
            preset = next((name for name, one in PRESETS.items() if one.fits(fields)), "none")
        try:
            fields |= PRESETS[preset].adapt(fields) if preset != "none" else {}
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise row.error(f"it is not a row of {preset}: {cause}") from None
        yield read_sample(
            row, {name: value for name, value in fields.items() if value is not None}, index, source.score_mode
        )
    if not count:
        within = " in that range of indexes" * bool(source.start_index or source.end_index is not None)
        raise invalid_input(f"{source.dataset or 'The data set'} has no rows{within}.")


def _of_path(path: Path, locate: Locate) -> Iterator[Row]:
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in _SUFFIXES) if path.is_dir() else [path]
    for file in files:
        for row in with_bfcl_answers(file, read_rows(locate(str(file)), QUESTION_KEYS)):
            if attached := row_fields(row).get("file_name"):
                locate(str(file.parent / str(attached)))
            yield row


def _of_hub(address: str, source: Source, settings: Settings, cache: Path) -> Iterator[Row]:
    from gateway.evals.data.hub import Repository

    repository = Repository(address, settings.variables, cache)
    home = next((one for one in PRESETS.values() if f"hf://{one.home}" == address), None)
    if home is PRESETS["bfcl"]:
        names = [f"BFCL_v3_{source.hf_config}.json"] if source.hf_config else BFCL_FILES
    else:
        names = repository.data_files(
            source.hf_config or (home and home.config), source.hf_split or (home and home.split)
        )
    number = 0
    for name in names:
        if (answers := f"possible_answer/{name}") in repository.files:
            repository.fetch(answers)
        for row in with_bfcl_answers(file := repository.fetch(name), read_rows(file, QUESTION_KEYS)):
            attached = posixpath.join(posixpath.dirname(name), str(row_fields(row).get("file_name")))
            if number >= source.start_index and attached in repository.files:
                repository.fetch(attached)
            number += 1
            yield row
