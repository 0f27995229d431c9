"""This module finds the columns that a request wants a statistic of."""

from adapters.request import Json
from agent.loop.task.conditions import find_conditions
from agent.loop.task.outline import Column, Outline, find_hinted_columns
from agent.loop.task.wording import Wording
from agent.tools import Tool
from agent.tools.statistics import MAX_COLUMNS

_CHOICES_FOR_ANY_TYPE = {"missing", "distinct", "mode", "chi_square", "count"}


def choose_value_columns(tool: Tool, wording: Wording, table: Outline, wanted: Json) -> Json:
    """Return the schema of the tool's `column` or `columns`. `wanted` has the schemas of its other arguments."""
    if wanted.get("aggregate", {}).get("enum") == ["count"]:  # Another column's missing values would not be counted.
        return {"column": wanted["group_by"]}
    columns = _list_usable_columns(wording, table, wanted)
    is_pair = tool.name == "correlate_columns" and not wording.question_terms & {"strongest", "strongly"}
    names, count = _find_likely_names(columns, wording, needed=2 if is_pair else 1)
    choice = {"type": "string", "enum": names}
    if "column" in tool.parameters["properties"]:
        return {"column": choice}
    if "columns" not in tool.parameters["properties"]:
        return {}
    # A question about missing values that names no column means them all.
    means_all = wanted.get("statistics", {}).get("const") == ["missing"] and len(names) == len(table.columns)
    if count >= len(names) or (means_all and len(names) <= MAX_COLUMNS):
        return {"columns": {"const": names}}
    return {"columns": {"type": "array", "items": choice, "minItems": count, "maxItems": count}}


def _list_usable_columns(wording: Wording, table: Outline, wanted: Json) -> list[Column]:
    """Return the columns of a type that suits the statistic, without those that only choose or group the rows."""
    chosen = wanted.get("statistics", {}).get("const", []) + wanted.get("test", {}).get("enum", [])
    columns = [column for column in table.columns if column.is_numeric]
    only_compares = set(chosen) <= {"minimum", "maximum"} and "aggregate" not in wanted
    if only_compares and (chosen or "order" in wanted):
        columns = [column for column in table.columns if column.is_numeric or column.type == "date"]
    if not columns or (chosen and set(chosen) - {"missing_percent"} <= _CHOICES_FOR_ANY_TYPE):
        columns = table.columns
    others = set(wanted.get("group_by", {}).get("enum", []))
    named = wording.list_named_columns(wording.prose)
    if not set(chosen) & _CHOICES_FOR_ANY_TYPE:  # A number that only identifies a row is no amount.
        others |= {column.name for column in columns if column.is_identifier and column not in named}
    amounts = [column for column in wording.list_named_columns(wording.subject) if column.is_numeric]
    if chosen == ["sum"] and "sum" not in wording.terms and len(amounts) > 1:
        # In "the total quantity", the first word asks for a sum, although a column may have that name.
        others |= {column.name for column in amounts[:1] if column.name.lower() == "total"}
    if "order" in wanted:  # In "which year had the highest price", the year is the answer and not the value.
        others |= {column.name for column in wording.list_columns_after("which")}
    conditioned = {condition.column.name for condition in find_conditions(wording)}
    # In "the mean price of items whose price is over 5", the column that chooses the rows gives the values too.
    for mark, column in wording.columns_by_mark.items():
        if column.name in conditioned and wording.question.count(mark) < 2:
            others.add(column.name)
    return [column for column in columns if column.name not in others] or columns


def _find_likely_names(columns: list[Column], wording: Wording, needed: int) -> tuple[list[str], int]:
    """Return the names that the request most likely means, at least `needed`, and how many of them it wants."""
    quoted = [column for column in wording.list_quoted_columns() if column in columns]
    if len(quoted) >= needed:
        return [column.name for column in quoted], len(quoted)
    for text in (wording.subject, wording.question):
        named = [column for column in wording.list_named_columns(text) if column in columns]
        similar = find_hinted_columns(columns, text, needed - len(named))
        names = list(dict.fromkeys(column.name for column in quoted + named + similar))
        if len(names) >= needed:
            return names, max(needed, len(named))
    return [column.name for column in columns], needed
