"""The statistics tools give the figures that Python's own `statistics` module and textbooks give."""

import statistics

import pytest

from agent.tools import statistics as tools
from bridges.work import WorkError
from bridges.work.statistics.sample import compute

STAFF = """name,team,age,salary,joined,a<b
Ann,Sales,25,30,2020-01-05,1
Bob,Sales,35,40,2021-03-01,1
Cy,Sales,45,53,2022-07-09,2
Di,Trinidad and Tobago,30,45,2019-11-30,2
Ed,Trinidad and Tobago,40,,2023-02-01,2
Flo,Trinidad and Tobago,50,400,2018-06-15,3
"""
SALARIES = [30, 40, 53, 45, 400]
CLASSES = {
    "summaries:describe_columns": tools._DescribeColumns,
    "summaries:count_rows": tools._CountRows,
    "ranking:rank_rows": tools._RankRows,
    "outliers:find_outliers": tools._FindOutliers,
    "inference:correlate_columns": tools._CorrelateColumns,
    "inference:check_normality": tools._CheckNormality,
    "inference:compare_groups": tools._CompareGroups,
}


@pytest.fixture
def call(tmp_path):
    """Compute in this process, which is quicker than a worker for each of many cases."""

    def call(name, table=STAFF, **arguments):
        (tmp_path / "a.csv").write_text(table)
        function = next(function for function in CLASSES if function.endswith(name))
        fields = CLASSES[function](path="a.csv", **arguments).model_dump(exclude={"path", *tools.LOADER_OPTIONS})
        return compute(function, {"file": str(tmp_path / "a.csv")}, **fields)

    return call


def test_a_european_file_is_described_through_the_server(agent):
    agent.write("a.csv", "shop;price\r\nA;1,5\r\nB;2,5\r\nB;4,25\r\n".encode("utf-8-sig"))
    result = agent.result("describe_columns", path="a.csv", columns=["Price"], statistics=["mean"], where=["shop = b"])
    assert result["statistics"] == {"price": {"mean": 3.375}}
    assert (result["notes"], result["assumptions"][-1]) == (["'b' is taken for 'B'."], "A comma is the decimal mark.")


def test_a_long_argument_does_not_hide_its_limit(agent):
    assert "is too long (the limit is 300)" in str(agent.tool("count_rows", path="a.csv", where=["x" * 999]))


def test_each_statistic_leaves_out_missing_values(call):
    wanted = {
        "mean": statistics.mean(SALARIES),
        "median": 45,
        "standard_deviation": statistics.stdev(SALARIES),
        "variance": statistics.variance(SALARIES),
        "range": 370,
        "sum": 568,
        "count": 5,
        "missing": 1,
        "missing_percent": 100 / 6,
        "first_quartile": 40,
        "interquartile_range": 13,
    }
    result = call("describe_columns", columns=["salary"], statistics=list(wanted))
    assert result["statistics"]["salary"] == pytest.approx(wanted)


def test_options_group_round_and_remove_outliers(call):
    def figures(**options):
        return call("describe_columns", columns=["salary"], **options)["statistics"]["salary"]

    by_team = figures(statistics=["mean"], group_by="team")
    assert by_team == {"Sales": {"mean": 41}, "Trinidad and Tobago": {"mean": 222.5}}
    assert list(figures(group_by="a<b")) == ["a<b = 1", "a<b = 2", "a<b = 3"]
    assert figures(statistics=["mean"], without_outliers="iqr") == {"mean": 42}
    deviation = figures(statistics=["standard_deviation"], ddof=0, decimals=1)["standard_deviation"]
    assert deviation == round(statistics.pstdev(SALARIES), 1)


@pytest.mark.parametrize(
    ("where", "count"),
    [
        (["team = Trinidad and Tobago"], 3),
        (["'team' == 'Sales'", "age > 25"], 2),
        (["salary != 30"], 4),
        (["name is one of ann | Cy | Zed"], 2),
        (["salary is missing"], 1),
        (["joined >= 2021-03-01"], 3),
        (["name contains D"], 2),
        (["a<b <= 1"], 2),
        (["team = __import__('os')"], 0),
    ],
)
def test_conditions_choose_the_rows(call, where, count):
    assert call("count_rows", where=where)["count"] == count


def test_a_few_rows_are_shown(call):
    assert call("count_rows", where=["name = Cy"])["rows"][0]["joined"] == "2022-07-09"
    assert "rows" not in call("count_rows")


def test_a_value_that_no_row_has_is_pointed_out(call):
    assert "such values as ['Sales']" in call("count_rows", where=["team = Sale"])["notes"][0]


def test_a_ranking_names_rows_and_groups_and_keeps_ties(call):
    lowest = call("rank_rows", column="salary", order="lowest", show=["name"])["lowest"]
    assert lowest == [{"name": "Ann", "salary": 30}]
    groups = call("rank_rows", column="age", order="highest", group_by="team", aggregate="mean")["highest"]
    assert groups == [{"team": "Trinidad and Tobago", "mean of age": 40}]
    assert [row["name"] for row in call("rank_rows", column="a<b", order="lowest")["lowest"]] == ["Ann", "Bob"]


def test_a_correlation_uses_the_rows_that_have_both_values(call):
    (result,) = call("correlate_columns", columns=["age", "salary"])["correlations"]
    assert result["rows"] == 5
    assert result["correlation"] == pytest.approx(statistics.correlation([25, 35, 45, 30, 50], SALARIES))
    others = call("correlate_columns", columns=["age"], method="spearman")["correlations"]
    assert [(other["with"], round(other["correlation"], 2)) for other in others] == [("salary", 0.9), ("a<b", 0.77)]


