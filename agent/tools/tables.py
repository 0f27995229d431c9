"""Tools for tables. One loader reads the file for them all."""

import asyncio
from typing import Annotated, Any, Literal

from pydantic import Field

from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.offload import call, needs, offload, require
from agent.tools.running import Code, Seconds

TablePath = Annotated[str, Field(description="The path of a CSV, TSV or Excel file.")]
Sheet = Annotated[str, Field(description="A sheet's name.")]
Decimal = Annotated[Literal["", ".", ","], Field(description="The decimal mark, if the file leaves it in doubt.")]
DayFirst = Annotated[bool | None, Field(description="Whether 01/02 is 1 February, if the file leaves it in doubt.")]
TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
LOADER_OPTIONS = ("sheet", "decimal", "day_first")
_FACTS: dict[str, Any] = {"permissions": ("read",), "timeout": 300, "suffixes": TABLES, "obstacle": needs("tables")}


async def source(context: Context, path: str, sheet: str, decimal: str, day_first: bool | None) -> Json:
    """The loader's arguments."""
    file = await asyncio.to_thread(context.file, path)
    return {"file": str(file), "sheet": sheet, "decimal": decimal, "day_first": day_first}


@tool(risk="low", keywords="first top head look show sheet", rare=LOADER_OPTIONS, **_FACTS)
async def read_spreadsheet_preview(
    context: Context,
    path: TablePath,
    rows: Annotated[int, Field(ge=1, le=200)] = 10,
    sheet: Sheet = "",
    decimal: Decimal = "",
    day_first: DayFirst = None,
) -> Any:
    """Show the first rows of a table."""
    return await offload(
        context, "tables.views:preview", source=await source(context, path, sheet, decimal, day_first), rows=rows
    )


@tool(
    risk="low",
    keywords="analyze analyse statistics average total highest lowest largest smallest maximum minimum many",
    rare=LOADER_OPTIONS,
    **_FACTS,
)
async def profile_tabular_columns(
    context: Context, path: TablePath, sheet: Sheet = "", decimal: Decimal = "", day_first: DayFirst = None
) -> Any:
    """Analyze a table: its number of rows, and each column's type, missing values, minimum, maximum, mean and sum."""
    return await offload(context, "tables.views:profile", source=await source(context, path, sheet, decimal, day_first))


@tool(
    risk="medium",
    keywords="compute calculate group correlation median filter each per",
    rare=(*LOADER_OPTIONS, "timeout"),
    preview=lambda context, arguments: arguments["code"],
    needs_approval=lambda context, arguments: context.sandbox.weakness(context.policy),
    **_FACTS | {"permissions": ("read", "execute"), "timeout": 630},
)
async def analyze_tabular_with_python(
    context: Context,
    path: TablePath,
    code: Code,
    timeout: Seconds = 120,  # noqa: ASYNC109
    sheet: Sheet = "",
    decimal: Decimal = "",
    day_first: DayFirst = None,
) -> Json:
    """Run pandas code on a table, which is loaded as df, and get what it prints."""
    arguments = {"source": await source(context, path, sheet, decimal, day_first), "code": code}
    notes, output = await call(context, "tables.analysis:analyze", arguments, code_seconds=timeout)
    return {"output": output, **(notes or {})}


@tool(
    risk="medium",
    keywords="chart graph draw histogram scatter curve",
    rare=(*LOADER_OPTIONS, "path", "kind", "title", "x_min", "x_max"),
    **_FACTS | {"suffixes": ()},
)
async def make_plot(
    context: Context,
    y: Annotated[str, Field(min_length=1, max_length=300, description="A formula of x, such as x**2, or a column.")],
    path: Annotated[str, Field(description="The table, if y is a column.")] = "",
    x: Annotated[str, Field(description="The column for the x axis.")] = "",
    kind: Literal["auto", "line", "bar", "scatter", "histogram"] = "auto",
    title: str = "",
    x_min: float = -10,
    x_max: float = 10,
    sheet: Sheet = "",
    decimal: Decimal = "",
    day_first: DayFirst = None,
) -> Any:
    """Plot a formula, or columns of a table, as a PNG image."""
    if not path:
        return await offload(context, "tables.plots:of_formula", y=y, x_min=x_min, x_max=x_max, title=title)
    table = await source(context, path, sheet, decimal, day_first)
    return await offload(context, "tables.plots:of_table", source=table, x=x, y=y, kind=kind, title=title)


@tool(
    risk="medium",
    permissions=("read",),
    timeout=120,
    keywords="select sqlite",
    suffixes=(".db", ".sqlite", ".sqlite3"),
    rare=(*LOADER_OPTIONS, "write", "export"),
    preview=lambda context, arguments: f"{arguments['path']}: {arguments.get('query', '')}",
    needs_approval=lambda context, arguments: "It asks to change the database." if arguments.get("write") else None,
)
async def query_database(
    context: Context,
    path: Annotated[str, Field(description="The path of a SQLite file, or of a table, which is then named data.")],
    query: Annotated[str, Field(max_length=100_000, description="One SQL statement. Empty lists the tables.")] = "",
    write: bool = False,
    export: Annotated[bool, Field(description="Whether to save all the rows as CSV.")] = False,
    sheet: Sheet = "",
    decimal: Decimal = "",
    day_first: DayFirst = None,
) -> Any:
    """Run an SQL query on a database."""
    arguments = {"source": await source(context, path, sheet, decimal, day_first), "sql": query}
    try:
        return (
            await call(
                context, "tables.database:query", arguments | {"write": write, "export": export}, may_write=write
            )
        )[0]
    except ToolError as error:
        if error.failure is Failure.COMMAND_MISSING:
            require("tables")
        raise
