"""The functions here shorten and split text, and find the file names in it."""

import math
import re

_BREAKS = ("\n#", "\n\n", "\n", ". ", " ")
"""The places where text may be split, the best first: a heading, a paragraph, a line, a sentence and a word."""

URL_PATTERN = re.compile(r"(https?)://\S+")
# A match starts only where a run of such characters does, or a long word would be searched once for each hyphen.
FILE_NAME_PATTERN = re.compile(r"(?<![\w./-])[./-]*+(?P<name>[\w./-]*\w(?P<suffix>\.[A-Za-z]\w{0,6}))\b")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[^a-z\s])|\n")
_PROHIBITION = re.compile(r"\b(do not|don't|never|no need to)\b([^.?!;\n]|\.\w)*", re.IGNORECASE)


def split_sentences(text: str) -> list[str]:
    """Split the text at the ends of its sentences and of its lines."""
    return _SENTENCE_END.split(text)


def without_prohibitions(text: str) -> str:
    """Return the text without its clauses such as "do not plot it", whose words name what is not wanted."""
    return _PROHIBITION.sub(" ", text)


def with_plain_newlines(text: str) -> str:
    """Return the text with every line ending as LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def replace_surrogates(text: str) -> str:
    """Return the text with a question mark for each lone surrogate, which UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()


def truncate_middle(text: str, max_characters: int) -> str:
    """Shorten the text by replacing its middle with a note. The end stays, since a command reports its result there."""
    if len(text) <= max_characters:
        return text
    head_length = max_characters * 2 // 3
    tail_length = max(max_characters // 3, 1)
    omitted = len(text) - head_length - tail_length
    return f"{text[:head_length]}\n[… {omitted:,} characters left out …]\n{text[-tail_length:]}"


def split_text(text: str, max_characters: int) -> list[str]:
    """Split the text at natural breaks into chunks of about equal length. Joined, the chunks are the text again."""
    if not text:
        return []
    chunks = []
    start = 0
    while len(text) - start > max_characters:
        end = _find_chunk_end(text, start, max_characters)
        chunks.append(text[start:end])
        start = end
    chunks.append(text[start:])
    return chunks


def _find_chunk_end(text: str, start: int, max_characters: int) -> int:
    """Return where the chunk that begins at `start` ends: at the best break within a third of its ideal length."""
    remaining = len(text) - start
    chunk_count = math.ceil(remaining / max_characters)
    ideal_length = remaining // chunk_count
    earliest = start + ideal_length * 2 // 3
    latest = start + min(max_characters, ideal_length * 4 // 3)
    for separator in _BREAKS:
        position = text.rfind(separator, earliest, latest)
        if position > start:
            # A heading's `#` belongs to the next chunk.
            return position + len(separator.rstrip("#"))
    return start + max(ideal_length, 1)


def suffixes_in(text: str) -> set[str]:
    """Return the lower-case suffixes of the file names in the text, without those in URLs."""
    without_urls = URL_PATTERN.sub(" ", text)
    return {match["suffix"].lower() for match in FILE_NAME_PATTERN.finditer(without_urls)}
