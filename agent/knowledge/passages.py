"""This module splits a document into passages that can be cited."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from agent.knowledge.tables import split_keeping_headers

MAX_PASSAGE_CHARACTERS = 1000
"""This is about the 256 tokens that MiniLM was trained on."""

_END_OF_HEADER = "\x1e"
"""In a stored passage, this character follows a table's header that is repeated from an earlier passage."""

Unit = Literal["page", "line", "part"]


class Passage(NamedTuple):
    """This class holds a piece of a document, and its place there, such as `page 3` or `lines 10-24`."""

    place: str
    text: str


def split_into_passages(sections: list[str], unit: Unit, *, delimited: bool = False) -> Iterator[Passage]:
    """Yield the passages of a document, whose sections are the pages of a PDF, or else its one text.

    `unit` says how places are given: `page` for a PDF, `line` for a text file, and `part` for any other document.
    `delimited` says that the text is CSV or TSV.
    """
    for section_number, section in enumerate(sections, 1):
        line_number = 1
        text = section.replace(_END_OF_HEADER, " ")
        chunks = split_keeping_headers(text, MAX_PASSAGE_CHARACTERS, delimited=delimited)
        for chunk_number, (chunk, header) in enumerate(chunks, 1):
            if unit == "page":
                place = f"page {section_number}"
            elif unit == "part":
                place = f"part {chunk_number}"
            else:
                place = _describe_lines(chunk, line_number)
            yield Passage(place, header + _END_OF_HEADER + chunk if header else chunk)
            line_number += chunk.count("\n")


def with_header(passage: Passage) -> str:
    """Return a passage's text to be read alone, under the header of the table in which it begins."""
    return passage.text.replace(_END_OF_HEADER, "")


def without_header(passage: Passage) -> str:
    """Return only the passage's own part of its document."""
    return passage.text.rpartition(_END_OF_HEADER)[2]


def _describe_lines(chunk: str, start_line: int) -> str:
    """Return the lines that a chunk covers, without the blank lines at its ends."""
    leading_space = chunk.removesuffix(chunk.lstrip())
    first_line = start_line + leading_space.count("\n")
    last_line = first_line + chunk.strip().count("\n")
    if first_line == last_line:
        return f"line {first_line}"
    return f"lines {first_line}-{last_line}"
