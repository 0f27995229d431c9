"""This module holds what a user can tell the loader about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """Each option that is left at its default is inferred from the file."""

    sheet: str = ""
    decimal: str = ""
    day_first: bool | None = None
    encoding: str = ""
    table_number: int = 1
    """This chooses among the tables that stand one under another, counted from 1."""
    as_written: bool = False
    """This turns the guesses off. The first row is the header, every row is kept, and only plain numbers are parsed."""
