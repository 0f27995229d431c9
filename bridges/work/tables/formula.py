"""A formula of x, as people write it, computed with no `eval`."""

import ast
import re
from typing import Any

import numpy as np

from bridges.work import WorkError

_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "log10", "sqrt", "abs")}
_SPELLINGS = str.maketrans({"²": "**2", "³": "**3", "^": "**", "\xd7": "*", "·": "*", "\u2212": "-", "π": "pi"})


def evaluate_formula(formula: str, x: Any) -> Any:
    text = re.sub(r"\b(np|numpy|math)\.", "", formula.rpartition("=")[2].lower().translate(_SPELLINGS))
    text = re.sub(r"(?<![a-z\d])([\d.]+) ?(?=[a-df-z(])", r"\1*", text).replace("ln(", "log(")
    try:
        with np.errstate(all="ignore"):
            return _value(ast.parse(text.strip(), mode="eval").body, x) + 0 * x
    except (SyntaxError, ValueError, KeyError, OverflowError):
        fix = f"Use x, numbers, + - * / ** and {', '.join(_FUNCTIONS)}. For a column, give the table's path."
        raise WorkError(f"'{formula}' is not a formula of x.", fix) from None


def _value(node: ast.expr, x: Any) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return {"x": x, "pi": np.pi, "e": np.e}[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, x)
        case ast.BinOp(left=left, op=operator, right=right):
            return _OPERATORS[type(operator)](_value(left, x), _value(right, x))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return _FUNCTIONS[name](_value(argument, x))
        case _:
            raise ValueError
