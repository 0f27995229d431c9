"""Tools that boil a file down with no model."""

import csv
import io
import re
from collections import Counter
from statistics import fmean
from unicodedata import normalize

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
    cells = [[row[number].strip() if number < len(row) else "" for row in rows] for number in range(len(header))]
    given = [[cell for cell in column if cell.lower() not in _MISSING] for column in cells]
    readings = [_numbers(column) for column in given]
    # A column that can be read in only one way shows which decimal mark the whole table has.
    marks = {next(iter(one)) for one in readings if len(one) == 1}
    columns = []
    for name, values, ways in zip(header, given, readings, strict=True):
        column: Json = {"name": name.strip(), "type": "text", "missing": len(rows) - len(values)}
        column |= {"distinct": len(set(values)), "min": None, "max": None, "mean": None}
        if len(set(map(tuple, ways.values()))) > 1:
            ways = {mark: ways[mark] for mark in marks or ({"."} if "," not in "".join(values) else ways)}
        if len(set(map(tuple, ways.values()))) == 1:
            column |= _statistics(next(iter(ways.values())))
        elif ways:
            assumptions.append(f"'{name}' is left as text, since '{values[0]}' and its like can be read in two ways.")
        elif sum(bool(re.match(r"\W{0,2}\d", cell)) for cell in values[:1000]) * 2 > len(values[:1000]):
            odd = next((cell for cell in values if not _numbers([cell])), values[0])
            assumptions.append(f"'{name}' is left as text, since '{odd[:50]}' is not a plain number.")
        if name.strip() or values:
            columns.append(column)
    return {"rows": len(rows), "columns": columns, "assumptions": assumptions}


def _statistics(values: list[float]) -> Json:
    kind = int if all(value.is_integer() for value in values) else float
    figures = {"min": kind(min(values)), "max": kind(max(values)), "mean": round(fmean(values), 10)}
    return {"type": "integer" if kind is int else "number", **figures}


def _table(text: str, path: str) -> tuple[list[str], list[list[str]], list[str]]:
    text = re.sub(r"\A\s*```\w*\n|\n```\s*\Z", "", text)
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
    assumptions = [f"The first {start} rows are taken for a title."] * bool(start)
    if body and re.fullmatch(r"(grand )?totals?:?|sum", next(filter(str.strip, body[-1])).strip().lower()):
        return header, body[:-1], [*assumptions, "The last row is taken for a total, and left out."]
    return header, body, assumptions


def _numbers(cells: list[str]) -> dict[str, list[float]]:
    """The cells as numbers, under each decimal mark with which they can all be read."""
    plain = [re.sub(r"(?<=\d)[ '](?=\d{3}\b)", "", normalize("NFKC", cell)).replace("\u2212", "-") for cell in cells]
    if not plain or not all(re.match(r"[-+]?[.,]?\d", cell) and len(cell) < 40 for cell in plain):
        return {}
    return {
        mark: [float(cell.replace(thousands, "").replace(mark, ".")) for cell in plain]
        for mark, thousands, form in ((".", ",", _POINT), (",", ".", _COMMA))
        if all(map(form.fullmatch, plain))
    }
