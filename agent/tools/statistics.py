"""The tools here compute a table's usual statistics, so that a model need not write code for them.

Each tool is a class of arguments, whose docstring describes it to the model. `bridges.work.statistics` does the work.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from adapters.request import Json
from agent.tools import Context, Tool
from agent.tools.offload import needs_extra, offload
from agent.tools.reading import Encoding
from agent.tools.tables import (
    LOADER_OPTIONS,
    TABLE_SUFFIXES,
    AsWritten,
    DayFirst,
    DecimalMark,
    Sheet,
    TableNumber,
    TablePath,
    build_table_source,
)
from agent.tools.tool import build_schema

MAX_COLUMNS = 20
MAX_CONDITIONS = 10

Columns = Annotated[list[str], Field(min_length=1, max_length=MAX_COLUMNS, description="Names, or such as: a * b")]
GroupBy = Annotated[str, Field(description="A column whose values each make a group, or such as: month of date")]
Alpha = Annotated[float, Field(gt=0, lt=1, description="The significance level.")]
OutlierMethod = Literal["iqr", "z_score"]
Statistic = Literal[
    "mean",
    "median",
    "standard_deviation",
    "variance",
    "minimum",
    "maximum",
    "range",
    "sum",
    "count",
    "missing",
    "missing_percent",
    "distinct",
    "mode",
    "first_quartile",
    "third_quartile",
    "interquartile_range",
    "skewness",
    "kurtosis",
]


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: TablePath
    where: Annotated[
        list[Annotated[str, Field(max_length=300)]],
        Field(max_length=MAX_CONDITIONS, description="Conditions that rows must meet, such as: age >= 18"),
    ] = []
    decimals: Annotated[int | None, Field(ge=0, le=12, description="The decimal places to round to.")] = None
    sheet: Sheet = ""
    decimal: DecimalMark = ""
    day_first: DayFirst = None
    encoding: Encoding = ""
    table_number: TableNumber = 1
    as_written: AsWritten = False


class _DescribeColumns(_Arguments):
    """Compute statistics of columns, such as the mean, standard deviation, sum, or number of missing values."""

    columns: Columns
    statistics: Annotated[list[Statistic], Field(max_length=20)] = []
    group_by: GroupBy = ""
    without_outliers: Annotated[Literal["", OutlierMethod], Field(description="How to remove outliers first.")] = ""
    ddof: Annotated[int, Field(ge=0, le=1, description="0 gives the deviation of a population.")] = 1


class _CountRows(_Arguments):
    """Count the rows that meet conditions, and show them if they are few. Or count each value of a column."""

    group_by: GroupBy = ""


class _RankRows(_Arguments):
    """Find which row or group has the highest or lowest value in a column."""

    column: Annotated[str, Field(description="The column of numbers to rank by.")]
    order: Literal["highest", "lowest"]
    show: Annotated[list[str], Field(max_length=MAX_COLUMNS, description="The columns that name a row.")] = []
    count: Annotated[int, Field(ge=1, le=100, description="How many to list.")] = 1
    group_by: GroupBy = ""
    aggregate: Literal["sum", "mean", "median", "count"] = "sum"


class _CorrelateColumns(_Arguments):
    """Compute the correlation coefficient and its p-value between columns. One column is compared with all others."""

    columns: Columns
    method: Literal["pearson", "spearman", "kendall"] = "pearson"
    group_by: GroupBy = ""


class _FindOutliers(_Arguments):
    """Find and count the outliers of a column."""

    column: str
    method: OutlierMethod = "iqr"
    threshold: Annotated[float | None, Field(gt=0, description="By default 1.5 for iqr, and 3 for z_score.")] = None
    statistics: Annotated[list[Literal["mean", "median"]], Field(max_length=2)] = []


class _CheckNormality(_Arguments):
    """Test whether a column follows a normal distribution."""

    column: str
    test: Literal["shapiro_wilk", "kolmogorov_smirnov", "anderson_darling", "dagostino", "jarque_bera", "skewness"] = (
        "shapiro_wilk"
    )
    alpha: Alpha = 0.05


class _CompareGroups(_Arguments):
    """Test whether a column differs significantly between groups."""

    column: str
    group_by: GroupBy
    test: Literal["auto", "t_test", "welch", "mann_whitney", "anova", "kruskal_wallis", "chi_square"] = "auto"
    alpha: Alpha = 0.05


def _make_tool(function: str, arguments_class: type[_Arguments], topic: str, rare: tuple[str, ...]) -> Tool:
    """Return the tool that calls the worker's `function`, which is written `module:function`."""

    async def run(context: Context, arguments: Json) -> Any:
        fields = arguments_class.model_validate(arguments).model_dump()
        reading = {name: fields.pop(name) for name in ("path", *LOADER_OPTIONS)}
        source = await build_table_source(context, **reading)
        return await offload(context, "statistics.sample:compute", function=function, source=source, **fields)

    schema = build_schema(arguments_class)
    # A model writes arguments in the schema's order, and chooses the optional ones better after the required ones.
    properties = schema["properties"]
    shared_options = [name for name in _Arguments.model_fields if name != "path"]
    schema["properties"] = dict(sorted(properties.items(), key=lambda item: item[0] in shared_options))
    return Tool(
        name=function.partition(":")[2],
        description=schema.pop("description"),
        parameters=schema,
        run=run,
        risk="low",
        permissions=("read",),
        timeout=300,
        obstacle=needs_extra("tables"),
        suffixes=TABLE_SUFFIXES,
        keywords=topic,
        topic=topic,
        rare=(*LOADER_OPTIONS, "where", "decimals", "group_by", *rare),
    )


TOOLS = [
    _make_tool(
        "summaries:describe_columns",
        _DescribeColumns,
        "mean average median deviation std variance sum total minimum maximum min max range missing null empty "
        "distinct unique mode quartile skewness kurtosis",
        rare=("without_outliers", "ddof"),
    ),
    _make_tool("summaries:count_rows", _CountRows, "many count frequency proportion percentage share common", rare=()),
    _make_tool(
        "ranking:rank_rows",
        _RankRows,
        "highest lowest largest smallest biggest greatest best worst top bottom rank oldest youngest cheapest longest "
        "shortest earliest latest least fewest",
        rare=("count", "aggregate"),
    ),
    _make_tool(
        "inference:correlate_columns",
        _CorrelateColumns,
        "correlation correlate correlated pearson spearman kendall relationship",
        rare=("method",),
    ),
    _make_tool(
        "outliers:find_outliers", _FindOutliers, "outlier anomaly anomalies", rare=("method", "threshold", "statistics")
    ),
    _make_tool(
        "inference:check_normality", _CheckNormality, "normal normally normality gaussian", rare=("test", "alpha")
    ),
    _make_tool(
        "inference:compare_groups",
        _CompareGroups,
        "differ difference significantly anova welch whitney kruskal chi",
        rare=("test", "alpha"),
    ),
]
