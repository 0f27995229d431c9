"""This module reads a PDF's page that has columns or a table: column by column, with each table kept whole."""

import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

import pdfplumber
from pdfplumber.utils.clustering import cluster_objects

MIN_PROSE_WORDS = 4
MIN_PROSE_WIDTH_EMS = 8
MIN_UNSPACED_PROSE_WIDTH_EMS = 14
"""A line this wide is prose however few spaces it has, since Chinese and Japanese have none."""
MIN_COLUMN_LINES = 3
MIN_CELL_GAP_EMS = 0.8
MAX_INDENT_EMS = 2
MAX_GUTTERS_TRIED = 12
MAX_RULES = 2000
"""A page with more lines and edges than this holds a drawing, in which a search for tables would take too long."""
_LINE_TOLERANCE_POINTS = 3
_WORD_GAP_EMS = 0.15
_LIST_MARKER = re.compile(r"[•◦▪*\u2013-]|\(cid:\d+\)|\(?\w{1,2}[.)]|\[\d+\]")


class _Fragment(NamedTuple):
    """This is a run of words with no wide gap in it, or a whole ruled table as Markdown. Distances are in points."""

    text: str
    left: float
    right: float
    top: float
    height: float
    is_table: bool = False


_Line: TypeAlias = list[_Fragment]
"""These fragments are at one height on the page, from left to right."""


class _Band(NamedTuple):
    """These are consecutive lines, which are either in columns or across the whole width."""

    lines: list[_Line]
    has_columns: bool


def read_columns(single_page_pdf: bytes) -> str | None:
    """Return the page as Markdown, or None if MarkItDown can read it.

    MarkItDown reads across columns of prose, may read a table down its columns, and does not escape a bar in a cell.
    """
    with pdfplumber.open(io.BytesIO(single_page_pdf)) as document:
        page = document.pages[0]
        tables = _find_ruled_tables(page)
        words = page.extract_words(x_tolerance_ratio=_WORD_GAP_EMS)
        words = [word for word in words if not any(_is_inside(word, table) for table in tables)]
    lines = _group_into_lines([*tables, *_join_words([word for word in words if word["upright"]])])
    has_table = any("| --- |" in block for block in _format_lines(lines))
    if _find_gutter(lines) is None and not has_table:
        return None
    turned_text = " ".join(word["text"] for word in words if not word["upright"])
    return "\n\n".join([*_read_region(lines), turned_text]).strip()


def _find_ruled_tables(page: Any) -> list[_Fragment]:
    if len(page.edges) > MAX_RULES:
        return []
    tables = []
    for table in page.find_tables():
        rows = [[cell or "" for cell in row] for row in table.extract(x_tolerance_ratio=_WORD_GAP_EMS)]
        cells = [cell for row in rows for cell in row]
        # A frame has a single row or column, and a chart's grid is mostly empty.
        if len(rows) > 1 and len(rows[0]) > 1 and cells.count("") < len(cells) / 2:
            left, top, right, bottom = table.bbox
            tables.append(_Fragment(_format_table(rows), left, right, top, bottom - top, is_table=True))
    return tables


def _is_inside(word: dict[str, Any], table: _Fragment) -> bool:
    x = (word["x0"] + word["x1"]) / 2
    y = (word["top"] + word["bottom"]) / 2
    return bool(table.left <= x < table.right and table.top <= y < table.top + table.height)


def _join_words(words: list[dict[str, Any]]) -> list[_Fragment]:
    fragments = []
    for line_words in cluster_objects(words, "top", _LINE_TOLERANCE_POINTS):
        line: _Line = []
        for word in sorted(line_words, key=lambda word: word["x0"]):
            fragment = _Fragment(word["text"], word["x0"], word["x1"], word["top"], word["height"])
            if line and _continues(line[-1], fragment):
                line[-1] = line[-1]._replace(text=f"{line[-1].text} {fragment.text}", right=fragment.right)
            else:
                line.append(fragment)
        fragments += line
    return fragments


def _continues(fragment: _Fragment, word: _Fragment) -> bool:
    """Return whether a word belongs to the fragment on its left. A list's marker may stand further off."""
    max_gap_ems = MAX_INDENT_EMS if _LIST_MARKER.fullmatch(fragment.text) else MIN_CELL_GAP_EMS
    return word.left - fragment.right < max_gap_ems * word.height


def _group_into_lines(fragments: list[_Fragment]) -> list[_Line]:
    items: list[Any] = fragments  # pdfplumber's annotations leave out named tuples.
    lines = cluster_objects(items, lambda fragment: fragment.top, _LINE_TOLERANCE_POINTS)
    return [sorted(line, key=lambda fragment: fragment.left) for line in lines]


def _read_region(lines: list[_Line]) -> list[str]:
    """Return the paragraphs and tables of a page or of a column, which may itself have columns, in reading order."""
    gutter = _find_gutter(lines)
    if gutter is None:
        return _format_lines(lines)
    blocks = []
    for band in _split_into_bands(lines, gutter):
        if not band.has_columns:
            blocks += _format_lines(band.lines)
            continue
        for side in zip(*(_split_line(line, gutter) for line in band.lines), strict=True):
            blocks += _read_region(_group_into_lines([fragment for line in side for fragment in line]))
    return blocks


