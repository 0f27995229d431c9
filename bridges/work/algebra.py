"""This module does algebra and calculus with SymPy."""

import keyword
import re
import unicodedata
from collections.abc import Callable
from tokenize import TokenError
from typing import Any

import sympy
from sympy.parsing import sympy_parser
from sympy.polys.polyerrors import BasePolynomialError

from bridges.work import Json, WorkError

MAX_RESULT_CHARACTERS = 10_000
_SERIES_ORDER = 6
_DECIMAL_DIGITS = 12
_FUNCTION_NAMES = """
sin cos tan cot sec csc asin acos atan sinh cosh tanh asinh acosh atanh exp log sqrt floor ceiling factorial
binomial erf
"""
_FUNCTIONS = {name: getattr(sympy, name) for name in _FUNCTION_NAMES.split()} | {
    "cbrt": lambda value: sympy.real_root(value, 3) if value.is_number else sympy.cbrt(value),
    "ln": sympy.log,
    "log10": lambda value: sympy.log(value, 10),
    "log2": lambda value: sympy.log(value, 2),
    "abs": sympy.Abs,
    "Abs": sympy.Abs,
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
}
_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "E": sympy.E, "I": sympy.I} | dict.fromkeys(
    ("oo", "inf", "infinity"), sympy.oo
)
_PARSER_NAMES = {name: getattr(sympy, name) for name in ("Integer", "Rational", "Float", "Symbol", "factorial2")}
"""SymPy's parser writes calls to these."""
_TRANSFORMATIONS = (
    sympy_parser.auto_symbol,
    sympy_parser.auto_number,
    sympy_parser.factorial_notation,
    sympy_parser.convert_xor,
    sympy_parser.implicit_multiplication,
    sympy_parser.implicit_application,
    sympy_parser.function_exponentiation,
    sympy_parser.rationalize,
)
_PLAIN_SIGNS = str.maketrans(
    {"\u2212": "-", "\u00d7": "*", "·": "*", "÷": "/", "π": " pi ", "∞": " oo ", "√": " sqrt "}
)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_INVERSE_FUNCTION = re.compile(r"\b(sin|cos|tan|cot|sec|csc)h? ?(\^|\*\*)[ (]*- ?1\b")
_COMMA_IN_NUMBER = re.compile(r"[0-9],[0-9]")
_CAPITAL_CONSTANT = re.compile(r"(?<![A-Za-z_])[EI](?![A-Za-z0-9_])")
_FORBIDDEN_SIGN = re.compile(r"[^A-Za-z0-9_ +\-*/^()!,.]|\.(?![0-9])|(?<![A-Za-z0-9])_")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_FUNCTION_DEFINITION = re.compile(r"^\s*[a-z]\([a-z]\)\s*=")
_EQUATION_SEPARATOR = re.compile(r"[;\n]|\band\b|,(?![^(]*\))")
_SYNTAX_ADVICE = "Write only the formula, such as 3*x^2 + sin(x)/2."


def calculate(operation: str, expression: str, variable: str, at: str, bounds: list[str]) -> Json:
    """Apply the operation, and return how the input was read together with the result."""
    formula = _parse(_FUNCTION_DEFINITION.sub("", expression))
    return _run(lambda: _describe(*_transform(operation, formula, variable, at, bounds))) | _state_constants(expression)


def solve(text: str, variable: str) -> Json:
    """Solve the equations in the text for the unknowns that `variable` lists, or else for those that they have."""
    return _run(lambda: _solve(text, variable)) | _state_constants(text)


def _state_constants(text: str) -> Json:
    """Say how E and I are read, if the text has one. In physics they are variables, as in V = I*R."""
    if not _CAPITAL_CONSTANT.search(text):
        return {}
    return {"assumption": "E is Euler's number and I is the imaginary unit. For variables, write E1 and I1."}


def _run(work: Callable[[], Json]) -> Json:
    """Return the work's result. Raise `WorkError` if SymPy gives up, or if the result is too long."""
    try:
        result = work()
    except (NotImplementedError, ValueError, TypeError, ArithmeticError, BasePolynomialError, sympy.PoleError) as error:
        raise WorkError(f"SymPy cannot do this: {str(error).strip()[:300]}", failure="tool_error") from None
    if len(str(result)) > MAX_RESULT_CHARACTERS:
        raise WorkError(f"The result has over {MAX_RESULT_CHARACTERS:,} characters.", failure="tool_error")
    return result


