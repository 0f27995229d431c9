"""The tools here preview, profile, plot and query tables. One loader, in the worker, reads the file for them all."""

import asyncio
import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field

from adapters.request import Json
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.offload import needs_extra, offload, require_extra, run_worker
from agent.tools.reading import Encoding
from agent.tools.running import CODE_TOOL_TIMEOUT_SECONDS, Code, Seconds

LOADER_OPTIONS = ("sheet", "decimal", "day_first", "encoding", "table_number", "as_written")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".jsonl", ".ndjson")
_SHARED_TOOL_FIELDS: dict[str, Any] = {"permissions": ("read",), "timeout": 300, "obstacle": needs_extra("tables")}

TablePath = Annotated[str, Field(description="The path of a CSV, Excel, JSON or Parquet file.")]
Sheet = Annotated[str, Field(description="A sheet's name.")]
DecimalMark = Annotated[Literal["", ".", ","], Field(description="The decimal mark, if the file leaves it in doubt.")]
DayFirst = Annotated[bool | None, Field(description="Whether 01/02 is 1 February, if the file leaves it in doubt.")]
TableNumber = Annotated[int, Field(ge=1, description="Which of a sheet's tables to read.")]
AsWritten = Annotated[bool, Field(description="Whether to keep every row and cell as it is.")]


async def build_table_source(
    context: Context,
    path: str,
    sheet: str,
    decimal: str,
    day_first: bool | None,
    encoding: str = "",
    table_number: int = 1,
    as_written: bool = False,
) -> Json:
    """Check the path against policy, and return the arguments for the worker's loader."""
    file = await asyncio.to_thread(context.file, path)
    return {
        "file": str(file),
        "sheet": sheet,
        "decimal": decimal,
        "day_first": day_first,
        "encoding": encoding,
        "table_number": table_number,
        "as_written": as_written,
    }


@tool(
    risk="low",
    keywords="first top head look show sheet",
    suffixes=TABLE_SUFFIXES,
    rare=LOADER_OPTIONS,
    **_SHARED_TOOL_FIELDS,
)
async def read_spreadsheet_preview(
    context: Context,
    path: TablePath,
    rows: Annotated[int, Field(ge=1, le=200)] = 10,
    sheet: Sheet = "",
    decimal: DecimalMark = "",
    day_first: DayFirst = None,
    encoding: Encoding = "",
    table_number: TableNumber = 1,
    as_written: AsWritten = False,
) -> Any:
    """Show the first rows of a table."""
    source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
    return await offload(context, "tables.views:preview", source=source, rows=rows)


@tool(
    risk="low",
    keywords="analyze analyse statistics average total highest lowest largest smallest maximum minimum many",
    suffixes=TABLE_SUFFIXES,
    rare=LOADER_OPTIONS,
    **_SHARED_TOOL_FIELDS,
)
async def profile_tabular_columns(
    context: Context,
    path: TablePath,
    sheet: Sheet = "",
    decimal: DecimalMark = "",
    day_first: DayFirst = None,
    encoding: Encoding = "",
    table_number: TableNumber = 1,
    as_written: AsWritten = False,
) -> Any:
    """Analyze a table: its number of rows, and each column's type, missing values, minimum, maximum, mean and sum."""
    source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
    return await offload(context, "tables.views:profile", source=source)


@tool(
    risk="medium",
    permissions=("read", "execute"),
    timeout=CODE_TOOL_TIMEOUT_SECONDS,
    obstacle=needs_extra("tables"),
    keywords="compute calculate group correlation median filter each per",
    suffixes=TABLE_SUFFIXES,
    rare=(*LOADER_OPTIONS, "timeout"),
    preview=lambda context, arguments: arguments["code"],
    needs_approval=lambda context, arguments: context.sandbox.weakness(context.policy),
)
async def analyze_tabular_with_python(
    context: Context,
    path: TablePath,
    code: Code,
    timeout: Seconds = 120,  # noqa: ASYNC109
    sheet: Sheet = "",
    decimal: DecimalMark = "",
    day_first: DayFirst = None,
    encoding: Encoding = "",
    table_number: TableNumber = 1,
    as_written: AsWritten = False,
) -> Json:
    """Run pandas code on a table, which is loaded as df, and get what it prints."""
    source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
    arguments = {"source": source, "code": code, "is_small_model": bool(context.run_id) and context.is_small}
    notes, output = await run_worker(context, "tables.analysis:analyze", arguments, code_seconds=timeout)
    return {"output": output, **(notes or {})}


