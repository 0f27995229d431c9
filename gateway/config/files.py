"""The user's settings files, read as editors really save them."""

import io
import tomllib
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream

from agent.text import with_plain_newlines
from bridges.text.decoding import decode_text

MAX_FILE_BYTES = 1024 * 1024
_PASTED = set("\u00a0\u2018\u2019\u201c\u201d")


class ConfigError(Exception):
    """A mistake in the settings. The message says where it is, and never repeats a value that may be a key."""


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        pasted = " It has no-break spaces or curly quotes, as text from a web page does." if _PASTED & set(text) else ""
        raise ConfigError(f"{path} is not valid TOML: {error}.{pasted}") from error


def read_env_file(path: Path) -> dict[str, str]:
    """Values are taken as written: a `$` in a key is not a reference."""
    variables = {}
    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise ConfigError(f"{path}, line {line}: expected NAME=value.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path} is larger than 1 MB, so it is not a settings file.")
    return with_plain_newlines(decode_text(data))
