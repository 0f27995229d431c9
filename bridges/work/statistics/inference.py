"""This module runs SciPy's tests of correlation, of normality, and of a difference between groups."""

from itertools import combinations

import pandas as pd
from scipy import stats

from bridges.work import Json, WorkError
from bridges.work.statistics import MAX_GROUPS
from bridges.work.statistics.sample import Sample, require_values

MAX_LISTED_CORRELATIONS = 10
MAX_NORMAL_SKEWNESS = 0.5
_CORRELATIONS = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
_NORMALITY_TESTS = {
    "shapiro_wilk": stats.shapiro,
    "dagostino": stats.normaltest,
    "jarque_bera": stats.jarque_bera,
    "kolmogorov_smirnov": lambda values: stats.kstest(stats.zscore(values, ddof=1), "norm"),
}
_TESTS_OF_TWO_GROUPS = {
    "t_test": stats.ttest_ind,
    "welch": lambda first, second: stats.ttest_ind(first, second, equal_var=False),
    "mann_whitney": stats.mannwhitneyu,
}
_TESTS_OF_MANY_GROUPS = {"anova": stats.f_oneway, "kruskal_wallis": stats.kruskal}


def correlate_columns(sample: Sample, columns: list[str], method: str, group_by: str) -> Json:
    """Return the correlation of each pair of the columns. A single column is paired with every other one."""
    names = list(dict.fromkeys(map(sample.table.find_column, columns)))
    if group_by:
        groups = {key: _correlate_pairs(group, names, method) for key, group in sample.split_by(group_by).items()}
        return {"method": method, "groups": groups}
    correlations = _correlate_pairs(sample, names, method)
    if all(correlation["correlation"] is None for correlation in correlations):
        message = "A correlation needs two columns whose values vary, in 3 or more rows."
        raise WorkError(message, "Check the columns and the conditions.", "tool_error")
    return {"method": method, "correlations": correlations}


def check_normality(sample: Sample, column: str, test: str, alpha: float) -> Json:
    """Return a test's figures, and whether they leave the column consistent with a normal distribution."""
    values = sample.numbers(column)
    require_values(len(values), 8 if test == "dagostino" else 3, "This test")
    if values.nunique() == 1:
        raise WorkError(f"All the values of '{values.name}' are equal, so they cannot be tested.", failure="tool_error")
    result: Json = {"column": values.name, "test": test}
    if test == "skewness":
        skewness = values.skew()
        is_normal = abs(skewness) < MAX_NORMAL_SKEWNESS  # type: ignore[arg-type, operator]
        result |= {"skewness": sample.figure(skewness), "kurtosis": sample.figure(values.kurt())}
    elif test == "anderson_darling":
        outcome = stats.anderson(values, method="interpolate")
        is_normal = outcome.pvalue >= alpha
        result |= {"statistic": sample.figure(outcome.statistic), "p_value": sample.p_value(outcome.pvalue)}
        sample.notes.append("This test's p-value is read from a table, which covers 0.01 to 0.15.")
    else:
        statistic, p_value = _NORMALITY_TESTS[test](values)
        is_normal = p_value >= alpha
        result |= {"statistic": sample.figure(statistic), "p_value": sample.p_value(p_value)}
    return result | {"conclusion": "normal" if is_normal else "not normal"}


def compare_groups(sample: Sample, column: str, group_by: str, test: str, alpha: float) -> Json:
    """Return whether a column differs between the groups by more than chance would explain."""
    if test == "chi_square":
        result, statistic, p_value = _test_independence(sample, column, group_by)
    else:
        result, statistic, p_value = _test_means(sample, column, group_by, test)
    if pd.isna(p_value):
        raise WorkError("The groups have too few distinct values to be compared.", failure="tool_error")
    conclusion = "significant difference" if p_value < alpha else "no significant difference"
    result |= {"statistic": sample.figure(statistic), "p_value": sample.p_value(p_value)}
    return result | {"conclusion": conclusion}


def _correlate_pairs(sample: Sample, names: list[str], method: str) -> list[Json]:
    if len(names) > 1:
        return [{"columns": pair} | _correlate(sample, *pair, method) for pair in combinations(names, 2)]
    others = [other for other in sample.numeric_names if other != names[0]]
    correlations: list[Json] = [{"with": other} | _correlate(sample, names[0], other, method) for other in others]
    correlations.sort(key=lambda correlation: -abs(correlation["correlation"] or 0))
    if len(correlations) > MAX_LISTED_CORRELATIONS:
        sample.notes.append(f"Only the {MAX_LISTED_CORRELATIONS} strongest correlations are listed.")
    return correlations[:MAX_LISTED_CORRELATIONS]


def _correlate(sample: Sample, first: str, second: str, method: str) -> Json:
    """Return the correlation over the rows that have both values. It is None if there are under three."""
    x, y = sample.numbers(first).align(sample.numbers(second), join="inner")
    result: Json = {"correlation": None, "p_value": None, "rows": len(x)}
    if len(x) < 3:
        return result
    coefficient, p_value = _CORRELATIONS[method](x, y)
    return result | {"correlation": sample.figure(coefficient), "p_value": sample.p_value(p_value)}


def _test_means(sample: Sample, column: str, group_by: str, test: str) -> tuple[Json, float, float]:
    """Return the test's name and the groups' means, the test's statistic, and its p-value."""
    groups = {key: group.numbers(column) for key, group in sample.split_by(group_by).items()}
    groups = {key: values for key, values in groups.items() if len(values)}
    if test == "auto":
        test = "welch" if len(groups) == 2 else "anova"
    is_for_two = test in _TESTS_OF_TWO_GROUPS
    if len(groups) < 2 or (is_for_two and len(groups) > 2):
        fix = "A t-test takes two groups, which `where` can choose. anova takes two or more."
        raise WorkError(f"The test {test} cannot compare {len(groups)} groups.", fix)
    statistic, p_value = (_TESTS_OF_TWO_GROUPS | _TESTS_OF_MANY_GROUPS)[test](*groups.values())
    summaries = {key: {"rows": len(values), "mean": sample.figure(values.mean())} for key, values in groups.items()}
    return {"test": test, "groups": summaries}, statistic, p_value


def _test_independence(sample: Sample, column: str, group_by: str) -> tuple[Json, float, float]:
    """Return the name and the figures of the chi-square test of two columns of categories."""
    columns = [sample.column(column), sample.column(group_by)]
    for values in columns:
        if not 2 <= values.nunique() <= MAX_GROUPS:
            message = f"This test needs 2 to {MAX_GROUPS} categories, and '{values.name}' has {values.nunique():,}."
            raise WorkError(message, "Use another column, or another test.")
    counts = pd.crosstab(columns[0], columns[1])
    require_values(counts.size, 1, "This test")
    outcome = stats.chi2_contingency(counts)
    return {"test": "chi_square", "degrees_of_freedom": int(outcome.dof)}, outcome.statistic, outcome.pvalue
