"""This module finds the mistakes that a small model often makes in pandas code, before that code runs."""

import ast
from collections.abc import Sequence
from difflib import get_close_matches

from bridges.work import WorkError

_CHANGES_COLUMNS = {"rename", "columns", "assign", "insert", "eval", "loc", "set_axis"}


def check_code(code: str, columns: Sequence[str]) -> None:
    """Raise `WorkError` if the code is no Python, ignores the table, or reads a column that `df` does not have."""
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except SyntaxError as error:
        message = f"Line {error.lineno} is not Python: {error.msg}."
        raise WorkError(message, "Write one statement on each line.") from None
    names = [node for node in nodes if isinstance(node, ast.Name)]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    reads_a_file = any(attribute.startswith("read_") for attribute in attributes)
    assigns_table = any(name.id == "df" and isinstance(name.ctx, ast.Store) for name in names)
    uses_table = any(name.id == "df" for name in names)
    makes_up_table = assigns_table and "DataFrame" in attributes
    if not reads_a_file and (makes_up_table or not uses_table):
        fix = f"Compute from the columns of df, such as df[{columns[-1]!r}], and print the result."
        raise WorkError("The code does not use the table.", fix)
    if not assigns_table and not attributes & _CHANGES_COLUMNS:
        _check_columns([node for node in nodes if isinstance(node, ast.Subscript)], columns)


def _check_columns(subscripts: list[ast.Subscript], columns: Sequence[str]) -> None:
    """Raise `WorkError` for the first `df["name"]` whose column neither exists nor is made by the code."""
    of_table = [node for node in subscripts if isinstance(node.value, ast.Name) and node.value.id == "df"]
    made = [node.slice for node in of_table if isinstance(node.ctx, ast.Store)]
    if not all(isinstance(key, ast.Constant) for key in made):
        return
    known = [*columns, *(str(key.value) for key in made if isinstance(key, ast.Constant))]
    for node in of_table:
        name = node.slice.value if isinstance(node.slice, ast.Constant) else None
        if isinstance(name, str) and name not in known:
            similar = get_close_matches(name, known, 1) or known[:40]
            raise WorkError(f"df has no column {name!r}.", f"Use {' or '.join(map(repr, similar))}.")
