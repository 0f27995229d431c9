"""This module builds, ranks and tunes the candidate models.

Each is a pipeline, so that its preprocessing is fitted on the training folds alone.
"""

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
MAX_ROWS_PER_TREE = 10_000
MAX_TUNING_SECONDS = 240


def build_pipeline(data: Dataset, name: str, settings: Json | None = None) -> Any:
    """Return a model that is not yet fitted. With no `settings`, it has those that tuning has saved for this data."""
    regressor_class, classifier_class = _ESTIMATORS[name]
    estimator = classifier_class() if data.is_classification else regressor_class()
    if settings is None:
        settings = load_tuned_settings(data).get(name, {})
    known = estimator.get_params()
    defaults = {key: value for key, value in _choose_defaults(data, name).items() if key in known}
    estimator.set_params(**defaults | settings)
    return make_pipeline(_build_preprocessor(data), estimator)


def _choose_defaults(data: Dataset, name: str) -> Json:
    """Return the settings that tuning leaves alone. An estimator may lack some of them."""
    defaults: Json = {"random_state": data.seed, "class_weight": "balanced"}
    if name == "forest":
        defaults["class_weight"] = "balanced_subsample"  # Its plain "balanced" fails on labels such as "0" and "1".
    if name == "linear":
        defaults["max_iter"] = 1000
    if len(data.train) > MAX_ROWS_PER_TREE:
        defaults["max_samples"] = MAX_ROWS_PER_TREE
    return defaults


def _build_preprocessor(data: Dataset) -> Any:
    """Return the transformer that does to each column what `PREPROCESSING` says."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=30, sparse_output=False)
    transformers: list[tuple[str, Any, Any]] = [
        ("number", numbers, data.columns("number")),
        ("category", categories, data.columns("category")),
    ]
    for index, column in enumerate(data.columns("text")):
        # pandas' own method, unlike a function of ours, lets a saved model load where Hobgate is not installed.
        fill_missing = FunctionTransformer(type(data.train[column]).fillna, kw_args={"value": ""})
        transformers.append((f"text{index}", make_pipeline(fill_missing, TfidfVectorizer(max_features=300)), column))
    return ColumnTransformer(transformers, sparse_threshold=0)


def cross_validate(data: Dataset, name: str, settings: Json | None = None) -> Json:
    """Return the mean and the standard deviation of a model's score over the training folds."""
    features = data.train[data.columns()]
    target = data.train[data.target]
    model = build_pipeline(data, name, settings)
    scores = cross_val_score(
        model, features, target, cv=data.split_folds(data.train), scoring=data.metric, error_score="raise"
    )
    return {"model": name, "score": round(float(scores.mean()), 4), "spread": round(float(scores.std()), 4)}


def rank_models(data: Dataset) -> list[Json]:
    """Cross-validate every candidate and the baseline, and return the results, best first."""
    results = [cross_validate(data, name) for name in (*CANDIDATES, BASELINE)]
    return sorted(results, key=lambda result: -result["score"])


def find_best_candidate(ranking: list[Json]) -> str:
    """Return the name of the best model of a ranking, other than the baseline."""
    return next(str(result["model"]) for result in ranking if result["model"] != BASELINE)


def tune(data: Dataset, name: str, trials: int) -> Json:
    """Search for a model's best settings, and save them for the later steps if they beat the defaults."""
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
    study.optimize(objective, trials, MAX_TUNING_SECONDS)
    untuned = cross_validate(data, name, {})["score"]
    settings = study.best_params if study.best_value > untuned else {}
    _tuning_file(data).write_text(json.dumps(load_tuned_settings(data) | {name: settings}))
    scores = {"score": max(study.best_value, untuned), "untuned": untuned}
    return {"model": name, "trials": len(study.trials), "settings": settings, **scores}


def load_tuned_settings(data: Dataset) -> dict[str, Json]:
    """Return the settings that `tune` has saved for this data, by the model's name."""
    with suppress(OSError, ValueError):
        return dict(json.loads(_tuning_file(data).read_bytes()))
    return {}


def _tuning_file(data: Dataset) -> Path:
    return Path(os.environ["ARTIFACTS"], f"tuned-{data.fingerprint}.json")
