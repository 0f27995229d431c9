"""This module limits the arguments of a table's tool to the table's columns, and to what the request asks for.

A small model leaves out optional arguments and invents values. So an argument that the request names becomes required,
and its choices are those that the request allows.
"""

import re
from dataclasses import replace

from adapters.request import Json
from agent.loop.offer.value_columns import choose_value_columns
from agent.loop.task.conditions import find_conditions, list_possible_conditions
from agent.loop.task.outline import Outline, find_hinted_columns
from agent.loop.task.rounding import find_decimal_places
from agent.loop.task.wording import Wording
from agent.tools import Tool
from bridges.text.words import extract_terms

MAX_DESCRIBED_COLUMNS = 40
_CHOICE_PARAMETERS = ("statistics", "method", "test", "order", "aggregate", "kind")
SYNONYMS = {
    "mean": ("average",),
    "standard_deviation": ("std", "sd", "stdev"),
    "sum": ("total",),
    "minimum": ("min", "lowest", "smallest"),
    "maximum": ("max", "highest", "largest"),
    "missing": ("null", "empty", "nan", "blank"),
    "missing_percent": ("missing percentage", "null percentage", "missing share"),
    "distinct": ("unique",),
    "mode": ("common", "frequent"),
    "first_quartile": ("quartiles",),
    "third_quartile": ("quartiles",),
    "highest": ("largest", "biggest", "greatest", "maximum", "top", "longest", "latest"),
    "lowest": ("smallest", "minimum", "least", "fewest", "cheapest", "bottom", "shortest", "earliest"),
    "iqr": ("interquartile",),
    "shapiro_wilk": ("shapiro",),
    "kolmogorov_smirnov": ("kolmogorov", "ks"),
    "anderson_darling": ("anderson",),
    "dagostino": ("agostino", "normaltest"),
    "chi_square": ("chi",),
}
_OF_POPULATION = re.compile(r"population (standard deviation|std|variance)|ddof ?= ?0", re.IGNORECASE)
_REMOVAL = r"(remov|exclud|prun|drop|without|filter|ignor)"
_REMOVES_OUTLIERS = re.compile(rf"\b{_REMOVAL}[^.]{{0,60}}outlier|outlier[^.]{{0,60}}\b{_REMOVAL}", re.IGNORECASE)


def narrow_to_table(tool: Tool, wording: Wording, table: Outline) -> Tool:
    """Return the tool with the table's own columns as choices, and with each argument that the request names."""
    original: Json = tool.parameters["properties"]
    if "code" in original:  # Code gets the table as it is, with no derived columns.
        return replace(tool, description=f"{tool.description} {_describe_table(wording.inputs.table or table)}")
    if "x" in original:
        return _require(tool, _find_choices(original, wording) | _find_plot_arguments(wording, table), {})
    every_column = [column.name for column in table.columns]
    optional = {"show": _list_of(every_column), "group_by": _one_of(every_column), "target": _one_of(every_column)}
    wanted = _find_choices(original, wording) | _find_numbers(wording) | _find_rows(original, wording)
    wanted |= _find_groups(original, wording, table, wanted)
    wanted = {name: schema for name, schema in wanted.items() if name in original}
    wanted |= choose_value_columns(tool, wording, table, wanted)
    if "aggregate" in wanted:  # A ranking of groups shows no single rows.
        tool = tool.without({"show"})
    return _require(tool, wanted, optional)


def _require(tool: Tool, wanted: Json, optional: Json) -> Tool:
    """Return the tool with these schemas for its parameters, and with those in `wanted` required."""
    original: Json = tool.parameters["properties"]
    limited = optional | wanted
    properties = {name: limited.get(name, schema) for name, schema in original.items()}
    required = [name for name in original if name in wanted or name in tool.parameters.get("required", [])]
    parameters = tool.parameters | {"properties": properties, "required": required}
    return replace(tool, parameters=parameters, rare=tuple(name for name in tool.rare if name not in wanted))


def _describe_table(table: Outline) -> str:
    columns = table.columns[:MAX_DESCRIBED_COLUMNS]
    listing = ", ".join(f"{column.name!r} ({column.type}, such as {column.example})" for column in columns)
    return f"df has {table.rows} rows and {len(table.columns)} columns: {listing}."


