"""A plot has a series for each column or group, and combines rows by the aggregate that was chosen."""

import io

import pytest
from PIL import Image

from bridges.work import WorkError
from bridges.work.tables.plots import plot_formula, plot_table

SALES = 'month,shop,sales,"cost, net"\nJan,A,1,5\nJan,A,2,\nJan,A,9,7\nJan,B,4,1\nFeb,B,6,\n,B,8,3\n'
BLUE, ORANGE = (31, 119, 180), (255, 127, 14)


@pytest.fixture
def plot(tmp_path, monkeypatch):
    """Plot in this process, which is quicker than a worker for each of many cases."""
    monkeypatch.setenv("ARTIFACTS", str(tmp_path))
    (tmp_path / "a.csv").write_text(SALES)
    defaults = {"x": "month", "y": "sales", "kind": "auto", "title": "", "group": "", "aggregate": "auto"}
    return lambda **arguments: plot_table({"file": str(tmp_path / "a.csv")}, **defaults | arguments)


def colours(png):
    return {colour for _, colour in Image.open(io.BytesIO(png)).convert("RGB").getcolors(10**6)}


def test_each_group_is_a_series_of_its_means(agent):
    agent.write("a.csv", SALES)
    result = agent.result("make_plot", path="a.csv", x="month", y="sales", group="shop", aggregate="mean")
    assert result["plotted"] == "bar of mean of sales by month and shop"
    assert result["values"] == {"A": {"Jan": 4}, "B": {"Jan": 4, "Feb": 6}}
    assert "1 row(s) with no 'month' are left out." in result["assumptions"]
    assert {BLUE, ORANGE} <= colours(agent.artifact(result["artifact"]))


@pytest.mark.parametrize(("aggregate", "january"), [("auto", 16), ("median", 3), ("count", 4), ("min", 1), ("max", 9)])
def test_the_aggregate_combines_the_rows_at_each_x(plot, aggregate, january):
    assert plot(aggregate=aggregate)["values"]["sales"]["Jan"] == january


def test_a_list_of_columns_may_name_one_with_a_comma_and_empty_cells_make_no_zero(plot):
    assert plot(y="Cost, net,sales")["values"] == {"cost, net": {"Jan": 13}, "sales": {"Jan": 16, "Feb": 6}}


def test_a_formula_is_plotted_by_period_in_the_order_of_time(plot, tmp_path):
    (tmp_path / "a.csv").write_text("day,price,units\n2024-02-01,2,3\n2024-01-05,1,1\n2024-01-09,4,2\n")
    values = plot(x="month of day", y="price * units")["values"]["price * units"]
    assert list(values.items()) == [("2024-01", 9), ("2024-02", 6)]
    values = plot(x="weekday of Day", y="units", aggregate="sum")["values"]["units"]
    assert list(values) == ["Tuesday", "Thursday", "Friday"]


@pytest.mark.parametrize("kind", ["line", "scatter"])
def test_points_have_several_series_too(plot, tmp_path, kind):
    assert {BLUE, ORANGE} <= colours((tmp_path / plot(group="shop", kind=kind)["artifact"]).read_bytes())


def test_formulas_are_series_too(plot):
    assert plot_formula("sin(x), y = x/2", 0, 1, "")["plotted"].startswith("y = sin(x), y = x/2,")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"y": "shop", "aggregate": "mean"}, "does not hold numbers"),
        ({"y": "sales, profit"}, "profit"),
        ({"x": "shop", "y": "sales, cost, net", "group": "sales"}, "12 series"),
        ({"x": "", "kind": "bar", "aggregate": "mean"}, "needs a column"),
    ],
)
def test_a_plot_that_cannot_be_drawn_is_refused_with_the_cause(plot, arguments, cause):
    with pytest.raises(WorkError, match=cause):
        plot(**arguments)
