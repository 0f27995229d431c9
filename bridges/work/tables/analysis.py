"""This module runs a model's Python code on a table."""

import ast
import sys
import traceback
from itertools import takewhile
from typing import cast

import numpy as np
import pandas as pd

from bridges.work import Json
from bridges.work.tables.code_check import check_code
from bridges.work.tables.loader import load_table

MAX_PRINTED_VARIABLES = 5
_CODE_FILE_NAME = "code"


def analyze(source: Json, code: str, is_small_model: bool = False) -> Json:
    """Run `code` with the table as `df`, and return the loader's notes. The caller reads what the code prints.

    A small model's code is checked first, and if it ends by assigning a result, that is printed.
    """
    table = load_table(**source)
    if is_small_model:
        check_code(code, list(table.frame.columns))
        code = _print_last_assignments(code)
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


def _print_last_assignments(code: str) -> str:
    """Return the code with a `print` of each variable that its last statements assign, if it prints nothing."""
    statements = ast.parse(code).body
    if "print(" in code:
        return code
    names = []
    for statement in takewhile(lambda statement: isinstance(statement, ast.Assign), reversed(statements)):
        names += [target.id for target in cast(ast.Assign, statement).targets if isinstance(target, ast.Name)]
    prints = [f"print('{name}:', {name})" for name in reversed(names[:MAX_PRINTED_VARIABLES]) if name != "df"]
    return "\n".join([code, *prints])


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
