"""This module finds the tables in a text, and splits the text so that each piece of a table has the table's header."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import PurePath
from statistics import mode
from typing import NamedTuple

from agent.text import split_text

DELIMITED_SUFFIXES = (".csv", ".tsv")
MAX_SAMPLED_RECORDS = 50
MAX_TITLE_CHARACTERS = 100
_DELIMITERS = "\t;,|"
_MARKDOWN_RULE = re.compile(r"[\s|:-]*")


class Table(NamedTuple):
    """This is a table in a text. Its header and then its rows are an exact slice of that text."""

    start: int
    title: str
    """This is the line of the last heading before the table, such as a sheet's name, or is empty."""
    header: str
    rows: list[str]


class Chunk(NamedTuple):
    """This is a piece of a text. One that begins in the middle of a table has that table's `header` too."""

    text: str
    header: str = ""


def is_delimited(name: str) -> bool:
    """Return whether a file's name says that the whole file is one table."""
    return PurePath(name).suffix.lower() in DELIMITED_SUFFIXES


def find_tables(text: str, *, delimited: bool) -> list[Table]:
    """Return the one table of a CSV or TSV text if `delimited` is set, and otherwise the text's Markdown tables."""
    if delimited:
        return _find_delimited_table(text)
    return list(_find_markdown_tables(text)) if "|" in text else []


def split_keeping_headers(text: str, max_characters: int, *, delimited: bool) -> list[Chunk]:
    """Split a text into chunks, and its tables between their rows. Joined, the chunks' texts are the text again."""
    tables = find_tables(text, delimited=delimited)
    if not tables:
        return [Chunk(piece) for piece in split_text(text, max_characters)]
    chunks: list[Chunk] = []
    position = 0
    for table in tables:
        chunks += map(Chunk, split_text(text[position : table.start], max_characters))
        chunks += _split_table(table, max_characters)
        position = table.start + len(table.header) + sum(map(len, table.rows))
    chunks += map(Chunk, split_text(text[position:], max_characters))
    return _join_short_chunks(chunks, max_characters)


def _split_table(table: Table, max_characters: int) -> list[Chunk]:
    """Return a chunk for each row, with the header in the first. A row that is longer than a chunk is split."""
    header = table.title + table.header
    if len(header) > max_characters:
        header = header[:max_characters] + "\n"
    first_row, *other_rows = [piece for row in table.rows for piece in split_text(row, max_characters)]
    *header_pieces, header_end = split_text(table.header, max_characters)
    return [*map(Chunk, header_pieces), Chunk(header_end + first_row), *(Chunk(row, header) for row in other_rows)]


def _join_short_chunks(chunks: list[Chunk], max_characters: int) -> list[Chunk]:
    joined = chunks[:1]
    for chunk in chunks[1:]:
        last = joined[-1]
        # A very wide header may take a chunk past its limit, or there would be no room for rows.
        room = max(max_characters - len(last.header), max_characters // 2) - len(last.text)
        if len(chunk.text) <= room or chunk.text.isspace():
            joined[-1] = Chunk(last.text + chunk.text, last.header)
        else:
            joined.append(chunk)
    return joined


def _find_markdown_tables(text: str) -> Iterator[Table]:
    lines = _split_lines(text)
    title = ""
    position = 0
    number = 0
    while number < len(lines):
        line = lines[number]
        end = number + 1
        if line.startswith("#") and len(line) <= MAX_TITLE_CHARACTERS:
            title = line
        elif "|" in line and end < len(lines) and _is_rule(lines[end]):
            end += 1
            while end < len(lines) and "|" in lines[end]:
                end += 1
            rows = lines[number + 2 : end]
            if rows:
                yield Table(position, title, line + lines[number + 1], rows)
        position += sum(map(len, lines[number:end]))
        number = end


def _is_rule(line: str) -> bool:
    """Return whether a line is the row of dashes under a Markdown table's header."""
    return "|" in line and "-" in line and bool(_MARKDOWN_RULE.fullmatch(line))


def _find_delimited_table(text: str) -> list[Table]:
    """Return the table, whose header is the first record that is as wide as most are. Titles may come before it."""
    lines = _split_lines(text)
    try:
        delimiter = max(_DELIMITERS, key=lambda candidate: mode(_sample_widths(lines, candidate)))
        widths = _sample_widths(lines, delimiter)
        reader = csv.reader(lines, delimiter=delimiter)
        ends = [0, *(reader.line_num for _ in reader)]
    except csv.Error:
        return []
    records = ["".join(lines[start:end]) for start, end in pairwise(ends)]
    usual_width = mode(widths)
    header_number = next(number for number, width in enumerate(widths) if width >= usual_width)
    rows = records[header_number + 1 :]
    if not rows:
        return []
    return [Table(sum(map(len, records[:header_number])), "", records[header_number], rows)]


def _sample_widths(lines: list[str], delimiter: str) -> list[int]:
    """Return how many cells of each of the first records hold something."""
    records = islice(csv.reader(lines, delimiter=delimiter), MAX_SAMPLED_RECORDS)
    return [len(record) - record.count("") for record in records] or [0]


def _split_lines(text: str) -> list[str]:
    """Return the lines with their endings. `str.splitlines` would also split at characters that a cell may hold."""
    return io.StringIO(text, newline="").readlines()
