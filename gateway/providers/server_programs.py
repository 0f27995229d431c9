"""This module recognises well-known servers in a row's `command`, and reads their models' names from it."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import NamedTuple


class _Program(NamedTuple):
    prefix: str
    """This is the built-in row that has the program's quirks."""
    name_options: tuple[str, ...]
    """The first of these that the command has is followed by the model's name."""
    file_options: tuple[str, ...] = ()
    """Failing that, one of these is followed by a file, whose name is the model's."""


_PROGRAMS = {
    "llama-server": _Program("llamacpp", ("--alias", "-a", "--hf-repo", "-hf", "-hfr"), ("--model", "-m")),
    "vllm": _Program("vllm", ("--served-model-name", "--model", "serve")),
}


def find_built_in_prefix(command: Sequence[str]) -> str | None:
    """Return the prefix of the built-in row for the program that the command runs, if there is one."""
    program, _ = _find_program(command)
    return program.prefix if program else None


def read_model_names(command: Sequence[str]) -> tuple[str, ...]:
    """Return the names that a well-known server will give its model, or none if the command does not tell."""
    program, arguments = _find_program(command)
    if not program:
        return ()
    value_by_option = dict(read_options(arguments))
    for option in program.name_options:
        if option in value_by_option:
            return tuple(name.strip() for name in value_by_option[option].split(","))
    for option in program.file_options:
        if option in value_by_option:
            return (_file_name(value_by_option[option]),)
    return ()


def read_options(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Return each word that a value follows, with that value. `--name=value` counts as two words."""
    words = []
    for argument in arguments:
        words += argument.split("=", 1) if argument.startswith("--") else [argument]
    return [(option, value) for option, value in pairwise(words) if not value.startswith("-")]


def _find_program(command: Sequence[str]) -> tuple[_Program | None, Sequence[str]]:
    """Return the well-known program and its arguments. A launcher such as `uvx` or `nice` may come before it."""
    for position, word in enumerate(command):
        program = _PROGRAMS.get(_file_name(word).removesuffix(".exe"))
        if program:
            return program, command[position + 1 :]
    return None, ()


def _file_name(path: str) -> str:
    """Return the last part of a path, whichever kind of slash it has."""
    return PureWindowsPath(path).name
