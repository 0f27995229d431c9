"""What each tool does."""

from typing import Any

import joblib

from bridges.text.csv_export import write_csv
from bridges.work import Json, new_artifact
from bridges.work.ml import models
from bridges.work.ml.dataset import Dataset, prepare_dataset
from bridges.work.ml.trial import Trial


def run(step: str, options: Json, **about: Any) -> Json:
    data = prepare_dataset(**about)
    result = {"task": data.task, "target": data.target, **_STEPS[step](data, **options)}
    return {name: value for name, value in (result | {"notes": data.notes}).items() if value != []}


def _process(data: Dataset) -> Json:
    target = data.train[data.target]
    spread = target.value_counts() if data.is_classification else target.describe()[["min", "mean", "max"]].round(4)
    gaps = data.train.isna().sum()
    sizes = {"train_rows": len(data.train), "test_rows": len(data.test), "features": data.columns()}
    return sizes | {"target_values": spread.to_dict(), "missing": gaps[gaps > 0].to_dict(), "warnings": data.warnings}


def _plan(data: Dataset) -> Json:
    return {
        "plan": {name: models.PREPROCESSING.get(use, use) for name, use in data.plan.items()},
        "warnings": data.warnings,
    }


def _suggest(data: Dataset) -> Json:
    ranking = models.rank_models(data)
    return {"metric": data.metric, "suggested": ranking[0]["model"], "ranking": ranking, "warnings": data.warnings}


def _tune(data: Dataset, trials: int, model: str) -> Json:
    if model == "best":
        model = next(one["model"] for one in models.rank_models(data) if one["model"] != models.BASELINE)
    return {"metric": data.metric, **models.tune(data, model, trials)}


def _train(data: Dataset) -> Json:
    trial = Trial(data)
    joblib.dump(trial.model, file := new_artifact("model.joblib"))
    return _outcome(trial) | {
        "cross_validation": {one["model"]: one["score"] for one in trial.ranking},
        "artifact": file.name,
    }


def _evaluate(data: Dataset) -> Json:
    trial = Trial(data)
    rows = zip(trial.truth.index + 1, trial.truth, trial.predicted, strict=True)
    write_csv(file := new_artifact("predictions.csv"), [("row", "actual", "predicted"), *sorted(rows)])
    return _outcome(trial) | {"importance": trial.importance, "artifact": file.name}


def _errors(data: Dataset) -> Json:
    trial = Trial(data)
    return {"model": trial.best, **trial.errors()}


def _report(data: Dataset) -> Json:
    from bridges.work.ml.report import write_report

    trial = Trial(data)
    return _outcome(trial) | {"artifacts": write_report(trial)}


def _outcome(trial: Trial) -> Json:
    return {"model": trial.best, **trial.scores, "warnings": trial.warnings}


_STEPS: dict[str, Any] = {
    "process_data": _process,
    "feature_plan": _plan,
    "model_suggest": _suggest,
    "tune_models": _tune,
    "train_models": _train,
    "evaluate_models": _evaluate,
    "error_analyze": _errors,
    "generate_report": _report,
}
