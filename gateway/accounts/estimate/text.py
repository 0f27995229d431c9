"""This module estimates the tokens of a text closely, without a tokenizer.

Tokenizers split a text into words, numbers and runs of punctuation, so counting those is much closer than dividing its
length. Each count is one pass of `bytes.count`, which holds up other threads less than a regular expression would.

The estimate follows OpenAI's `o200k_base`. Against tiktoken's counts it gives 0.96 to 1.09 times as many for English
and code, 0.7 to 1.25 for other languages, and half for random letters with no break.
Older tokenizers need several times as many tokens for some scripts.
"""

import math
import string

_TOKENS_BY_PATTERN = {
    b" a": 1.05,  # A word begins.
    b" A": 1.15,
    b".a": 0.7,  # A mark often joins the word after it.
    b".A": 1.0,
    b"\na": 1.0,
    b"\nA": 1.0,
    b"aA": 1.6,  # The case changes inside a word, as in camelCase and base64.
    b"0a": 1.0,
    b"0A": 1.0,
    b"a": 0.02,
    b"A": 0.15,
    b"a" * 24: 5.5,  # So long a run is no word, and is read in short pieces.
    b"A" * 24: 2.4,
    b"0": 0.25,
    b" 0": 1.5,  # A number never takes in the space before it.
    b".0": 0.7,
    b"\n0": 0.7,
    b"a0": 0.6,
    b"A0": 0.6,
    b".": 0.45,
    b" .": 0.4,
    b"\n": 0.5,
    b"\n ": 0.7,
    b"L": 1.0,  # This is a Latin letter with an accent, which often splits its word.
    b"G": 0.34,  # This is a letter of Greek, Cyrillic, Hebrew, Arabic or a neighbour.
    b"I": 0.42,  # This is a letter of the scripts of India, South East Asia or Georgia.
    b"C": 0.9,  # This is a Chinese, Japanese or Korean character, or a symbol.
    b"E": 2.0,  # This is an emoji or a rare character.
}
"""Each pattern is written in the classes of `_build_class_table`. The weights fit OpenAI's o200k_base."""
_MAX_BYTES_PER_TOKEN = 12
"""Any text, even one of spaces alone, counts at least a token for this many bytes."""


def _build_class_table() -> bytes:
    """Return the table that turns each byte of UTF-8 into its class. A character's first byte tells its script."""
    bytes_by_class = {
        "a": string.ascii_lowercase.encode(),
        "A": string.ascii_uppercase.encode(),
        "0": string.digits.encode(),
        " ": b" \t",
        "\n": b"\r\n",
        "_": range(0x80, 0xC0),
        "L": range(0xC0, 0xCE),
        "G": range(0xCE, 0xE0),
        "I": range(0xE0, 0xE2),
        "C": range(0xE2, 0xF0),
        "E": range(0xF0, 0x100),
    }
    table = bytearray(b"." * 256)
    for name, members in bytes_by_class.items():
        for member in members:
            table[member] = ord(name)
    return bytes(table)


_CLASS_TABLE = _build_class_table()


def estimate_text(text: str) -> int:
    """Return about how many tokens a current model reads in the text."""
    classes = b" " + text.encode(errors="replace").translate(_CLASS_TABLE)
    tokens = sum(classes.count(pattern) * weight for pattern, weight in _TOKENS_BY_PATTERN.items())
    return math.ceil(max(tokens, len(text) / _MAX_BYTES_PER_TOKEN))