def _find_plot_arguments(wording: Wording, table: Outline) -> Json:
    """Return the schemas of a plot's table, and of its x axis and its file if the request names them."""
    wanted: Json = {"path": _one_of([table.path])}
    axes = wording.list_columns_after("by", "per", "each", "over", "against", "versus", "vs")
    if not axes and "time" in wording.question_terms:
        axes = [column for column in table.columns if column.type == "date"]
    if axes and "histogram" not in wording.question_terms:
        wanted["x"] = _one_of([column.name for column in axes])
    if wording.formula:
        wanted["y"] = _one_of([wording.formula.name])
    pictures = [name for name in wording.inputs.asked_files if name.endswith(".png")]
    if pictures:
        wanted["file_name"] = _one_of(pictures)
    return wanted


def _find_choices(properties: Json, wording: Wording) -> Json:
    """Return the schema of each parameter of which the request names some choices."""
    wanted: Json = {}
    for name in _CHOICE_PARAMETERS:
        schema = properties.get(name, {})
        choices = schema.get("items", schema).get("enum", [])
        named = _find_named(choices, wording.question_terms)
        # The details of a ranking may speak of a total without asking for one.
        if not named and name != "aggregate":
            named = _find_named(choices, wording.terms)
        if not named and (name == "statistics" or (name == "aggregate" and not wording.asks_for_single_row)):
            named = _find_named(choices, wording.totalling_terms)
        if "welch" in named:  # "Welch's t-test" names one test.
            named = ["welch"]
        if named:
            wanted[name] = {"const": named} if "items" in schema else _one_of(named)
    if _REMOVES_OUTLIERS.search(wording.prose):
        wanted["without_outliers"] = _one_of(_find_named(["z_score"], wording.terms) or ["iqr"])
    return wanted


def _find_named(choices: list[str], terms: set[str]) -> list[str]:
    """Return the choices whose own words, or those of a synonym, are all among the terms."""
    named = []
    for choice in choices:
        phrases = (choice, *SYNONYMS.get(choice, ()))
        if any(extract_terms(phrase) <= terms for phrase in phrases):
            named.append(choice)
    return named


def _find_numbers(wording: Wording) -> Json:
    """Return the schemas of the numbers that the request gives: `decimals`, `ddof`, and `count` for "the top 3"."""
    wanted: Json = {}
    places = set(find_decimal_places(wording.request)) - {0}
    if len(places) == 1:
        wanted["decimals"] = {"const": places.pop()}
    if _OF_POPULATION.search(wording.request):
        wanted["ddof"] = {"const": 0}
    count = re.search(r"\b(?:top|bottom|which|the) ([1-9]\d?) [a-z\W]", wording.question, re.IGNORECASE)
    if count:
        wanted["count"] = {"const": int(count[1])}
    elif wording.place_in_ranking > 1:
        wanted["count"] = {"const": wording.place_in_ranking}
    return wanted


def _find_rows(properties: Json, wording: Wording) -> Json:
    """Return the schema of `where`. The model chooses among conditions that share a column or a value."""
    conditions = find_conditions(wording)
    # For a test or for outliers, a comparison such as "below 0.05" is a threshold.
    if not properties.keys() & {"test", "method"} and "outlier" not in wording.terms:
        conditions += list_possible_conditions(wording)
    if not conditions:
        return {}
    texts = list(map(str, conditions))
    columns = {condition.column.name for condition in conditions}
    tests = {(condition.operator, condition.value) for condition in conditions}
    if len(columns) == len(tests) == len(conditions):
        return {"where": {"const": texts}}
    return {"where": _list_of(texts) | {"maxItems": len(tests)}}


def _find_groups(properties: Json, wording: Wording, table: Outline, wanted: Json) -> Json:
    """Return the schemas of `group_by`, and of the columns that a ranking is to `show`."""
    subjects = wording.list_ranked_columns()
    if "aggregate" in wanted:
        labels = [column for column in table.columns if column.type == "text" and column.distinct < table.rows]
        groups = subjects or find_hinted_columns(labels, wording.question) or labels or table.columns
        return {"group_by": _one_of([column.name for column in groups])}
    if "show" in properties:
        shown = [column.name for column in subjects + wording.list_named_columns(wording.question)]
        return {"show": {"const": list(dict.fromkeys(shown))}} if subjects else {}
    groups = wording.list_columns_after("by", "per", "each", "every")
    groups += [column for column in table.columns if len(column.mentioned) > 1]
    if re.search(r"\b(versus|vs)\b", wording.question):
        groups += [column for column in wording.list_named_columns(wording.question) if column.distinct == 2]
    names = [column.name for column in groups if column.can_group]
    return {"group_by": _one_of(names)} if names else {}


def _one_of(values: list[str]) -> Json:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def _list_of(values: list[str]) -> Json:
    return {"type": "array", "items": _one_of(values), "minItems": 1, "maxItems": len(values)}