def _transform(operation: str, formula: Any, variable: str, at: str, bounds: list[str]) -> tuple[str, Any]:
    """Return a statement of the problem, and its answer."""
    if operation in ("simplify", "expand", "factor"):
        return f"{operation} {formula}", getattr(sympy, operation)(formula)
    symbol = _choose_symbol(formula, variable)
    if operation == "integrate":
        if not bounds:
            return f"antiderivative of {formula} in {symbol}", sympy.integrate(formula, symbol)
        if len(bounds) != 2:
            raise WorkError("A definite integral needs two `bounds`.", "Give both, or none.")
        lower, upper = map(_parse, bounds)
        problem = f"integral of {formula} for {symbol} from {lower} to {upper}"
        return problem, sympy.integrate(formula, (symbol, lower, upper))
    if operation == "differentiate":
        problem = f"derivative of {formula} in {symbol}"
        derivative = _differentiate(formula, symbol)
        if not at:
            return problem, derivative
        return f"{problem}, which is {derivative}, at {_parse(at)}", derivative.subs(symbol, _parse(at))
    if operation == "series":
        point = _parse(at or "0")
        return f"series of {formula} at {symbol} = {point}", sympy.series(formula, symbol, point, _SERIES_ORDER)
    if not at:
        raise WorkError("A limit needs its point.", "Give `approaches`, such as 0 or oo.", "missing_input")
    point = _parse(at)
    return f"limit of {formula} as {symbol} -> {point}", _find_limit(formula, symbol, point)


def _differentiate(formula: Any, symbol: Any) -> Any:
    """Return the derivative along the real line. That of an absolute value stays undefined at its corner."""
    if not formula.has(sympy.Abs):
        return sympy.diff(formula, symbol)
    # SymPy takes a symbol for complex, but knows how to differentiate the root of a square.
    as_roots = formula.replace(sympy.Abs, lambda value: sympy.sqrt(value**2, evaluate=False))
    return sympy.diff(as_roots, symbol)


def _find_limit(formula: Any, symbol: Any, point: Any) -> Any:
    """Return the limit from both sides. SymPy's default is the one from the right alone."""
    right = sympy.limit(formula, symbol, point)
    if point.is_infinite:
        return right
    left = sympy.limit(formula, symbol, point, "-")
    if left != right:
        return f"There is no limit: it is {left} from the left, and {right} from the right."
    return right


def _describe(problem: str, answer: Any) -> Json:
    result = {"problem": problem, "result": str(answer)}
    if not isinstance(answer, sympy.Expr):
        return result
    if answer.has(sympy.Integral, sympy.Limit):
        result["note"] = "SymPy found no closed form."
    if answer.is_number and not answer.is_Integer and not answer.has(sympy.oo, -sympy.oo, sympy.zoo, sympy.nan):
        result["decimal"] = str(answer.evalf(_DECIMAL_DIGITS))
    return result


def _solve(text: str, variable: str) -> Json:
    parts = [part for part in _EQUATION_SEPARATOR.split(text) if part.strip()]
    if len(parts) > 1 and _COMMA_IN_NUMBER.search(text) and not all("=" in part for part in parts):
        raise WorkError(f"A number cannot hold a comma: {text}", "Write 1000 or 0.5.")
    equations = list(map(_parse_equation, parts))
    symbols = sorted({symbol for equation in equations for symbol in equation.free_symbols}, key=str)
    if all(sympy.expand(equation) == 0 for equation in equations):
        return {"problem": f"solve {text}", "note": "Every value is a solution."}
    if not symbols:
        message = "The equation has no unknown, or its unknowns cancel and it has no solution."
        raise WorkError(message, "To work out a number, use do_symbolic_math.")
    if variable:
        unknowns = [_find_symbol(name, symbols) for name in re.findall(r"\w+", variable)]
    elif len(equations) == 1:
        unknowns = [_choose_symbol(equations[0], "", "unknowns")]
    else:
        unknowns = symbols
    # For a list of one equation, SymPy drops the roots that have no closed form.
    is_single = len(equations) == len(unknowns) == 1
    solutions = sympy.solve(equations[0] if is_single else equations, unknowns, dict=True)
    if not solutions and len(unknowns) < min(len(equations), len(symbols)):
        # The equations fix other symbols too, so those cannot all be free parameters.
        if len(symbols) > len(equations):
            advice = f"Name {len(equations)} of {symbols} as `unknowns`."
            raise WorkError("There are more equations than unknowns.", advice, "missing_input")
        unknowns = symbols
        solutions = sympy.solve(equations, unknowns, dict=True)
    result: Json = {
        "problem": f"solve {'; '.join(f'{equation} = 0' for equation in equations)} for {str(unknowns)[1:-1]}",
        "solutions": [", ".join(_show_value(*pair) for pair in solution.items()) for solution in solutions],
    }
    if not solutions:
        result["note"] = "SymPy found no solution."
    elif not all(equation.is_rational_function(*unknowns) for equation in equations):
        result["note"] = "There may be further solutions, such as those a period apart."
    return result


