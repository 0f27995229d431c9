"""The best candidate, fitted on the training rows and tried on the held-out ones."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.inspection import permutation_importance

from bridges.work import Json
from bridges.work.ml.dataset import Dataset
from bridges.work.ml.models import BASELINE, build_pipeline, rank_models
from bridges.work.tables.views import cell_to_json


class Trial:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.ranking = rank_models(data)
        self.best = next(one["model"] for one in self.ranking if one["model"] != BASELINE)
        self.model = self._fitted(self.best)
        self.truth = data.test[data.target]
        self.predicted = pd.Series(self.model.predict(data.test[data.columns()]), self.truth.index)

    @cached_property
    def scores(self) -> Json:
        guesses = self._fitted(BASELINE).predict(self.data.test[self.data.columns()])
        return {"test": self._measured(self.predicted), "dummy_baseline": self._measured(guesses)}

    @property
    def warnings(self) -> list[str]:
        scores = {one["model"]: one for one in self.ranking}
        is_useless = scores[self.best]["score"] - scores[self.best]["spread"] <= scores[BASELINE]["score"]
        return self.data.warnings + ["No model is clearly better than the dummy baseline."] * is_useless

    @cached_property
    def importance(self) -> dict[str, float]:
        """How far the test score falls when a column is shuffled. The largest first."""
        data, names = self.data, self.data.columns()
        rows = data.test.iloc[:2000]
        result = permutation_importance(
            self.model, rows[names], rows[data.target], scoring=data.metric, n_repeats=3, random_state=data.seed
        )
        falls = sorted(zip(names, result.importances_mean, strict=True), key=lambda pair: -pair[1])
        return {name: round(float(fall), 4) for name, fall in falls[:10]}

    def errors(self) -> Json:
        """`row` counts the table's rows of data from 1."""
        is_classification = self.data.is_classification
        misses = (
            (self.truth != self.predicted).astype(float) if is_classification else (self.truth - self.predicted).abs()
        )
        worst = [
            {"row": row + 1, "actual": cell_to_json(self.truth[row]), "predicted": cell_to_json(self.predicted[row])}
            for row in misses[misses > 0].nlargest(5).index
        ]
        groups = {}
        for name in self.data.columns("category", "number")[:50]:
            values = self.data.test[name]
            bins = pd.qcut(values, 4, duplicates="drop") if self.data.plan[name] == "number" else values
            for value, some in misses.groupby(bins):
                if len(some) >= 5 and some.mean() > 1.25 * misses.mean():
                    groups[f"{name}: {value}"] = round(float(some.mean()), 4)
        found = {
            "error_rate" if is_classification else "mean_error": round(float(misses.mean()), 4),
            "worst_rows": worst,
        }
        if is_classification:
            pairs = (self.truth + " taken for " + self.predicted)[misses > 0].value_counts()
            found["confusions"] = {pair: int(count) for pair, count in pairs.iloc[:5].items()}
        return found | {"weakest_groups": dict(sorted(groups.items(), key=lambda pair: -pair[1])[:3])}

    def _fitted(self, name: str) -> Any:
        data = self.data
        return build_pipeline(data, name).fit(data.train[data.columns()], data.train[data.target])

    def _measured(self, predicted: Any) -> dict[str, float]:
        if self.data.is_classification:
            figures = {
                "accuracy": metrics.accuracy_score(self.truth, predicted),
                "balanced_accuracy": metrics.balanced_accuracy_score(self.truth, predicted),
                "f1_macro": metrics.f1_score(self.truth, predicted, average="macro"),
            }
        else:
            figures = {
                "r2": metrics.r2_score(self.truth, predicted),
                "mae": metrics.mean_absolute_error(self.truth, predicted),
                "rmse": metrics.root_mean_squared_error(self.truth, predicted),
            }
        return {name: float(np.format_float_positional(value, 4, fractional=False)) for name, value in figures.items()}
