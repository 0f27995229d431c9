"""This module runs a model's Python code on a table."""

import ast
import sys
import traceback

import numpy as np
import pandas as pd

from bridges.work import Json
from bridges.work.tables.loader import load_table

_CODE_FILE_NAME = "code"


def analyze(source: Json, code: str) -> Json:
    """Run `code` with the table as `df`, and return the loader's notes. The caller reads what the code prints."""
    table = load_table(**source)
    pd.set_option("display.width", 200, "display.max_columns", 50)
    try:
        _run_as_notebook_cell(code, {"df": table.frame, "pd": pd, "np": np, "__name__": "__main__"})
    except SystemExit as system_exit:
        if system_exit.code:
            raise
    except Exception as error:
        print(f"The columns of df are {list(table.frame)[:50]}.", *table.ambiguities)
        sys.exit(_describe_error(error))
    return table.notes


def _run_as_notebook_cell(code: str, namespace: Json) -> None:
    """Run the code, and print the value of its last statement if that is an expression."""
    module = ast.parse(code, _CODE_FILE_NAME)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(compile(module, _CODE_FILE_NAME, "exec"), namespace)
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), _CODE_FILE_NAME, "eval"), namespace)
        if value is not None:
            print(value)


def _describe_error(error: Exception) -> str:
    """Return the error's last line, after the number of the line of the model's code that raised it."""
    message = traceback.format_exception_only(error)[-1].strip()
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _CODE_FILE_NAME]
    return f"Line {lines[-1]}: {message}" if lines else message
