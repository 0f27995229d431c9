"""Symbolic maths gives exact answers, and runs none of the model's text as code."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridges.work import WorkError
from bridges.work.algebra import calculate, solve


def work_out(operation, expression, variable="", at="", bounds=()):
    return calculate(operation, expression, variable, at, list(bounds))


def test_an_integral_is_exact(agent):
    result = agent.result("do_symbolic_math", operation="integrate", expression="e^(-x²)", bounds=[0, "oo"])
    assert (result["result"], result["decimal"]) == ("sqrt(pi)/2", "0.886226925453")


@pytest.mark.parametrize(
    ("operation", "expression", "options", "expected"),
    [
        ("expand", "2x(x+1)", {}, "2*x**2 + 2*x"),
        ("factor", "x^2 - 5x + 6", {}, "(x - 3)*(x - 2)"),
        ("simplify", "sin^2(x) + cos(x)^2 + 0.1 + 3!", {}, "71/10"),
        ("differentiate", "f(x) = x^3", {"at": "2"}, "12"),
        ("differentiate", "x*theta^2", {"variable": "theta"}, "2*theta*x"),
        ("differentiate", "abs(x - 1)", {"at": "-3"}, "-1"),
        ("differentiate", "abs(x)", {"at": "0"}, "nan"),
        ("expand", "x²³ + cbrt(-8)", {}, "x**23 - 2"),
        ("limit", "(1 + 1/n)^n", {"at": "oo"}, "E"),
        ("limit", "1/x", {"at": "0"}, "There is no limit: it is -oo from the left, and oo from the right."),
        ("series", "sin x", {}, "x - x**3/6 + x**5/120 + O(x**6)"),
    ],
)
def test_a_formula_is_read_as_people_write_it(operation, expression, options, expected):
    assert work_out(operation, expression, **options)["result"] == expected


def test_equations_are_solved_alone_and_together(agent):
    assert solve("x^2 = 5x - 6", "")["solutions"] == ["x = 2", "x = 3"]
    assert agent.result("find_unknowns", equations=["x + y = 3", "x - y = 1"])["solutions"] == ["x = 2, y = 1"]
    assert "further solutions" in solve("sin(x) = 0", "")["note"]
    assert "Every value" in solve("2(x + 1) = 2x + 2", "")["note"]
    assert "about 1.16730397826" in solve("x^5 - x - 1 = 0", "")["solutions"][0]
    assert solve("x+y=3,2x-y=3", "x")["solutions"] == ["x = 2, y = 1"]
    assert "imaginary unit" in solve("V = I*R", "R")["assumption"]
    with pytest.raises(WorkError, match="more equations"):
        solve("a*x + y = 3; x - y = 1", "x")
    with pytest.raises(WorkError, match="comma"):
        solve("2x = 1,000", "")
    with pytest.raises(WorkError, match="two meanings"):
        solve("sin^-1(x) = 1", "")


@pytest.mark.parametrize(
    "text", ["__import__('os')", "x.func", "exec(x)", "(x for x in y)", "lambda", "2xy", "x^2 dx", "x +", "1,5", "sin"]
)
def test_what_is_not_a_formula_is_refused(text):
    with pytest.raises(WorkError):
        work_out("expand", text)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"x2()+-/*,.=_ ", "sin", "pi", "if"]), max_size=7).map("".join))
def test_any_text_gives_a_result_or_a_clear_error(text):
    try:
        answer = work_out("expand", text)["result"]
    except WorkError as error:
        answer = str(error)
    assert answer