@tool(
    risk="medium",
    keywords="chart graph draw histogram scatter curve",
    rare=(*LOADER_OPTIONS, "path", "kind", "group", "title", "x_min", "x_max", "file_name"),
    **_SHARED_TOOL_FIELDS,
)
async def make_plot(
    context: Context,
    y: Annotated[
        str, Field(min_length=1, max_length=300, description="A formula of x, such as x**2, or columns: a, b")
    ],
    path: Annotated[str, Field(description="The table, if y is a column.")] = "",
    x: Annotated[str, Field(description="The column for the x axis.")] = "",
    kind: Literal["auto", "line", "bar", "scatter", "histogram"] = "auto",
    group: Annotated[str, Field(description="A column whose values each get a series.")] = "",
    aggregate: Literal["auto", "sum", "mean", "median", "count", "min", "max"] = "auto",
    title: str = "",
    x_min: float = -10,
    x_max: float = 10,
    sheet: Sheet = "",
    decimal: DecimalMark = "",
    day_first: DayFirst = None,
    encoding: Encoding = "",
    table_number: TableNumber = 1,
    as_written: AsWritten = False,
    file_name: Annotated[str, Field(max_length=100, description="The name of the PNG artifact.")] = "plot.png",
) -> Any:
    """Plot a formula, or columns of a table, as a PNG image."""
    stem = re.sub(r"[^\w.-]", "_", PurePosixPath(file_name).stem).lstrip(".") or "plot"
    arguments: Json = {"y": y, "title": title, "file_name": f"{stem}.png"}
    if not path:
        return await offload(context, "tables.plots:plot_formula", x_min=x_min, x_max=x_max, **arguments)
    source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
    arguments |= {"x": x, "kind": kind, "group": group, "aggregate": aggregate}
    return await offload(context, "tables.plots:plot_table", source=source, **arguments)


def _preview_query(context: Context, arguments: Json) -> str:
    return f"{arguments['path']}: {arguments.get('query', '')}"


def _why_query_needs_approval(context: Context, arguments: Json) -> str | None:
    return "It asks to change the database." if arguments.get("write") else None


@tool(
    risk="medium",
    permissions=("read",),
    timeout=120,
    keywords="select sqlite",
    suffixes=(".db", ".sqlite", ".sqlite3"),
    rare=(*LOADER_OPTIONS, "write", "export"),
    preview=_preview_query,
    needs_approval=_why_query_needs_approval,
)
async def query_database(
    context: Context,
    path: Annotated[str, Field(description="The path of a SQLite file, or of a table, which is then named data.")],
    query: Annotated[str, Field(max_length=100_000, description="One SQL statement. Empty lists the tables.")] = "",
    write: bool = False,
    export: Annotated[bool, Field(description="Whether to save all the rows as CSV.")] = False,
    sheet: Sheet = "",
    decimal: DecimalMark = "",
    day_first: DayFirst = None,
    encoding: Encoding = "",
    table_number: TableNumber = 1,
    as_written: AsWritten = False,
) -> Any:
    """Run an SQL query on a database."""
    source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
    arguments = {"source": source, "sql": query, "write": write, "export": export}
    try:
        result, _ = await run_worker(context, "tables.database:query", arguments, may_write=write)
    except ToolError as error:
        if error.failure is Failure.COMMAND_MISSING:
            # A SQLite file needs no extra, but any other table does. This error says how to install it.
            require_extra("tables")
        raise
    return result
