"""This module reads the user's settings files, whatever encoding and line endings their editor saved them with."""

import io
import tomllib
from pathlib import Path
from typing import Any

from dotenv.parser import Binding, parse_stream

from agent.text import with_plain_newlines
from bridges.text.decoding import decode_text

MAX_FILE_BYTES = 1024 * 1024
_WEB_PAGE_CHARACTERS = set("\u00a0\u2018\u2019\u201c\u201d")
"""The no-break space and the curly quotes come with pasted text, and look like the characters that TOML needs."""


class ConfigError(Exception):
    """The settings have a mistake. The message says where it is, and never repeats a value that may be a key."""


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Return the contents of a TOML file, or raise `ConfigError`."""
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = f"{path} is not valid TOML: {error}."
        if _WEB_PAGE_CHARACTERS & set(text):
            message += " It has no-break spaces or curly quotes, as text from a web page does."
        raise ConfigError(message) from error


def parse_env_file(text: str, path: Path) -> dict[str, str]:
    """Return the variables of an env file, or raise `ConfigError`. A `$` is kept as it is, since a key may hold one."""
    variables = {}
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or (binding.key and binding.value is None):
            raise ConfigError(f"{path}, line {_line_number(binding)}: expected NAME=value.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables


def _line_number(binding: Binding) -> int:
    """Return the line of a binding's own text. The parser counts the blank lines before it as part of the binding."""
    text = binding.original.string
    leading_space = text.removesuffix(text.lstrip())
    return binding.original.line + leading_space.count("\n")


def read_text(path: Path) -> str:
    """Return the text of a settings file with plain newlines. Raise `ConfigError` if it is unreadable or too large."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is larger than 1 MB, so it is not a settings file.")
    return with_plain_newlines(decode_text(data))
