"""This module holds what a reader of files hands to the loader."""

from dataclasses import dataclass

import pandas as pd

from bridges.work.tables.layout import Header


@dataclass
class Cells:
    """A file's cells below its header. The frame's columns are numbered, and most have no type yet."""

    frame: pd.DataFrame
    header: Header
    notes: list[str]
    delimiter: str = ""
    sheets: tuple[str, ...] = ()
    is_typed: bool = False
    """This is true if the file gives each column its type, so that nothing is left to infer."""
