"""This module removes totals, subtotals and averages. A label makes a row a candidate, and its numbers decide."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bridges.work.tables.numbers import read_numbers
from bridges.work.tables.rows import MAX_FOOTER_ROWS, find_blanks

MAX_CANDIDATE_ROWS = 20_000
MAX_UNNAMED_ROWS = 1000
MAX_NAMED_ROWS = 5
MAX_LABEL_CHARACTERS = 60
MAX_ROUNDING_SHARE = 0.005
MIN_TELLING_VALUE = 10
"""A smaller number adds up by chance too often, as the ranks 1, 2 and 3 do."""
MIN_MATCHING_SHARE = 0.25
"""A row of totals may also hold rates and prices, which do not add up."""
_SAMPLE_ROWS = 10_000
_WORDS_BY_STATISTIC = {
    "sum": r"(?:grand |sub-? ?|sous-)?tota(?:ls?|le|les|al|ux|lt)|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|soma"
    r"|suma|somme|razem|ogółem|итого?|всего|overall|all|(?:gesamt|teil)?ergebnis"
    r"|eindtotaal|\w*(?:[合小総总集]計|[合小总]计)",
    "mean": r"average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|m[eé]dia|średnia|среднее|\w*平均",
    "median": "median",
    "min": "min|minimum",
    "max": "max|maximum",
    "count": "count",
    "std": r"std\.? ?dev|stdev|std|sd|standard deviation",
}
_LABEL = re.compile("|".join(rf"\b(?P<{name}>{words})\b" for name, words in _WORDS_BY_STATISTIC.items()), re.IGNORECASE)


def drop_totals(frame: pd.DataFrame, decimal: str, notes: list[str]) -> pd.DataFrame:
    """Return the table without the rows that sum up other rows. A company that is named Total stays."""
    labels = _find_labels(frame)
    if len(labels) > MAX_CANDIDATE_ROWS:
        notes.append(f"Over {MAX_CANDIDATE_ROWS:,} rows are named like totals. They are all kept.")
        return frame
    if not labels:
        return frame
    amounts = _read_amounts(frame, list(labels), decimal)
    dropped = _find_totals(amounts, labels)
    last_row = len(frame) - 1
    if not dropped and last_row in labels and _reads_as_total(labels[last_row][1], is_last=True):
        column = labels[last_row][0]
        headings = _find_group_headings(amounts)
        labels |= {row: (column, str(frame.iloc[row, column])) for row in headings}
        dropped = [*headings, last_row] if headings else []
    if dropped:
        names = _list_labels([labels[row][1] for row in dropped])
        notes.append(f"{len(dropped)} row(s) that sum up other rows are left out: {names}. `as_written` keeps them.")
    kept_rows = sorted(labels.keys() - set(dropped))
    doubtful = [labels[row][1] for row in kept_rows if _reads_as_total(labels[row][1], is_last=row == last_row)]
    if doubtful:
        notes.append(f"{len(doubtful)} row(s) named {_list_labels(doubtful)} do not add up, and are kept as data.")
    return frame.drop(index=frame.index[dropped]) if dropped else frame


def _reads_as_total(label: str, *, is_last: bool) -> bool:
    """Return whether a reader would take a row for a total: by its whole label or, in the last row, by a word of it."""
    match = _LABEL.search(label) if is_last else _LABEL.fullmatch(label.rstrip(":"))
    return match is not None and match.lastgroup == "sum" and match[0].lower() != "all"


def _list_labels(labels: list[str]) -> str:
    names = [f"'{label}'" if label else "a row with no name" for label in dict.fromkeys(labels)]
    if len(names) > MAX_NAMED_ROWS:
        names[MAX_NAMED_ROWS:] = ["…"]
    return ", ".join(names)


def _is_label(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) <= MAX_LABEL_CHARACTERS and bool(_LABEL.search(cell))


def _find_labels(frame: pd.DataFrame) -> dict[int, tuple[int, str]]:
    """Return the column and the text of each row's label, by row. A column is searched if its ends have a label."""
    labels: dict[int, tuple[int, str]] = {}
    for position, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind != "O":
            continue
        ends = {*cells.iloc[:_SAMPLE_ROWS].tolist(), *cells.iloc[-MAX_FOOTER_ROWS:].tolist()}
        if any(map(_is_label, ends)):
            for row in np.flatnonzero(cells.isin(list(filter(_is_label, cells.unique())))):
                labels.setdefault(int(row), (position, cells.iloc[row].strip()))
    if len(frame) > 2 and frame.iloc[-1, 0] == "" and frame.iloc[-2, 0] != "":
        labels.setdefault(len(frame) - 1, (0, ""))
    for unnamed_row in _find_unnamed_rows(frame):
        labels.setdefault(unnamed_row, (0, ""))
    return dict(sorted(labels.items()))


def _find_unnamed_rows(frame: pd.DataFrame) -> list[int]:
    """Return the rows that have only numbers, under a row that begins with a name."""
    if frame.empty or frame.iloc[:, 0].dtype.kind != "O":
        return []
    names = frame.iloc[:, 0]
    rows = np.flatnonzero(find_blanks(names)[1:]) + 1
    if len(rows) > MAX_UNNAMED_ROWS:
        return []
    return [int(row) for row in rows if _is_word(names.iloc[row - 1]) and not any(map(_is_word, frame.iloc[row]))]


def _is_word(cell: Any) -> bool:
    return isinstance(cell, str) and bool(cell.strip()) and not _read_cell(cell)


