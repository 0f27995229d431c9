"""This module opens a data file, chooses the reader for its format, and gives each row its place for error messages.

JSONL, CSV and Parquet are read a row at a time. JSON and YAML are read whole.
"""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from adapters.errors import ErrorCode, GatewayError, invalid_input
from agent.tools.offload import why_missing
from bridges.text.decoding import detect_stream_encoding
from gateway.evals.data.column_names import ROW_LIST_KEYS
from gateway.evals.data.csv_rows import csv_rows
from gateway.evals.data.json_rows import is_ignored_line, json_rows, jsonl_rows
from gateway.evals.data.yaml_rows import yaml_rows

MAX_ENCODING_SEARCH_BYTES = 200_000_000
_MAX_JSON_CHARACTERS = 200_000_000
_MAX_YAML_CHARACTERS = 5_000_000
_MAX_LINE_CHARACTERS = 20_000_000
_FORMAT_DETECTION_LINES = 50
_PARQUET_BATCH_ROWS = 200
_ZIP_SIGNATURE = b"PK\x03\x04"
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
"""The error handler `surrogateescape` turns each byte that it cannot decode into one of these characters."""


class Row(NamedTuple):
    """A row is one entry of a data set, as it was written."""

    place: str
    """The place names the row in an error message, such as "cases.csv, line 3"."""
    value: Any
    folder: Path | None = None
    """The row's attached files are in this folder."""

    def error(self, problem: object) -> GatewayError:
        """Return an error that names this row and its problem."""
        return invalid_input(f"{self.place}: {str(problem).rstrip('.')}.")


def read_rows(file: Path, question_keys: Collection[str]) -> Iterator[Row]:
    """Yield a file's rows. Raise a `GatewayError` that names the line of a mistake.

    Every row has one of `question_keys`. They identify a table's header, and tell a row from an object around rows.
    """
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix == ".parquet":
            yield from _read_parquet(file)
            return
        with _open_text(file) as stream:
            for line_number, value in _parse_lines(_read_lines(stream), suffix, question_keys):
                yield Row(f"{file.name}, line {line_number}", value, file.parent)
    except FileNotFoundError:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no file {file}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise invalid_input(f"{file.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except (ValueError, csv.Error) as error:
        raise invalid_input(f"{file.name}, {str(error).rstrip('.')}.") from None
    except RecursionError:
        raise invalid_input(f"{file.name} is nested too deeply.") from None


def rows_from_request(value: Any, field: str) -> Iterator[Row]:
    """Return the rows in a field of a request, which is a list or an object that wraps one."""
    rows = value
    if isinstance(value, dict):
        rows = next((value[key] for key in ROW_LIST_KEYS if isinstance(value.get(key), list)), None)
    if not isinstance(rows, list):
        raise invalid_input(f"`{field}` must be a list.", field)
    return (Row(f"`{field}[{index}]`", row) for index, row in enumerate(rows))


def _open_text(file: Path) -> IO[str]:
    """Open a file, which may be compressed with gzip, as text in the encoding that it was saved in."""
    stream: Any = gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")  # noqa: SIM115
    try:
        if stream.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE:
            raise ValueError("line 1: it is a workbook or an archive. Save it as CSV or JSONL")
        stream.seek(0)
        encoding = detect_stream_encoding(stream, MAX_ENCODING_SEARCH_BYTES).codec
    except BaseException:
        stream.close()
        raise
    return io.TextIOWrapper(stream, encoding, "replace" if encoding == "cp1252" else "surrogateescape")


def _read_lines(stream: IO[str]) -> Iterator[str]:
    """Yield the lines without stray marks. Raise `ValueError` for one that is too long or cannot be decoded."""
    line_number = 0
    while line := stream.readline(_MAX_LINE_CHARACTERS + 1):
        line_number += 1
        if len(line) > _MAX_LINE_CHARACTERS:
            megabytes = _MAX_LINE_CHARACTERS // 10**6
            raise ValueError(f"line {line_number}: it is over {megabytes} MB. Use JSONL, with a row on each line")
        if not line.isascii() and _UNDECODED_BYTE.search(line):
            raise ValueError(f"line {line_number}: it is not in the encoding of the rest. Save the file as UTF-8")
        yield line.lstrip("\ufeff").rstrip("\0\x1a")


def _parse_lines(lines: Iterator[str], suffix: str, question_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    """Return each row with the number of its line, in the format that the suffix and the first line suggest."""
    first_lines = list(islice(lines, _FORMAT_DETECTION_LINES))
    first_line = next((line.strip() for line in first_lines if not is_ignored_line(line)), "")
    all_lines = chain(first_lines, lines)
    if not first_line:
        return iter(())
    if suffix in (".yaml", ".yml"):
        return yaml_rows(_join_lines(all_lines, _MAX_YAML_CHARACTERS), ROW_LIST_KEYS)
    if _is_table(suffix, first_line):
        return csv_rows(first_lines, all_lines, question_keys)
    if _is_jsonl(suffix, first_line):
        return jsonl_rows(all_lines, question_keys)
    return json_rows(_join_lines(all_lines, _MAX_JSON_CHARACTERS), question_keys)


def _is_table(suffix: str, first_line: str) -> bool:
    if suffix in (".csv", ".tsv"):
        return True
    if suffix in (".json", ".jsonl", ".ndjson"):
        return False
    return not first_line.startswith(("[", "{"))


def _is_jsonl(suffix: str, first_line: str) -> bool:
    """Return whether each line is a JSON value of its own. People save either format under either suffix."""
    if first_line.startswith("[") or first_line == "{":
        return False
    if first_line.rstrip(",").endswith("}"):
        return True
    return suffix != ".json"


def _join_lines(lines: Iterator[str], max_characters: int) -> str:
    """Return the whole text. A Markdown code fence becomes a blank line, so that line numbers stay right."""
    parts = []
    size = 0
    for line in lines:
        parts.append("\n" if line.startswith("```") else line)
        size += len(line)
        if size > max_characters:
            raise ValueError(
                f"line {len(parts)}: it is over {max_characters // 10**6} MB. Use JSONL, which has no limit"
            )
    return "".join(parts)


def _read_parquet(file: Path) -> Iterator[Row]:
    reason = why_missing("evals")
    if reason:
        raise invalid_input(f"{file.name} is Parquet. {reason}")
    from pyarrow import parquet

    with parquet.ParquetFile(file) as table:
        values = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(_PARQUET_BATCH_ROWS))
        for row_number, value in enumerate(values, 1):
            yield Row(f"{file.name}, row {row_number}", value, file.parent)
