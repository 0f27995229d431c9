"""Tools that learn from a table. They take the same arguments, and `bridges/work/ml` does the work."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from agent.tools import Context, Tool, tool
from agent.tools.offload import needs, offload
from agent.tools.tables import LOADER_OPTIONS, DayFirst, Decimal, Sheet, TablePath, source

_TUNING_OPTIONS = ("trials", "model")


def _step(name: str, description: str, keywords: str) -> Tool:
    async def step(
        context: Context,
        path: TablePath,
        target: Annotated[str, Field(description="The column to predict.")],
        task: Literal["auto", "classification", "regression"] = "auto",
        exclude: Annotated[tuple[str, ...], Field(description="Columns to leave out.")] = (),
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        trials: Annotated[int, Field(ge=1, le=200)] = 15,
        model: Literal["best", "linear", "forest", "boosting"] = "best",
        sheet: Sheet = "",
        decimal: Decimal = "",
        day_first: DayFirst = None,
    ) -> Any:
        about = {"target": target, "task": task, "exclude": exclude, "seed": seed}
        options = {"trials": trials, "model": model} if name == "tune_models" else {}
        table = await source(context, path, sheet, decimal, day_first)
        return await offload(context, "ml.steps:run", step=name, options=options, source=table, **about)

    rare = (*LOADER_OPTIONS, *_TUNING_OPTIONS, "task", "exclude", "seed")
    made = tool(risk="medium", permissions=("read",), timeout=1800, obstacle=needs("ml"), rare=rare)(step)
    made = made if name == "tune_models" else made.without(_TUNING_OPTIONS)
    return replace(made, name=name, description=description, keywords=keywords)


TOOLS = [
    _step("process_data", "Check and split a table for machine learning.", "prepare clean preprocess leakage"),
    _step("feature_plan", "Say how each column would be used to predict a target.", "encode engineering"),
    _step("model_suggest", "Compare kinds of model for a target, by cross-validation.", "recommend algorithm best"),
    _step("tune_models", "Search for a model's best settings. Later steps use them.", "hyperparameter optimize optuna"),
    _step(
        "train_models", "Train a model to predict a column, save it, and give its scores.", "fit classifier regression"
    ),
    _step("evaluate_models", "Score the best model on held-out rows, beside a baseline.", "accuracy importance metric"),
    _step("error_analyze", "Find the rows and groups where the best model is wrong.", "mistake confusion residual"),
    _step("generate_report", "Train a model to predict a column, and write a report with plots.", "train model"),
]
