"""Tools that boil a file down with no model."""

import csv
import io
import re
from collections import Counter
from statistics import fmean

from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.reading import FilePath, read_text

_SENTENCES = 6
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "#n/a"}
_POINT = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d+)?([eE][-+]?\d{1,2})?")
_COMMA = re.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d+)?")


@tool(risk="low", permissions=("read",), keywords="summary summarise overview gist")
def summarize_file(context: Context, path: FilePath) -> str:
    """Summarize a text file by picking its most typical sentences."""
    pieces = re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*(?:[#*-]|def |class ))", read_text(context, path))
    sentences = list(dict.fromkeys(" ".join(piece.split())[:400] for piece in pieces if piece.strip()))
    words = [set(re.findall(r"\w{4,}", sentence.lower())) for sentence in sentences]
    counts = Counter(word for some in words for word in some)
    ranked = sorted(range(1, len(sentences)), key=lambda n: -sum(counts[w] for w in words[n]) / (len(words[n]) + 5))
    return (
        "\n".join(sentences[n] for n in sorted([0, *ranked[: _SENTENCES - 1]])) if sentences else "The file is empty."
    )


@tool(risk="low", permissions=("read",), keywords="analyze analyse csv tsv data statistics mean rows")
def profile_tabular_columns(context: Context, path: FilePath) -> Json:
    """Describe each column of a CSV or TSV table: its type, missing values, range and mean."""
    header, rows, assumptions = _table(read_text(context, path), path)
    columns = []
    for number, name in enumerate(header):
        cells = [row[number].strip() for row in rows if number < len(row)]
        given = [cell for cell in cells if cell.lower() not in _MISSING]
        column: Json = {
            "name": name.strip(),
            "type": "text",
            "missing": len(rows) - len(given),
            "distinct": len(set(given)),
        }
        column |= dict.fromkeys(("min", "max", "mean"))
        readings = _numbers(given)
        if len(readings) > 1:
            assumptions.append(f"'{name}' is left as text, since its commas could be decimal marks or thousands marks.")
        elif readings:
            values = readings[0]
            kind = int if all(value.is_integer() for value in values) else float
            column |= {"type": "integer" if kind is int else "number", "mean": round(fmean(values), 10)}
            column |= {"min": kind(min(values)), "max": kind(max(values))}
        columns.append(column)
    return {"rows": len(rows), "columns": columns, "assumptions": assumptions}


def _table(text: str, path: str) -> tuple[list[str], list[list[str]], list[str]]:
    declared = re.match(r'"?sep=(.)"?\n', text)
    text = text[declared.end() :] if declared else text

    def read(source: str, delimiter: str) -> list[list[str]]:
        return [row for row in csv.reader(io.StringIO(source), delimiter=delimiter) if any(map(str.strip, row))]

    def usual_width(delimiter: str) -> tuple[int, int]:
        """How many of the first rows share a width above 1, and that width."""
        widths = Counter(len(row) for row in read(text[:100_000], delimiter) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 1))

    try:
        delimiter = declared[1] if declared else max("\t;,|", key=lambda one: usual_width(one)[0])
        rows, width = read(text, delimiter), usual_width(delimiter)[1]
    except csv.Error as error:
        raise ToolError(Failure.PARSE_ERROR, f"{path} is not a table: {error}.") from None
    # A title, saved from a spreadsheet, fills only its first cell.
    start = next((n for n, row in enumerate(rows) if width == 1 or (len(row) >= width and any(row[1:]))), None)
    if start is None:
        raise ToolError(Failure.PARSE_ERROR, f"{path} has no rows.")
    header, body = rows[start], rows[start + 1 :]
    if long := next((n for n, row in enumerate(body, 1) if any(row[len(header) :])), None):
        raise ToolError(Failure.PARSE_ERROR, f"Row {long} of {path} has more cells than its header.", "Mend that row.")
    return header, body, [f"The first {start} rows are taken for a title."] * bool(start)


def _numbers(cells: list[str]) -> list[list[float]]:
    """Each way in which all the cells can be read as numbers."""
    plain = [re.sub(r"(?<=\d)[ \u00a0\u202f'](?=\d{3}\b)", "", cell).replace("\u2212", "-") for cell in cells]
    if not plain or not all(re.match(r"[-+]?[.,]?\d", cell) and len(cell) < 40 for cell in plain):
        return []
    readings = []
    if all(map(_POINT.fullmatch, plain)):
        readings.append([float(cell.replace(",", "")) for cell in plain])
    if all(map(_COMMA.fullmatch, plain)) and (not readings or any("," in cell for cell in plain)):
        readings.append([float(cell.replace(".", "").replace(",", ".")) for cell in plain])
    return readings
