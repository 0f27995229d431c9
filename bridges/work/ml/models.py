"""The candidates. Each is a pipeline, so its preprocessing is fitted on the training folds alone."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from sklearn import dummy, ensemble, linear_model
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from bridges.work import Json
from bridges.work.ml.dataset import Dataset

CANDIDATES = ("linear", "forest", "boosting")
BASELINE = "dummy"
PREPROCESSING = {
    "number": "median for gaps, then scaled",
    "category": "one-hot, the 30 most common",
    "text": "TF-IDF of 300 words",
}
_ESTIMATORS: dict[str, tuple[Any, Any]] = {
    BASELINE: (dummy.DummyRegressor, dummy.DummyClassifier),
    "linear": (linear_model.Ridge, linear_model.LogisticRegression),
    "forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    "boosting": (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
}
_ROWS_FOR_A_TREE = 10_000
_TUNING_SECONDS = 240


def build_pipeline(data: Dataset, name: str, settings: Json | None = None) -> Any:
    """With the settings that tuning has left for this data, unless others are given."""
    estimator = _ESTIMATORS[name][data.is_classification]()
    fixed: Json = {"random_state": data.seed, "class_weight": "balanced"}
    # A forest's plain "balanced" fails on labels such as "0" and "1".
    fixed |= {"class_weight": "balanced_subsample"} if name == "forest" else {}
    fixed |= {"max_iter": 1000} if name == "linear" else {}
    fixed |= {"max_samples": _ROWS_FOR_A_TREE} if len(data.train) > _ROWS_FOR_A_TREE else {}
    fixed = {key: value for key, value in fixed.items() if key in estimator.get_params()}
    estimator.set_params(**fixed | (load_tuned_settings(data).get(name, {}) if settings is None else settings))
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=30, sparse_output=False)
    parts = [("number", numbers, data.columns("number")), ("category", categories, data.columns("category"))]
    for number, column in enumerate(data.columns("text")):
        filled = FunctionTransformer(type(data.train[column]).fillna, kw_args={"value": ""})
        parts.append((f"text{number}", make_pipeline(filled, TfidfVectorizer(max_features=300)), column))  # type: ignore[arg-type]
    return make_pipeline(ColumnTransformer(parts, sparse_threshold=0), estimator)


def cross_validate(data: Dataset, name: str, settings: Json | None = None) -> Json:
    features, target = data.train[data.columns()], data.train[data.target]
    model = build_pipeline(data, name, settings)
    scores = cross_val_score(model, features, target, cv=data.folds, scoring=data.metric, error_score="raise")
    return {"model": name, "score": round(float(scores.mean()), 4), "spread": round(float(scores.std()), 4)}


def rank_models(data: Dataset) -> list[Json]:
    return sorted((cross_validate(data, name) for name in (*CANDIDATES, BASELINE)), key=lambda one: -one["score"])


def tune(data: Dataset, name: str, trials: int) -> Json:
    """The best settings are left for the later steps, if they beat the defaults."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        if name == "linear":
            trial.suggest_float("C" if data.is_classification else "alpha", 1e-3, 1e3, log=True)
        else:
            trial.suggest_int("min_samples_leaf", 1, 30, log=True)
            trial.suggest_float("max_features", 0.2, 1)
        if name == "boosting":
            trial.suggest_float("learning_rate", 0.02, 0.4, log=True)
            trial.suggest_int("max_leaf_nodes", 4, 64, log=True)
        return float(cross_validate(data, name, trial.params)["score"])

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(seed=data.seed, n_startup_trials=4)
    )
    study.optimize(objective, trials, _TUNING_SECONDS)
    untuned = cross_validate(data, name, {})["score"]
    settings = study.best_params if study.best_value > untuned else {}
    _tuning_file(data).write_text(json.dumps(load_tuned_settings(data) | {name: settings}))
    scores = {"score": max(study.best_value, untuned), "untuned": untuned}
    return {"model": name, "trials": len(study.trials), "settings": settings, **scores}


def load_tuned_settings(data: Dataset) -> dict[str, Json]:
    with suppress(OSError, ValueError):
        return dict(json.loads(_tuning_file(data).read_bytes()))
    return {}


def _tuning_file(data: Dataset) -> Path:
    return Path(os.environ["ARTIFACTS"], f"tuned-{data.fingerprint}.json")
