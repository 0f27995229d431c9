"""This module evaluates a formula of x, written as people write it, with no `eval`."""

import ast
import re
from typing import Any

import numpy as np

from bridges.work import WorkError

_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log", "log10", "sqrt", "abs")}
_SPELLINGS = str.maketrans({"²": "**2", "³": "**3", "^": "**", "\xd7": "*", "·": "*", "\u2212": "-", "π": "pi"})


def evaluate_formula(formula: str, x: Any) -> Any:
    """Return the formula's value at each point of the array `x`."""
    try:
        expression = ast.parse(_to_python(formula), mode="eval").body
        with np.errstate(all="ignore"):
            return _evaluate(expression, x) + 0 * x  # The sum gives a constant the shape of x.
    except (SyntaxError, ValueError, KeyError, OverflowError):
        fix = f"Use x, numbers, + - * / ** and {', '.join(_FUNCTIONS)}. For a column, give the table's path."
        raise WorkError(f"'{formula}' is not a formula of x.", fix) from None


def _to_python(formula: str) -> str:
    """Rewrite a formula such as `y = 2x² + ln(x)` as a Python expression."""
    text = formula.rpartition("=")[2].lower().translate(_SPELLINGS)
    text = re.sub(r"\b(np|numpy|math)\.", "", text)
    # A number before a name or a bracket is a factor, unless the name begins with the e of an exponent.
    text = re.sub(r"(?<![a-z\d])([\d.]+) ?(?=[a-df-z(])", r"\1*", text)
    return text.replace("ln(", "log(").strip()


def _evaluate(node: ast.expr, x: Any) -> Any:
    """Evaluate a syntax tree, and raise for anything but arithmetic and the known functions."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return {"x": x, "pi": np.pi, "e": np.e}[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, x)
        case ast.BinOp(left=left, op=operator, right=right):
            return _OPERATORS[type(operator)](_evaluate(left, x), _evaluate(right, x))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return _FUNCTIONS[name](_evaluate(argument, x))
        case _:
            raise ValueError
