"""The rows of a file, each with its place. JSONL, CSV and Parquet are read a row at a time."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from agent.tools.offload import why_missing
from bridges.text.decoding import detect_stream_encoding
from gateway.evals.data.yaml_rows import yaml_rows

ROW_LIST_KEYS = ("tasks", "samples", "cases", "data", "rows", "examples", "questions", "items")
"""The keys under which an object may hold the rows."""
_LARGEST_WHOLE, _LARGEST_YAML, _LONGEST_LINE = 200_000_000, 5_000_000, 20_000_000
_SKIPPED = re.compile(r"\s*+(```\w*+|#.*+|//.*+)?\s*+")
_BETWEEN = re.compile(r"[\s,]*")
_STRAY = " \t\n\ufeff\0\x1a"
MAX_ENCODING_SEARCH_BYTES = 200_000_000


class Row(NamedTuple):
    place: str
    value: Any
    folder: Path | None = None
    """Where its attached files are."""

    def error(self, problem: object) -> GatewayError:
        return invalid_input(f"{self.place}: {str(problem).rstrip('.')}.")


def normalize_key(name: object) -> str:
    """`Final answer` and `final_answer` are one key."""
    return "_".join(re.split(r"[\s_-]+", str(name).strip(_STRAY + "\xa0\u200b").casefold()))


def read_rows(file: Path, header_keys: Collection[str]) -> Iterator[Row]:
    """A table's header is the row that has one of `header_keys`."""
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    try:
        if suffix == ".parquet":
            yield from _parquet(file)
            return
        with _opened(file) as stream:
            lines = iter(lambda: stream.readline(_LONGEST_LINE + 1), "")
            for line, value in _of_text(_bounded(lines), suffix, header_keys):
                yield Row(f"{file.name}, line {line}", value, file.parent)
    except FileNotFoundError:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no file {file}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise invalid_input(f"{file.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except (ValueError, csv.Error) as error:
        raise invalid_input(f"{file.name}, {str(error).rstrip('.')}.") from None
    except RecursionError:
        raise invalid_input(f"{file.name} is nested too deeply.") from None


def rows_from_request(value: Any, name: str) -> Iterator[Row]:
    """Of a list that came in a request."""
    if not isinstance(rows := _list_in(value), list):
        raise invalid_input(f"`{name}` must be a list.", name)
    return (Row(f"`{name}[{number}]`", row) for number, row in enumerate(rows))


def _list_in(value: Any) -> Any:
    return (
        next((value[key] for key in ROW_LIST_KEYS if isinstance(value.get(key), list)), None)
        if isinstance(value, dict)
        else value
    )


def _opened(file: Path) -> IO[str]:
    stream: Any = gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")  # noqa: SIM115
    try:
        if stream.read(4) == b"PK\x03\x04":
            raise ValueError("line 1: it is a workbook or an archive. Save it as CSV or JSONL")
        stream.seek(0)
        encoding = detect_stream_encoding(stream, MAX_ENCODING_SEARCH_BYTES).codec
    except BaseException:
        stream.close()
        raise
    return io.TextIOWrapper(stream, encoding, "replace" if encoding == "cp1252" else "surrogateescape")


def _bounded(lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_LINE:
            raise ValueError(
                f"line {number}: it is over {_LONGEST_LINE // 10**6} MB. Use JSONL, with a row on each line"
            )
        if not line.isascii() and re.search("[\udc80-\udcff]", line):
            raise ValueError(f"line {number}: it is not in the encoding of the rest. Save the file as UTF-8")
        yield line.lstrip("\ufeff").rstrip("\0\x1a")


def _of_text(lines: Iterator[str], suffix: str, header_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    start = list(islice(lines, 50))
    first = next((line.strip() for line in start if not _SKIPPED.fullmatch(line)), "")
    every_line = chain(start, lines)
    if not first:
        return iter(())
    if suffix in (".yaml", ".yml"):
        return yaml_rows(_whole(every_line, _LARGEST_YAML), ROW_LIST_KEYS)
    if suffix in (".csv", ".tsv") or (suffix not in (".json", ".jsonl", ".ndjson") and first[0] not in "[{"):
        return _table(start, every_line, header_keys)
    is_one_to_a_line = first.rstrip(",").endswith("}") or (
        suffix != ".json" and first not in ("{", "[") and first[0] != "["
    )
    return (
        _json_lines(every_line, header_keys)
        if is_one_to_a_line and first[0] != "["
        else _json(_whole(every_line, _LARGEST_WHOLE), header_keys)
    )


def _whole(lines: Iterator[str], limit: int) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append("\n" if line.startswith("```") else line)
        if (size := size + len(line)) > limit:
            raise ValueError(f"line {len(kept)}: it is over {limit // 10**6} MB. Use JSONL, which has no limit")
    return "".join(kept)


def _holder_key(value: Any, header_keys: Collection[str]) -> str | None:
    """The key of the rows, if `value` is an object around them and not a row itself."""
    if isinstance(value, dict) and not any(normalize_key(key) in header_keys for key in value):
        return next(
            (key for key in value if normalize_key(key) in ROW_LIST_KEYS and isinstance(value[key], list)), None
        )
    return None


def _json_lines(lines: Iterator[str], header_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if not _SKIPPED.fullmatch(line):
            try:
                value = jsontext.decode(line.strip(_STRAY).removesuffix(","))
            except ValueError as error:
                raise ValueError(f"line {number}: it is not valid JSON ({getattr(error, 'msg', error)})") from None
            key = _holder_key(value, header_keys)
            yield from ((number, row) for row in (value[key] if key else [value]))


def _json(text: str, header_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    """An array, an object that holds one, or objects one after another."""
    decode, line, counted = json.JSONDecoder().raw_decode, 1, 0

    def skip(position: int) -> int:
        return _BETWEEN.match(text, position).end()  # type: ignore[union-attr]

    try:
        at, holder = skip(0), None
        if text[at] == "{" and (holder := _holder_key(decode(text, at)[0], header_keys)):
            at = skip(at + 1)
            while (named := decode(text, at))[0] != holder:
                at = skip(decode(text, skip(text.index(":", named[1]) + 1))[1])
            at = text.index("[", named[1])
        is_array = text[at] == "["
        at = skip(at + is_array)
        while text[at : at + 1] != ("]" if is_array else ""):
            end = decode(text, at)[1]
            line, counted = line + text.count("\n", counted, at), at
            yield line, jsontext.decode(text[at:end])
            at = skip(end)
        if is_array and not holder and skip(at + 1) < len(text):
            raise json.JSONDecodeError("More follows the array", text, skip(at + 1))
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: it is not valid JSON ({error.msg})") from None


def _table(start: list[str], lines: Iterator[str], header_keys: Collection[str]) -> Iterator[tuple[int, Any]]:
    csv.field_size_limit(1 << 30)
    splits = ((n, rank, one, _cells(line, one)) for n, line in enumerate(start, 1) for rank, one in enumerate(",;\t|"))
    headers = [
        (len(list(filter(str.strip, cells))), -number, -rank, delimiter, cells)
        for number, rank, delimiter, cells in splits
        if any(normalize_key(cell) in header_keys for cell in cells)
    ]
    if not headers:
        raise ValueError(f"line 1: no header names one of the columns {', '.join(header_keys)}")
    _, place, _, delimiter, names = max(headers, key=lambda header: (header[0] > 1, header[1], header[0], header[2]))
    reader = csv.reader(islice(lines, -place, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    named = [normalize_key(name) for name in names if name.strip()]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise ValueError(f"line {-place}: two columns are named '{twice}'")
    while True:
        line = reader.line_num - place + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise ValueError(f"line {line}: a quote is out of place ({error})") from None
        if any(map(str.strip, cells[len(names) :])):
            raise ValueError(
                f"line {line}: it has more cells than the header. Put quotes around a cell with {delimiter!r}"
            )
        if any(map(str.strip, cells)) and cells not in (names, ["```"]):
            yield line, {name: _unguarded(cell) for name, cell in zip(names, cells, strict=False) if cell.strip()}


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _unguarded(cell: str) -> str:
    """Without Excel's way to keep a cell as text."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell.strip()


def _parquet(file: Path) -> Iterator[Row]:
    if reason := why_missing("evals"):
        raise invalid_input(f"{file.name} is Parquet. {reason}")
    from pyarrow import parquet

    with parquet.ParquetFile(file) as table:
        rows = (row for batch in table.iter_batches(200) for row in batch.to_pylist())
        yield from (Row(f"{file.name}, row {number}", row, file.parent) for number, row in enumerate(rows, 1))
