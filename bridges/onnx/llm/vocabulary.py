"""This module wraps a model's tokenizer: it turns text into token ids, and an id into its bytes."""

import re
from itertools import takewhile
from pathlib import Path

from tokenizers import Tokenizer, decoders


def byte_alphabet() -> dict[str, int]:
    """Return the byte that each character of a byte-level BPE vocabulary stands for.

    A printable byte is written as itself, and the rest as the characters from U+0100 on.
    """
    printable = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    others = [byte for byte in range(0x100) if byte not in printable]
    return {chr(byte): byte for byte in printable} | {chr(0x100 + n): byte for n, byte in enumerate(others)}


class Vocabulary:
    """This class reads a tokenizer.json of the byte-level BPE or the SentencePiece kind."""

    def __init__(self, path: Path) -> None:
        tokenizer = Tokenizer.from_str(path.read_text("utf-8-sig"))
        self._is_byte_level = isinstance(tokenizer.decoder, decoders.ByteLevel)
        self._tokenizer = tokenizer.compile()
        self._alphabet = byte_alphabet()
        self._added = self._tokenizer.added_tokens
        self._starts: dict[bytes, list[int]] = {}
        self.special = {added.content: token for token, added in self._added.items() if added.special}
        self.added_tokens = {added.content: token for token, added in self._added.items()}
        self.longest_token = max(map(len, self._tokenizer.get_vocab()))

    def encode(self, text: str) -> list[int]:
        """Encode plain text, in which the spelling of a special token means nothing special."""
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        ).ids

    def encode_raw(self, text: str) -> list[int]:
        """Encode a prompt that its author has formatted, in which the spelling of a special token is that token."""
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=False, padding=None, truncation=None
        ).ids

    def start_tokens(self) -> list[int]:
        """Return the special tokens that the tokenizer puts before a document, such as Llama's `<s>`."""
        tokens = self._tokenizer.encode("a", add_special_tokens=True, padding=None, truncation=None).ids
        return list(takewhile(self.is_added, tokens))

    def encode_continuation(self, text: str) -> list[int]:
        """Encode text that follows other text. SentencePiece would put a space before it."""
        if self._is_byte_level:
            return self.encode(text)
        newline = self.encode("\n")
        return self.encode(f"\n{text}")[len(newline) :]

    def is_added(self, token: int) -> bool:
        """Return whether a token was added to the learnt vocabulary, as a marker such as `<tool_call>` is."""
        return token in self._added

    def first_tokens_of(self, text: bytes) -> list[int]:
        """Return the tokens with which `text` could begin."""
        if text not in self._starts:
            spellings = ((token, self.bytes_of(token)) for token in self._tokenizer.get_vocab().values())
            self._starts[text] = [token for token, spelling in spellings if spelling and text.startswith(spelling)]
        return self._starts[text]

    def bytes_of(self, token: int, *, opens_text: bool = False) -> bytes:
        """Return what a token adds to a reply, which can be part of a character. A special token adds nothing."""
        added = self._added.get(token)
        if added:
            return b"" if added.special else added.content.encode()
        spelling = self._tokenizer.id_to_token(token) or ""
        if self._is_byte_level:
            return bytes(self._alphabet[letter] for letter in spelling)
        # SentencePiece writes a space as U+2581, and puts one before a text's first word.
        if opens_text:
            spelling = spelling.removeprefix("\u2581")
        byte = re.fullmatch("<0x([0-9A-F]{2})>", spelling)
        return bytes.fromhex(byte[1]) if byte else spelling.replace("\u2581", " ").encode()

    def label(self, token: int) -> str:
        """Return the text that stands for a token in log probabilities."""
        added = self._added.get(token)
        if added:
            return added.content
        return self.bytes_of(token).decode(errors="backslashreplace")
