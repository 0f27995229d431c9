"""This module splits a table into training and test rows, chooses each column's use, and warns of leakage."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
    train_test_split,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bridges.work import Json, WorkError
from bridges.work.ml.cleaning import merge_spellings, read_mostly_numbers
from bridges.work.tables.loader import load_table

MIN_ROWS = 20
MAX_ROWS = 100_000
MAX_FEATURES = 500
MAX_CLASSES = 50
MIN_ROWS_PER_CLASS = 4
MIN_LEAKAGE_SCORE = 0.97
MIN_GROUPS = 5
MIN_GROUPS_PER_CLASS = 3
_FOLD_COUNT = 5
_FEATURE_USES = ("number", "category", "text")
_IDENTIFIER_NAME = re.compile(
    r"(^|[\W_])(?i:id|index|no|nr|num|number|key|code|serial|row)\.?$|[a-z](Id|ID|No|Nr|Number)$|#$|^(?i:id)[\W_]"
    r"|^column_1$|^Unnamed: 0$|^__index_level_0__$|(?i:nummer$|^s/n$)"
)
_GROUP_NAME = re.compile(r"patient|subject|participant|person|customer|client|user|student|household", re.IGNORECASE)


@dataclass
class Dataset:
    """A table that is ready for learning to predict the column `target`."""

    target: str
    is_classification: bool
    seed: int
    train: pd.DataFrame
    test: pd.DataFrame
    """These rows are held out. Nothing is fitted on them or chosen by them."""
    plan: dict[str, str]
    """This gives each column's use: `number`, `category`, `text`, or the reason why it is dropped."""
    notes: list[str]
    groups: "pd.Series[int] | None" = None
    """This numbers each row's group, if the rows of a group must stay on one side of every split."""

    @property
    def task(self) -> str:
        return "classification" if self.is_classification else "regression"

    @property
    def metric(self) -> str:
        return "balanced_accuracy" if self.is_classification else "r2"

    def columns(self, *uses: str) -> list[str]:
        """Return the columns that have one of these uses or, with none given, every feature."""
        return [name for name, use in self.plan.items() if use in (uses or _FEATURE_USES)]

    def split_folds(self, rows: pd.DataFrame) -> list[Any]:
        """Return the positions of the training and the test rows of each fold of cross-validation."""
        groups = None if self.groups is None else self.groups[rows.index]
        return _split(rows[self.target], groups, self.seed, is_classification=self.is_classification)

    @property
    def fingerprint(self) -> str:
        """Return a hash that changes with the training rows, the target and the plan."""
        rows = pd.util.hash_pandas_object(self.train).to_numpy().tobytes()
        return hashlib.sha256(rows + repr((self.target, self.task, self.plan)).encode()).hexdigest()[:12]

    @cached_property
    def warnings(self) -> list[str]:
        """Return a warning for each sign that the features give the answer away."""
        warnings = []
        for name in self.columns("number", "category"):
            if self._score_single_feature(name) >= MIN_LEAKAGE_SCORE:
                warnings.append(
                    f"Likely leakage: '{name}' alone predicts '{self.target}' almost perfectly. If it is not known "
                    "beforehand, leave it out with `exclude`."
                )
        train_hashes = pd.util.hash_pandas_object(self.train[self.columns()], index=False)
        test_hashes = pd.util.hash_pandas_object(self.test[self.columns()], index=False)
        overlap = test_hashes.isin(train_hashes).mean()
        # A table of a few categories repeats its rows by nature, and that is no leak.
        if overlap > 0.1 and train_hashes.nunique() > len(train_hashes) / 3:
            warnings.append(f"Likely leakage: {overlap:.0%} of the test rows are also training rows.")
        if self.groups is None:
            warnings += [
                f"Possible leakage: rows with the same '{name}' are in both the training and the test rows. To keep "
                "them together, set `group`."
                for name in self.plan
                if (_IDENTIFIER_NAME.search(name) or _GROUP_NAME.fullmatch(name))
                and MIN_ROWS <= self.train[name].nunique() <= 0.75 * self.train[name].count()
            ]
        return warnings

    def _score_single_feature(self, name: str) -> float:
        """Return the cross-validated score of a decision tree that sees only this column."""
        rows = self.train.sample(5000, random_state=self.seed) if len(self.train) > 5000 else self.train
        values = rows[[name]] if self.plan[name] == "number" else pd.factorize(rows[name])[0].reshape(-1, 1)
        tree_class = DecisionTreeClassifier if self.is_classification else DecisionTreeRegressor
        tree = tree_class(random_state=0)
        folds = self.split_folds(rows)
        return float(cross_val_score(tree, values, rows[self.target], cv=folds, scoring=self.metric).mean())


