"""This module removes the rows of a table that hold no data: empty rows, repeated headers and footnotes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bridges.work.tables.columns import to_integers_if_whole

MAX_FOOTER_ROWS = 10
_FOOTNOTE = re.compile(r"```|[*#\x1a\0].*|\(?\d+ rows?.*|\S+ \S+ \S.*|\w+: .*|(?i:(grand )?totals?:?)", re.DOTALL)
_FOOTNOTE_MARK = re.compile(r"^\W|: |\d rows?|^(?i:(grand )?totals?:?)$")


def find_blanks(cells: "pd.Series[Any]") -> Any:
    """Return an array that is true for each empty cell."""
    if cells.dtype.kind == "O":
        return cells.isin(["", " ", "\xa0"]).to_numpy()
    return cells.isna().to_numpy()


def drop_empty_and_header_rows(frame: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    """Return the table without its empty rows, and without the rows that repeat the header."""
    empty_rows = np.arange(len(frame))
    header_rows = np.arange(len(frame))
    # Each column narrows the candidates. Columns of numbers go first, because they are the quickest to test.
    for column in sorted(frame.columns, key=lambda column: frame[column].dtype.kind == "O"):
        empty_rows = empty_rows[find_blanks(frame[column].iloc[empty_rows])]
        name = names[int(column)]
        if name:
            header_rows = header_rows[(frame[column].iloc[header_rows] == name).to_numpy(bool)]
    dropped = empty_rows
    if any(names) and len(header_rows):
        notes.append(f"The header comes {len(header_rows)} more time(s), and is left out.")
        dropped = np.union1d(empty_rows, header_rows)
    if not len(dropped):
        return frame
    # An empty row makes pandas read a column of integers as floats.
    return frame.drop(index=pd.Index(dropped)).apply(to_integers_if_whole)


def drop_footer(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Return the table without the footnotes and closing fence at its end."""
    for _ in range(min(MAX_FOOTER_ROWS, len(frame) - 1)):
        texts = [str(cell).strip() for cell in frame.iloc[-1] if pd.notna(cell)]
        cells = [text for text in texts if text]
        if len(cells) == 1 and _is_footnote(frame, cells[0]):
            notes.append(f"A last row is left out as a note: '{cells[0][:80]}'.")
        elif cells not in ([], ["```"]):
            break
        frame = frame.iloc[:-1]
    return frame


def _is_footnote(frame: pd.DataFrame, text: str) -> bool:
    """Return whether a text that stands alone in the last row is a note.

    A name such as 'Ana de Souza' may stand alone in a row of data. A note is marked, or is longer than the others.
    """
    if frame.shape[1] <= 1 or not _FOOTNOTE.fullmatch(text):
        return False
    if _FOOTNOTE_MARK.search(text):
        return True
    end = -MAX_FOOTER_ROWS if len(frame) > 20 else len(frame) // 2 + 1
    first_cells = frame.iloc[:200, 0].iloc[:end]
    return bool(len(text) > 1.5 * first_cells.astype(str).str.len().max())
