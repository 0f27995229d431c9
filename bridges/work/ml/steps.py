"""This module has one function for each of the agent's machine-learning tools."""

from typing import Any

import joblib

from bridges.text.csv_export import write_csv
from bridges.work import Json, new_artifact
from bridges.work.ml import models
from bridges.work.ml.dataset import Dataset, prepare_dataset
from bridges.work.ml.trial import Trial


def run(step: str, options: Json, **dataset_arguments: Any) -> Json:
    """Prepare the dataset, run the tool that is named `step` on it, and return the result without its empty lists."""
    data = prepare_dataset(**dataset_arguments)
    result = {"task": data.task, "target": data.target, **_STEPS[step](data, **options), "notes": data.notes}
    return {name: value for name, value in result.items() if value != []}


def _process_data(data: Dataset) -> Json:
    target = data.train[data.target]
    values = target.value_counts() if data.is_classification else target.describe()[["min", "mean", "max"]].round(4)
    missing = data.train.isna().sum()
    return {
        "train_rows": len(data.train),
        "test_rows": len(data.test),
        "features": data.columns(),
        "target_values": values.to_dict(),
        "missing": missing[missing > 0].to_dict(),
        "warnings": data.warnings,
    }


def _plan_features(data: Dataset) -> Json:
    return {
        "plan": {name: models.PREPROCESSING.get(use, use) for name, use in data.plan.items()},
        "warnings": data.warnings,
    }


def _suggest_model(data: Dataset) -> Json:
    ranking = models.rank_models(data)
    return {"metric": data.metric, "suggested": ranking[0]["model"], "ranking": ranking, "warnings": data.warnings}


def _tune_model(data: Dataset, trials: int, model: str) -> Json:
    if model == "best":
        model = models.find_best_candidate(models.rank_models(data))
    return {"metric": data.metric, **models.tune(data, model, trials)}


def _train_models(data: Dataset) -> Json:
    trial = Trial(data)
    file = new_artifact("model.joblib")
    joblib.dump(trial.model, file)
    return _summarize_trial(trial) | {
        "cross_validation": {result["model"]: result["score"] for result in trial.ranking},
        "artifact": file.name,
    }


def _evaluate_models(data: Dataset) -> Json:
    trial = Trial(data)
    rows = zip(trial.truth.index + 1, trial.truth, trial.predicted, strict=True)
    file = new_artifact("predictions.csv")
    write_csv(file, [("row", "actual", "predicted"), *sorted(rows)])
    return _summarize_trial(trial) | {"importance": trial.importance, "artifact": file.name}


def _analyze_errors(data: Dataset) -> Json:
    trial = Trial(data)
    return {"model": trial.best, **trial.analyze_errors()}


def _generate_report(data: Dataset) -> Json:
    from bridges.work.ml.report import write_report

    trial = Trial(data)
    return _summarize_trial(trial) | {"artifacts": write_report(trial)}


def _summarize_trial(trial: Trial) -> Json:
    return {"model": trial.best, **trial.scores, "warnings": trial.warnings}


_STEPS: dict[str, Any] = {
    "process_data": _process_data,
    "feature_plan": _plan_features,
    "model_suggest": _suggest_model,
    "tune_models": _tune_model,
    "train_models": _train_models,
    "evaluate_models": _evaluate_models,
    "error_analyze": _analyze_errors,
    "generate_report": _generate_report,
}