def prepare_dataset(source: Json, target: str, task: str, exclude: list[str], seed: int, group: str = "") -> Dataset:
    """Load a table, hold a fifth of its rows out, and choose the use of each column."""
    table = load_table(**source)
    target = table.find_unambiguous_column(target)
    notes = table.assumptions + table.ambiguities
    group = table.find_column(group) if group else ""
    if group == target:
        raise WorkError("`group` must be another column than `target`.")
    frame = table.frame
    may_guess = not source.get("as_written")
    if may_guess:
        frame = read_mostly_numbers(frame, group, table.decimal, notes)
        frame = merge_spellings(frame, target, notes)
    frame = _select_rows(frame, target, seed, notes)
    is_classification = _is_classification(frame[target], task, notes)
    if is_classification:
        frame = _drop_rare_classes(frame, target, notes)
    if len(frame) < MIN_ROWS or frame[target].nunique() < 2:
        message = f"Learning needs {MIN_ROWS} rows and two values of '{target}'."
        raise WorkError(f"{message} There are {len(frame)} and {frame[target].nunique()}.", failure="tool_error")

    frame = _convert_to_numbers(frame)
    groups = _number_groups(frame[group]) if group else None
    train, test = _hold_out(frame, target, groups, seed, is_classification=is_classification)

    excluded = set(map(table.find_column, exclude))
    plan = {}
    for name in train.columns.drop(target):
        plan[name] = "dropped: excluded" if name in excluded else _choose_use(name, train[name], may_guess=may_guess)
    if group:
        plan[group] = "dropped: group"
        notes.append(f"Rows with the same '{group}' stay on one side of every split.")
    if may_guess:
        _check_counters(table.frame, plan, notes)
    identifiers = [name for name, use in plan.items() if use == "dropped: identifier"]
    if identifiers:
        notes.append(f"These columns are left out as identifiers: {', '.join(identifiers)}.")
    dataset = Dataset(target, is_classification, seed, train, test, plan, notes, groups)
    if not 0 < len(dataset.columns()) <= MAX_FEATURES:
        message = f"Learning needs from 1 to {MAX_FEATURES} usable columns, and there are {len(dataset.columns())}."
        raise WorkError(message, failure="tool_error")
    return dataset


def _check_counters(frame: pd.DataFrame, plan: dict[str, str], notes: list[str]) -> None:
    """Drop a feature that counts the rows if its name ends in `id`, and note any other, which may be a time."""
    for name, use in plan.items():
        if use != "number" or frame[name].dtype.kind != "i" or not (frame[name].diff().iloc[1:] == 1).all():
            continue
        if name.lower().endswith("id"):
            plan[name] = "dropped: identifier"
        else:
            notes.append(f"'{name}' only counts the rows. If it is an identifier, leave it out with `exclude`.")


def _number_groups(values: "pd.Series[Any]") -> "pd.Series[int]":
    """Return a number for each row's group. The rows that name no group form one."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) < MIN_GROUPS:
        message = f"Splitting by '{values.name}' needs {MIN_GROUPS} groups, and there are {len(distinct)}."
        raise WorkError(message, failure="tool_error")
    return pd.Series(codes, values.index)


def _hold_out(
    frame: pd.DataFrame, target: str, groups: "pd.Series[int] | None", seed: int, *, is_classification: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training rows and the test rows, which are about a fifth."""
    if groups is not None:
        if is_classification and groups.groupby(frame[target]).nunique().min() < MIN_GROUPS_PER_CLASS:
            message = f"Each class of '{target}' must occur in {MIN_GROUPS_PER_CLASS} groups or more."
            raise WorkError(message, failure="tool_error")
        train_rows, test_rows = _split(frame[target], groups, seed, is_classification=is_classification)[0]
        return frame.iloc[train_rows], frame.iloc[test_rows]
    test_size = len(frame) // 5
    classes = None
    if is_classification:
        classes = frame[target]
        test_size = max(test_size, classes.nunique())
    train, test = train_test_split(frame, test_size=test_size, random_state=seed, stratify=classes)
    return train, test