def test_outliers_are_found_by_either_rule(call):
    assert call("find_outliers", column="salary")["outliers"][0]["name"] == "Flo"
    result = call("find_outliers", column="salary", statistics=["mean"])
    assert [result[f"mean_{part}"] for part in ("of_all_values", "without_outliers", "of_outliers")] == [113.6, 42, 400]
    assert call("find_outliers", column="salary", method="z_score")["outlier_count"] == 0
    assert call("find_outliers", column="salary", method="z_score", threshold=1.5)["outlier_count"] == 1


@pytest.mark.parametrize(
    "test", ["shapiro_wilk", "kolmogorov_smirnov", "anderson_darling", "dagostino", "jarque_bera", "skewness"]
)
def test_each_normality_test_tells_a_bell_curve_from_its_cube(call, test):
    bell = statistics.NormalDist(100, 50).quantiles(200)
    table = "bell,cube\n" + "".join(f"{value},{value**3}\n" for value in bell)
    conclusions = [call("check_normality", table, column=name, test=test)["conclusion"] for name in ("bell", "cube")]
    assert conclusions == ["normal", "not normal"]


def test_groups_are_compared(call):
    # The teams' mean ages differ by 5 and each has a variance of 100, so t is 5 / sqrt(200 / 3), and F is its square.
    assert call("compare_groups", column="age", group_by="team", decimals=3)["statistic"] == -0.612
    assert call("compare_groups", column="age", group_by="team", test="anova")["statistic"] == pytest.approx(0.375)
    table = "sex,vote\n" + "f,yes\nm,no\n" * 20
    result = call("compare_groups", table, column="vote", group_by="sex", test="chi_square")
    assert result["conclusion"] == "significant difference"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("describe_columns", {"columns": ["name"], "statistics": ["mean"]}, "does not hold numbers"),
        ("describe_columns", {"columns": ["salry"]}, "no column 'salry'"),
        ("describe_columns", {"columns": ["age"], "where": ["team = Sale"]}, "has no value 'Sale'"),
        ("count_rows", {"where": ["age > 3 and age < 9"]}, "cannot be compared"),
        ("count_rows", {"where": ["team > A"]}, "holds text"),
        ("count_rows", {"group_by": "month of age"}, "does not hold dates"),
        ("describe_columns", {"columns": ["age * team"]}, "does not hold numbers"),
        ("describe_columns", {"columns": ["age * 2"]}, "no column"),
        ("count_rows", {"where": ["old people"]}, "not a condition"),
        ("correlate_columns", {"columns": ["age", "salary"], "where": ["age < 31"]}, "3 or more rows"),
        ("compare_groups", {"column": "age", "group_by": "a<b", "test": "t_test"}, "cannot compare 3 groups"),
    ],
)
def test_a_figure_that_cannot_be_computed_is_an_error(call, name, arguments, cause):
    with pytest.raises(WorkError, match=cause):
        call(name, **arguments)


@pytest.mark.parametrize(
    ("condition", "count"),
    [("at = 2024-01-02", 2), ("at <= 2024-01-02", 3), ("at = 2024-02", 1), ("at = 2024-Q1", 4), ("at > 2024", 0)],
)
def test_a_day_a_month_or_a_year_stands_for_all_of_its_times(call, condition, count):
    table = "at,n\n2024-01-01 10:00,1\n2024-01-02 11:00,2\n2024-01-02 12:00,3\n2024-02-01 09:00,4\n,5\n"
    assert call("count_rows", table, where=[condition])["count"] == count


def test_other_spellings_a_tie_and_an_empty_sum_are_told(call):
    table = "ok,n\nYes,1\nyes,2\nNo,\n"
    assert "['Yes', 'yes']" in call("count_rows", table, where=["ok = yes"])["notes"][0]
    result = call("describe_columns", table, columns=["n"], statistics=["mode"])
    assert result["statistics"]["n"] == {"mode": 1, "values_that_tie_for_mode": 2}
    result = call("describe_columns", table, columns=["n"], statistics=["sum"], where=["ok = No"])
    assert result["statistics"]["n"] == {"sum": None}


ORDERS = """at,price - net,units
2024-03-31T23:30:00,10,2
2024-04-01T08:00:00,5,0
2025-04-07T08:30:00,4,8
,3,
"""


@pytest.mark.parametrize(
    ("formula", "total"),
    [("price - net * units", 52), ("Price - Net - UNITS", 9), ("units + units", 20), ("price - net / units", 5.5)],
)
def test_a_column_can_be_a_formula_of_two(call, formula, total):
    result = call("describe_columns", ORDERS, columns=[formula], statistics=["sum"])
    assert result["statistics"] == {formula: {"sum": total}}
    assert ("1 row(s) divide by zero, and count as missing." in result.get("assumptions", [])) == ("/" in formula)


@pytest.mark.parametrize(
    ("period", "counts"),
    [
        ("year", {"2024": 2, "2025": 1}),
        ("quarter", {"2024-Q1": 1, "2024-Q2": 1, "2025-Q2": 1}),
        ("month", {"2024-03": 1, "2024-04": 1, "2025-04": 1}),
        ("day", {"2024-03-31": 1, "2024-04-01": 1, "2025-04-07": 1}),
        ("weekday", {"Sunday": 1, "Monday": 2}),
        ("hour", {"23": 1, "8": 2}),
    ],
)
def test_dates_are_grouped_by_a_period(call, period, counts):
    assert call("count_rows", ORDERS, group_by=f"{period} of at")["counts"] == counts


def test_a_derived_column_can_choose_and_rank_rows(call):
    assert call("count_rows", ORDERS, where=["weekday of at = monday", "price - net * units > 1"])["count"] == 1
    result = call("rank_rows", ORDERS, column="price - net * units", order="highest", group_by="year of at")
    assert result["highest"] == [{"year of at": "2025", "sum of price - net * units": 32}]