def _find_gutter(lines: list[_Line]) -> float | None:
    """Return the x that divides the most prose into columns, or None if there are no columns."""
    left_edges = Counter(int(fragment.left) - 1 for line in lines for fragment in line)
    best_gutter = None
    best_count = 0
    for gutter, _ in left_edges.most_common(MAX_GUTTERS_TRIED):
        bands = _split_into_bands(lines, gutter)
        pairs = [_split_line(line, gutter) for band in bands if band.has_columns for line in band.lines]
        left_count = len([left for left, _ in pairs if _is_prose(left)])
        # Only lines that start at the gutter count, or a centred title would draw the gutter to its own left edge.
        right_count = len([right for _, right in pairs if _is_prose(right) and _starts_at(right, gutter)])
        if max(left_count, right_count) >= MIN_COLUMN_LINES and left_count + right_count > best_count:
            best_gutter = gutter
            best_count = left_count + right_count
    return best_gutter


def _split_into_bands(lines: list[_Line], gutter: float) -> list[_Band]:
    is_wide = [_crosses(line, gutter) for line in lines]
    for start in range(len(lines)):
        for number in range(start, start + _count_wide_table_rows(lines[start:], gutter)):
            is_wide[number] = True
    bands = []
    for is_wide_band, numbers in groupby(range(len(lines)), key=lambda number: is_wide[number]):
        band_lines = [lines[number] for number in numbers]
        bands.append(_Band(band_lines, has_columns=not is_wide_band and _has_columns(band_lines, gutter)))
    return bands


def _count_wide_table_rows(lines: list[_Line], gutter: float) -> int:
    """Return how many of the first lines are a table across both columns, whose cells may all miss the gutter."""
    header = lines[0]
    sides = _split_line(header, gutter)
    if not all(sides) or any(_is_prose(side) or side[-1].text.endswith(".") for side in sides):
        return 0
    count = 1
    for line in lines[1:]:
        if len(line) < 2 or all(map(_is_prose, _split_line(line, gutter))):
            break
        count += 1
    min_rows = 2 if len(header) > 2 else 3
    return count if count >= min_rows else 0


def _has_columns(lines: list[_Line], gutter: float) -> bool:
    """Return whether there is prose on both sides of the gutter, or prose that runs on beside a table."""
    pairs = [_split_line(line, gutter) for line in lines]
    left_count = len([left for left, _ in pairs if _is_prose(left)])
    right_count = len([right for _, right in pairs if _is_prose(right)])
    if min(left_count, right_count) >= 2:
        return True
    return _runs_past_table(pairs) or _runs_past_table([(right, left) for left, right in pairs])


def _runs_past_table(pairs: list[tuple[_Line, _Line]]) -> bool:
    """Return whether the first sides are prose that takes no notice of a table's rows on the second sides.

    In a table with one wordy column, by contrast, that column's text starts afresh in each row.
    """
    prose = " ".join(text[0].text for text, _ in pairs if _is_prose(text))
    beside_rows = [text for text, row in pairs if len(row) > 1 or (row and row[0].is_table)]
    fresh_starts = [text for text in beside_rows if text and not text[0].text[0].islower()]
    return prose.count(". ") >= 2 and len(fresh_starts) < len(beside_rows) / 2


def _starts_at(line: _Line, gutter: float) -> bool:
    return line[0].left - gutter < MAX_INDENT_EMS * line[0].height


def _crosses(line: _Line, gutter: float) -> bool:
    return any(fragment.left < gutter < fragment.right for fragment in line)


def _split_line(line: _Line, gutter: float) -> tuple[_Line, _Line]:
    left = [fragment for fragment in line if fragment.left < gutter]
    return left, line[len(left) :]


def _is_prose(line: _Line) -> bool:
    """Return whether a line has fragments, and each is too long to be taken for a table's cell."""
    for fragment in line:
        has_words = len(fragment.text.split()) >= MIN_PROSE_WORDS
        min_width_ems = MIN_PROSE_WIDTH_EMS if has_words else MIN_UNSPACED_PROSE_WIDTH_EMS
        if fragment.is_table or fragment.right - fragment.left < min_width_ems * fragment.height:
            return False
    return bool(line)


def _format_lines(lines: list[_Line]) -> list[str]:
    """Return lines that are read across as blocks of Markdown. Lines whose gaps line up become a table."""
    blocks = []
    for has_cells, group in groupby(lines, key=lambda line: len(line) > 1):
        block_lines = list(group)
        fragments = [fragment for line in block_lines for fragment in line]
        edges = _find_column_edges(fragments)
        has_ruled_table = any(fragment.is_table for fragment in fragments)
        if has_cells and len(block_lines) > 1 and len(edges) > 1 and not has_ruled_table:
            blocks.append(_format_table([_fill_cells(line, edges) for line in block_lines]))
        else:
            blocks.append(_format_text(block_lines))
    return blocks


def _format_text(lines: list[_Line]) -> str:
    texts = []
    previous = lines[0][0]
    for line in lines:
        if line[0].top - previous.top > 2 * previous.height:
            texts.append("")
        texts.append(" ".join(f"\n\n{part.text}\n\n" if part.is_table else part.text for part in line))
        previous = line[0]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(texts)).strip()


def _find_column_edges(fragments: list[_Fragment]) -> list[float]:
    """Return the right edge of each column. Fragments that overlap from side to side are in one column."""
    edges: list[float] = []
    for fragment in sorted(fragments, key=lambda fragment: fragment.left):
        if edges and fragment.left <= edges[-1]:
            edges[-1] = max(edges[-1], fragment.right)
        else:
            edges.append(fragment.right)
    return edges


def _fill_cells(line: _Line, edges: list[float]) -> list[str]:
    cells = [""] * len(edges)
    for fragment in line:
        column = next(number for number, edge in enumerate(edges) if fragment.right <= edge)
        cells[column] += f" {fragment.text}"
    return cells


def _format_table(rows: list[list[str]]) -> str:
    header, *body = rows
    return "\n".join(map(_format_row, [header, ["---"] * len(header), *body]))


def _format_row(cells: Iterable[str]) -> str:
    texts = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
    return f"| {' | '.join(texts)} |"