def _split(
    target: "pd.Series[Any]", groups: "pd.Series[int] | None", seed: int, *, is_classification: bool
) -> list[Any]:
    """Return the folds. A group is never divided, and each fold of a classification has each class if it can."""
    count = _FOLD_COUNT
    if groups is None:
        splitter_class = StratifiedKFold if is_classification else KFold
        if is_classification:
            count = min(count, target.value_counts().min())
    else:
        splitter_class = StratifiedGroupKFold if is_classification else GroupKFold
        count = min(count, groups.groupby(target).nunique().min() if is_classification else groups.nunique())
    splitter = splitter_class(max(count, 2), shuffle=True, random_state=seed)
    return list(splitter.split(target, target, groups))


def _select_rows(frame: pd.DataFrame, target: str, seed: int, notes: list[str]) -> pd.DataFrame:
    """Return the rows that have a target, or a sample of them if they are too many."""
    rows = frame.dropna(subset=target)
    if len(rows) < len(frame):
        notes.append(f"{len(frame) - len(rows)} rows have no '{target}', and are left out.")
    if len(rows) > MAX_ROWS:
        rows = rows.sample(MAX_ROWS, random_state=seed)
        notes.append(f"A sample of {MAX_ROWS:,} rows is used.")
    return rows


def _drop_rare_classes(frame: pd.DataFrame, target: str, notes: list[str]) -> pd.DataFrame:
    """Return the rows of the classes that are large enough to split, with their labels as text."""
    labels = frame[target].astype(str).str.removesuffix(".0")
    class_sizes = labels.map(labels.value_counts())
    frame = frame.assign(**{target: labels})[class_sizes >= MIN_ROWS_PER_CLASS]
    rare = sorted(set(labels) - set(frame[target]))
    if rare:
        notes.append(f"Classes with under {MIN_ROWS_PER_CLASS} rows are left out: {', '.join(rare)}.")
    return frame


def _convert_to_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn dates into days since 1970, booleans into 0 and 1, and infinities into missing values."""
    converted: dict[str, Any] = {}
    for name, values in frame.items():
        if values.dtype.kind == "M":
            converted[str(name)] = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
        elif values.dtype.kind == "b":
            converted[str(name)] = values.astype(float)
    return frame.assign(**converted).replace([float("inf"), float("-inf")], float("nan"))


def _is_classification(values: "pd.Series[Any]", task: str, notes: list[str]) -> bool:
    """Return whether the target is learnt as classes, and raise if it fits neither kind of task."""
    is_number = values.dtype.kind in "if"
    distinct = values.nunique()
    why_text = " ".join(note for note in notes if note.startswith(f"'{values.name}' is left as text"))
    is_doubtful = bool(why_text) and task == "auto"
    if not is_number and (task == "regression" or distinct > MAX_CLASSES or is_doubtful):
        raise WorkError(f"'{values.name}' holds neither numbers nor a few classes. {why_text}", failure="tool_error")
    if task == "classification" and distinct > MAX_CLASSES:
        raise WorkError(f"'{values.name}' has {distinct} values, and the limit is {MAX_CLASSES} classes.")
    if task != "auto":
        return task == "classification"
    if not is_number:
        return True
    has_fractions = (values % 1).any()
    return distinct <= min(10, len(values) // 5) and not has_fractions


def _choose_use(name: str, values: "pd.Series[Any]", *, may_guess: bool) -> str:
    """Return a column's entry for `Dataset.plan`."""
    present = values.dropna()
    if present.nunique() < 2:
        return "dropped: constant"
    if values.dtype.kind in "if":
        is_identifier = present.is_unique and _IDENTIFIER_NAME.search(name) and not (present % 1).any()
        return "dropped: identifier" if is_identifier and may_guess else "number"
    if present.nunique() <= max(len(present) // 2, 2):
        return "category"
    median_words = present.str.count(r"\w{2,}").median()
    return "text" if median_words >= 4 else "dropped: identifier"
