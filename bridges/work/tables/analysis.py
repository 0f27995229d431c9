"""Runs the model's code on a table."""

import ast
import sys
import traceback

import numpy as np
import pandas as pd

from bridges.work import Json
from bridges.work.tables.loader import load_table


def analyze(source: Json, code: str) -> Json:
    """As in a notebook, the value of a last expression is printed."""
    table = load_table(**source)
    names = {"df": table.frame, "pd": pd, "np": np, "__name__": "__main__"}
    pd.set_option("display.width", 200, "display.max_columns", 50)
    try:
        module = ast.parse(code, "code")
        last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, "code", "exec"), names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), "code", "eval"), names)
            print(*[value] * (value is not None), end="\n" * (value is not None))
    except SystemExit as ending:
        if ending.code:
            raise
    except Exception as error:
        print(f"The columns of df are {list(table.frame)[:50]}.", *table.ambiguities)
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "code"]
        sys.exit(f"{f'Line {lines[-1]}: ' if lines else ''}{traceback.format_exception_only(error)[-1].strip()}")
    return table.notes