def _read_amounts(frame: pd.DataFrame, candidates: list[int], decimal: str) -> Any:
    """Return a matrix of the cells as numbers. A column in which no candidate has a number is left as NaN."""
    amounts = np.full(frame.shape, np.nan)
    for position, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "if":
            amounts[:, position] = cells
        elif any(map(_read_cell, cells.iloc[candidates].unique())):
            codes, distinct = pd.factorize(cells, use_na_sentinel=False)
            readings = list(map(_read_cell, distinct))
            shown_marks = {next(iter(reading)) for reading in readings if len(reading) == 1}
            mark = shown_marks.pop() if len(shown_marks) == 1 else decimal
            amounts[:, position] = np.array([reading.get(mark, np.nan) for reading in readings])[codes]
    amounts[np.isinf(amounts)] = np.nan
    return amounts


def _read_cell(cell: Any) -> dict[str, float]:
    """Return a cell's number under each decimal mark with which it can be read."""
    if isinstance(cell, str):
        readings, _ = read_numbers([cell.strip()])
        return {mark: numbers[0] for mark, numbers in readings.items()}
    return dict.fromkeys(".,", cell) if type(cell) in (int, float) else {}


def _find_totals(amounts: Any, labels: dict[int, tuple[int, str]]) -> list[int]:
    """Return the candidates whose numbers follow from the rows above them or, for a heading, from those below."""
    # Row n of `running` has the sum and the count of each column over the first n rows.
    running = np.zeros((len(amounts) + 1, 2, amounts.shape[1]))
    running[1:, 0] = np.nancumsum(amounts, axis=0)
    running[1:, 1] = np.cumsum(~np.isnan(amounts), axis=0)
    dropped: list[int] = []
    dropped_sums = np.zeros_like(running[0])
    section_starts = [running[0]]
    for row, next_candidate in zip(labels, [*list(labels)[1:], len(amounts)], strict=True):
        column, label = labels[row]
        stated = amounts[row].copy()
        if not np.isnan(stated[column:]).all():
            stated[:column] = np.nan  # A number before the label, such as a year, is part of the label.
        above = running[row] - dropped_sums
        sections = [above - start for start in [running[0], *section_starts[-100:]]]
        if row == 0 or label.lower() == "total" or dropped[-1:] == [0]:
            below = [running[end] - running[row + 1] for end in (next_candidate, len(amounts))]
            sections += [section for section in below if section[1].max() > 1]
        sums, counts = np.stack(sections, axis=1)
        match = _LABEL.search(label)
        statistic = str(match.lastgroup) if match else "sum"
        if statistic == "sum":
            is_total = _agrees(stated, sums, counts, is_doubtful=not match or match[0].lower() == "all")
        elif not _LABEL.fullmatch(label.rstrip(":.")) and dropped[-1:] != [row - 1] and row < len(amounts) - 1:
            is_total = False  # Many a row is near the mean, and 'Mean Girls' is a film.
        elif statistic == "mean":
            is_total = _agrees(stated, sums / np.maximum(counts, 1), counts, is_sum=False)
        elif row >= len(amounts) - MAX_FOOTER_ROWS and (dropped[-1:] == [row - 1] or next_candidate == row + 1):
            # Max may be a person, so these statistics count only in a footer that has another.
            data = pd.DataFrame(amounts[:row]).drop(index=dropped)
            expected = data.agg([statistic]).to_numpy(float)
            is_total = len(labels) > 1 and _agrees(stated, expected, counts[:1], is_sum=False)
        else:
            is_total = False
        if is_total:
            dropped.append(row)
            dropped_sums += running[row + 1] - running[row]
            section_starts.append(above)
    return dropped


def _find_group_headings(amounts: Any) -> list[int]:
    """Return the rows that head the groups of a pivot table, or none if the table is not one.

    In such a table each heading is the sum of the rows below it, and the last row is the sum of the headings.
    """
    values = np.nan_to_num(amounts[:, ~np.isnan(amounts[-1])])
    grand_total = values[-1]
    if not grand_total.any() or not np.allclose(values[:-1].sum(axis=0), 2 * grand_total):
        return []
    headings = []
    remainder = None
    for row, numbers in enumerate(values[:-1]):
        if remainder is None:
            headings.append(row)
            remainder = numbers
        elif np.allclose(remainder, numbers):
            remainder = None
        else:
            remainder = remainder - numbers
    return headings if remainder is None and len(headings) > 1 else []


def _agrees(stated: Any, expected: Any, counts: Any, *, is_sum: bool = True, is_doubtful: bool = False) -> bool:
    """Return whether a row's numbers agree with one row of `expected`, which has a row for each possible section."""
    filled = ~np.isnan(stated) & (stated != 0)
    if not filled.any():
        return False
    stated = stated[filled]
    counts = counts[:, filled]
    # Each of the numbers may have been rounded, by half of the stated number's last place.
    last_places = np.array([10.0 ** -len(f"{number:.6f}".rstrip("0").partition(".")[2]) for number in stated])
    tolerance = last_places / 2
    if is_sum:
        tolerance = np.minimum(counts * tolerance, MAX_ROUNDING_SHARE * abs(stated))
    matches = (counts > 0) & (abs(expected[:, filled] - stated) <= tolerance)
    telling = matches & (counts > 1) & ((abs(stated) >= MIN_TELLING_VALUE) | (last_places < 1))
    if is_doubtful:
        return bool(telling.all(axis=1).any())
    return bool((matches.all(axis=1) | (telling.mean(axis=1) >= MIN_MATCHING_SHARE)).any())
