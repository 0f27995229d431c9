"""This module fits the best candidate on the training rows, and measures it on the held-out ones."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.inspection import permutation_importance

from bridges.work import Json
from bridges.work.ml.dataset import Dataset
from bridges.work.ml.models import BASELINE, build_pipeline, find_best_candidate, rank_models
from bridges.work.tables.views import cell_to_json

MIN_GROUP_ROWS = 5
MIN_WEAK_GROUP_ERROR_RATIO = 1.25


class Trial:
    """A trial holds the fitted model, and its predictions for the held-out rows."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.ranking = rank_models(data)
        self.best = find_best_candidate(self.ranking)
        self.model = self._fit(self.best)
        self.truth = data.test[data.target]
        self.predicted = pd.Series(self.model.predict(data.test[data.columns()]), self.truth.index)

    @cached_property
    def scores(self) -> Json:
        """Return the scores of the model and of the baseline on the held-out rows."""
        guesses = self._fit(BASELINE).predict(self.data.test[self.data.columns()])
        return {"test": self._measure(self.predicted), "dummy_baseline": self._measure(guesses)}

    @property
    def warnings(self) -> list[str]:
        """Return the dataset's warnings, and one more if the model has learnt nothing."""
        results = {result["model"]: result for result in self.ranking}
        best = results[self.best]
        if best["score"] - best["spread"] <= results[BASELINE]["score"]:
            return [*self.data.warnings, "No model is clearly better than the dummy baseline."]
        return self.data.warnings

    @cached_property
    def importance(self) -> dict[str, float]:
        """Return how far the test score falls when a column is shuffled, for the ten columns that matter most."""
        data = self.data
        names = data.columns()
        rows = data.test.iloc[:2000]
        result = permutation_importance(
            self.model, rows[names], rows[data.target], scoring=data.metric, n_repeats=3, random_state=data.seed
        )
        falls = sorted(zip(names, result.importances_mean, strict=True), key=lambda pair: -pair[1])
        return {name: round(float(fall), 4) for name, fall in falls[:10]}

    def analyze_errors(self) -> Json:
        """Return where the model goes wrong. In the result, `row` counts the table's rows of data from 1."""
        analysis: Json = {}
        if self.data.is_classification:
            errors = (self.truth != self.predicted).astype(float)
            analysis["error_rate"] = round(float(errors.mean()), 4)
        else:
            errors = (self.truth - self.predicted).abs()
            analysis["mean_error"] = round(float(errors.mean()), 4)
        analysis["worst_rows"] = [
            {"row": row + 1, "actual": cell_to_json(self.truth[row]), "predicted": cell_to_json(self.predicted[row])}
            for row in errors[errors > 0].nlargest(5).index
        ]
        if self.data.is_classification:
            confusions = (self.truth + " taken for " + self.predicted)[errors > 0].value_counts()
            analysis["confusions"] = {pair: int(count) for pair, count in confusions.iloc[:5].items()}
        analysis["weakest_groups"] = self._find_weakest_groups(errors)
        return analysis

    def _find_weakest_groups(self, errors: "pd.Series[float]") -> dict[str, float]:
        """Return the mean error of the three categories or quartiles in which it is furthest above the average."""
        groups = {}
        for name in self.data.columns("category", "number")[:50]:
            values = self.data.test[name]
            bins = pd.qcut(values, 4, duplicates="drop") if self.data.plan[name] == "number" else values
            for value, group in errors.groupby(bins):
                if len(group) >= MIN_GROUP_ROWS and group.mean() > MIN_WEAK_GROUP_ERROR_RATIO * errors.mean():
                    groups[f"{name}: {value}"] = round(float(group.mean()), 4)
        return dict(sorted(groups.items(), key=lambda pair: -pair[1])[:3])

    def _fit(self, name: str) -> Any:
        data = self.data
        return build_pipeline(data, name).fit(data.train[data.columns()], data.train[data.target])

    def _measure(self, predicted: Any) -> dict[str, float]:
        """Return the usual scores of some predictions, to four significant digits."""
        if self.data.is_classification:
            scores = {
                "accuracy": metrics.accuracy_score(self.truth, predicted),
                "balanced_accuracy": metrics.balanced_accuracy_score(self.truth, predicted),
                "f1_macro": metrics.f1_score(self.truth, predicted, average="macro"),
            }
        else:
            scores = {
                "r2": metrics.r2_score(self.truth, predicted),
                "mae": metrics.mean_absolute_error(self.truth, predicted),
                "rmse": metrics.root_mean_squared_error(self.truth, predicted),
            }
        return {name: float(np.format_float_positional(value, 4, fractional=False)) for name, value in scores.items()}
