"""This module finds the values of a column that lie far from the rest."""

import pandas as pd

from bridges.work import Json
from bridges.work.statistics.ranking import label_rows
from bridges.work.statistics.sample import Sample, require_values

MAX_LISTED_OUTLIERS = 10
_DEFAULT_THRESHOLDS = {"iqr": 1.5, "z_score": 3}


def find_outliers(sample: Sample, column: str, method: str, threshold: float | None, statistics: list[str]) -> Json:
    """Return how many outliers the column has, the bounds that they lie outside, and which they are if they are few."""
    values = sample.numbers(column)
    require_values(len(values), 2, "Finding outliers")
    threshold = threshold or _DEFAULT_THRESHOLDS[method]
    low, high = find_bounds(values, method, threshold)
    outliers = values[~values.between(low, high)]
    result: Json = {"column": values.name, "outlier_count": len(outliers)}
    if len(outliers) > 1:
        result |= {"lowest_outlier": sample.figure(outliers.min()), "highest_outlier": sample.figure(outliers.max())}
    for statistic in statistics:
        result[f"{statistic}_of_all_values"] = sample.figure(values.agg(statistic))
        result[f"{statistic}_without_outliers"] = sample.figure(values.drop(outliers.index).agg(statistic))
        result[f"{statistic}_of_outliers"] = sample.figure(outliers.agg(statistic))
    if len(outliers) <= MAX_LISTED_OUTLIERS:
        result["outliers"] = label_rows(sample, outliers, labels=[])
    bounds = f"below {sample.figure(low)} or above {sample.figure(high)}"
    return result | {"rule": f"By {method} with the threshold {threshold:g}, an outlier is {bounds}."}


def find_bounds(values: "pd.Series[float]", method: str, threshold: float | None = None) -> tuple[float, float]:
    """Return the lowest and highest values that are no outliers. A z-score uses the population's deviation."""
    threshold = threshold or _DEFAULT_THRESHOLDS[method]
    if method == "z_score":
        margin = threshold * values.std(ddof=0)
        return values.mean() - margin, values.mean() + margin
    first_quartile = values.quantile(0.25)
    third_quartile = values.quantile(0.75)
    margin = threshold * (third_quartile - first_quartile)
    return first_quartile - margin, third_quartile + margin
