"""The tools here train and score models on a table. They share their arguments, and `bridges.work.ml` runs them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from agent.tools import Context, Tool, tool
from agent.tools.offload import needs_extra, offload
from agent.tools.reading import Encoding
from agent.tools.tables import (
    LOADER_OPTIONS,
    AsWritten,
    DayFirst,
    DecimalMark,
    Sheet,
    TableNumber,
    TablePath,
    build_table_source,
)

_TUNING_OPTIONS = ("trials", "model")


def _make_tool(name: str, description: str, keywords: str) -> Tool:
    """Return the tool that runs the worker's step of this name. Only `tune_models` takes the tuning options."""
    is_tuning = name == "tune_models"

    @tool(
        name=name,
        description=description,
        keywords=keywords,
        risk="medium",
        permissions=("read",),
        timeout=1800,
        obstacle=needs_extra("ml"),
        rare=(*LOADER_OPTIONS, *_TUNING_OPTIONS, "task", "exclude", "seed", "group"),
    )
    async def step(
        context: Context,
        path: TablePath,
        target: Annotated[str, Field(description="The column to predict.")],
        task: Literal["auto", "classification", "regression"] = "auto",
        exclude: Annotated[tuple[str, ...], Field(description="Columns to leave out.")] = (),
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        trials: Annotated[int, Field(ge=1, le=200)] = 15,
        model: Literal["best", "linear", "forest", "boosting"] = "best",
        group: Annotated[str, Field(description="A column, such as patient, whose rows stay together.")] = "",
        sheet: Sheet = "",
        decimal: DecimalMark = "",
        day_first: DayFirst = None,
        encoding: Encoding = "",
        table_number: TableNumber = 1,
        as_written: AsWritten = False,
    ) -> Any:
        problem = {"target": target, "task": task, "exclude": exclude, "seed": seed, "group": group}
        options = {"trials": trials, "model": model} if is_tuning else {}
        source = await build_table_source(context, path, sheet, decimal, day_first, encoding, table_number, as_written)
        return await offload(context, "ml.steps:run", step=name, options=options, source=source, **problem)

    return step if is_tuning else step.without(_TUNING_OPTIONS)


TOOLS = [
    _make_tool("process_data", "Check and split a table for machine learning.", "prepare clean preprocess leakage"),
    _make_tool("feature_plan", "Say how each column would be used to predict a target.", "encode engineering"),
    _make_tool(
        "model_suggest", "Compare kinds of model for a target, by cross-validation.", "recommend algorithm best"
    ),
    _make_tool(
        "tune_models", "Search for a model's best settings. Later steps use them.", "hyperparameter optimize optuna"
    ),
    _make_tool(
        "train_models", "Train a model to predict a column, save it, and give its scores.", "fit classifier regression"
    ),
    _make_tool(
        "evaluate_models", "Score the best model on held-out rows, beside a baseline.", "accuracy importance metric"
    ),
    _make_tool(
        "error_analyze", "Find the rows and groups where the best model is wrong.", "mistake confusion residual"
    ),
    _make_tool("generate_report", "Train a model to predict a column, and write a report with plots.", "train model"),
]