def _show_value(symbol: Any, value: Any) -> str:
    if isinstance(value, sympy.CRootOf):
        # Such a root has no closed form, and `evalf` would take seconds over it.
        return f"{symbol} = about {value.eval_approx(_DECIMAL_DIGITS)}"
    if value.is_number and not value.is_Integer:
        return f"{symbol} = {value} (about {value.evalf(_DECIMAL_DIGITS, chop=True)})"
    return f"{symbol} = {value}"


def _choose_symbol(formula: Any, variable: str, parameter: str = "variable") -> Any:
    """Return the named variable, else the formula's only one, else x. The result's `problem` states the choice."""
    if variable:
        if not _NAME.fullmatch(variable.strip()):
            raise WorkError(f"'{variable}' is not the name of one variable.")
        return sympy.Symbol(variable.strip())
    symbols = sorted(formula.free_symbols, key=str)
    if len(symbols) == 1:
        return symbols[0]
    if not symbols or sympy.Symbol("x") in symbols:
        return sympy.Symbol("x")
    raise WorkError(f"The formula has the variables {symbols}.", f"Name one as `{parameter}`.", "missing_input")


def _find_symbol(name: str, symbols: list[Any]) -> Any:
    if sympy.Symbol(name) not in symbols:
        raise WorkError(f"The equations have no {name}. They have {symbols}.")
    return sympy.Symbol(name)


def _parse_equation(text: str) -> Any:
    """Return the expression that is zero where the equation holds."""
    left, sign, right = text.replace("==", "=").partition("=")
    return _parse(left) - _parse(right if sign else "0")


def _parse(text: str) -> Any:
    """Read a formula.

    SymPy's parser ends in `eval`, and some machines have no sandbox. So the text may hold no string, attribute or
    keyword, and each of its names is bound here to a function, a constant or a symbol.
    """
    text = " ".join(text.translate(_PLAIN_SIGNS).split())
    text = _SUPERSCRIPT.sub(lambda digits: "^" + unicodedata.normalize("NFKC", digits[0]), text)
    if _INVERSE_FUNCTION.search(text):
        raise WorkError(f"A function to the power -1 has two meanings: {text}", "Write asin(x), or 1/sin(x).")
    forbidden = _FORBIDDEN_SIGN.search(text)
    if forbidden:
        raise WorkError(f"A formula cannot hold '{forbidden[0]}' there: {text}", _SYNTAX_ADVICE)
    names = _FUNCTIONS | _CONSTANTS
    for match in _NAME.finditer(text):
        name = match[0]
        if name not in names:
            _check_variable_name(name, is_called=text[match.end() :].lstrip().startswith("("))
    variables = {name: sympy.Symbol(name) for name in _NAME.findall(text)}
    try:
        formula = sympy_parser.parse_expr(
            text, variables | names, _TRANSFORMATIONS, _PARSER_NAMES | {"__builtins__": {}}
        )
    except (SyntaxError, TokenError, TypeError, NameError, LookupError, AttributeError, RecursionError):
        formula = None
    if not isinstance(formula, sympy.Expr):
        raise WorkError(f"This is not a formula: {text}", _SYNTAX_ADVICE)
    return formula


def _check_variable_name(name: str, *, is_called: bool) -> None:
    """Refuse a name that would be misread as one variable, such as `xy`, `dx`, a word or an unknown function."""
    letters = re.split(r"[0-9_]", name)[0]
    is_greek = letters.lower() in sympy.core.alphabets.greeks and not keyword.iskeyword(name)
    if len(letters) > 1 and is_called:
        raise WorkError(f"There is no function {name}.", f"{_SYNTAX_ADVICE} The functions are {', '.join(_FUNCTIONS)}.")
    if len(letters) > 1 and not is_greek:
        advice = f"{_SYNTAX_ADVICE} A variable is a letter, as in x, x1 or v_max, and a product is x*y."
        raise WorkError(f"'{name}' is not a variable.", advice)
