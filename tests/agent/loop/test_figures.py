"""A figure counts as returned if a number in a result gives it when it is rounded or scaled as the answer says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.loop.checks.figures import Numbers, find_figures


def invented(answer, result):
    numbers = Numbers([result])
    return [figure.text for figure in find_figures(answer) if not numbers.has(figure)]


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        ("It is 34.65.", "34.645833"),
        ("It is $1,234,568.", "1234567.89"),
        ("About 1.2 million, or 1235k.", "1234567.89"),
        ("It is 38.4%.", "0.38384"),
        ("It is \u22120.55.", "-0.5512"),
        ("It fell by 5.", "-5"),
        ("p = 3.98e-77", "3.976e-77"),
        ("It is 1234.5.", "Preis: 1.234,50"),
        ("On 4 June 2024.", "2024-06-04"),
        ("![A plot](artifact:my%20plot.png)", ""),
        ("From 10-20.", "10,20"),
        ("1. Open v2 of Q3.\n2. Run:\n```\nsleep 99\n```", ""),
    ],
)
def test_a_figure_may_be_rounded_or_written_in_another_way(answer, result):
    assert invented(answer, result) == []


@pytest.mark.parametrize(
    ("answer", "result", "figure"),
    [
        ("r = 0.55", "-0.55", "0.55"),
        ("It is 34.64.", "34.645833", "34.64"),
        ("It is 4,780,003.", "478003", "4,780,003"),
        ("42.", "41", "42"),
        ("It is 38.4.", "0.384", "38.4"),
    ],
)
def test_any_other_figure_is_found_out(answer, result, figure):
    assert invented(answer, result) == [figure]


@pytest.mark.parametrize(
    ("answer", "result", "corrected"),
    [
        ("535291.810", "53529181.172", "53529181.172"),
        ("0.78", "-0.7812", "-0.78"),
        ("5", "-5", None),
        ("535291.8", "-53529181.172", None),
        ("53529.18", "53529181.172", None),
        ("535291.81", "535291.172", None),
        ("535291.8", "53529181 53529199", None),
    ],
)
def test_only_a_clear_slip_of_the_point_or_the_sign_is_corrected(answer, result, corrected):
    assert Numbers([result]).correct(find_figures(answer)[0]) == corrected


def test_a_long_chain_of_thousands_is_read():
    assert invented("It is 1.111.", "1" + ".111" * 30_000) == []


@given(st.floats(-1e12, 1e12), st.integers(0, 6), st.sampled_from(["", ","]))
def test_every_rounding_of_a_number_is_recognized(number, places, mark):
    assert invented(f"It is {number:{mark}.{places}f}.", repr(number)) == []


@given(st.text("0123456789.,-e% k\n"))
def test_an_empty_result_holds_no_figure_of_any_text(text):
    assert invented(text, "") == [figure.text for figure in find_figures(text)]
