"""A table split for learning, and what is wrong with it."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bridges.work import Json, WorkError
from bridges.work.tables.loader import load_table

_FEWEST_ROWS, _MOST_ROWS, _MOST_FEATURES, _MOST_CLASSES = 20, 100_000, 500, 50
_FEWEST_OF_A_CLASS = 4
_LEAKING_SCORE = 0.97


@dataclass
class Dataset:
    target: str
    is_classification: bool
    seed: int
    train: pd.DataFrame
    test: pd.DataFrame
    """Held out. Nothing is fitted on it or chosen by it."""
    plan: dict[str, str]
    """For each column, `number`, `category`, `text`, or why it is dropped."""
    notes: list[str]

    @property
    def task(self) -> str:
        return "classification" if self.is_classification else "regression"

    @property
    def metric(self) -> str:
        return "balanced_accuracy" if self.is_classification else "r2"

    def columns(self, *uses: str) -> list[str]:
        return [name for name, use in self.plan.items() if use in (uses or ("number", "category", "text"))]

    @property
    def folds(self) -> Any:
        if self.is_classification:
            return StratifiedKFold(
                min(5, self.train[self.target].value_counts().min()), shuffle=True, random_state=self.seed
            )
        return KFold(5, shuffle=True, random_state=self.seed)

    @property
    def fingerprint(self) -> str:
        rows = pd.util.hash_pandas_object(self.train).to_numpy().tobytes()
        return hashlib.sha256(rows + repr((self.target, self.task, self.plan)).encode()).hexdigest()[:12]

    @cached_property
    def warnings(self) -> list[str]:
        found = [
            f"Likely leakage: '{name}' alone predicts '{self.target}' almost perfectly. If it is not known "
            "beforehand, leave it out with `exclude`."
            for name in self.columns("number", "category")
            if self._score_alone(name) >= _LEAKING_SCORE
        ]
        train, test = (
            pd.util.hash_pandas_object(part[self.columns()], index=False) for part in (self.train, self.test)
        )
        if (share := test.isin(train).mean()) > 0.1 and train.nunique() > len(train) / 3:
            found.append(f"Likely leakage: {share:.0%} of the test rows are also training rows.")
        return found

    def _score_alone(self, name: str) -> float:
        rows = self.train.iloc[:5000]
        values = rows[[name]] if self.plan[name] == "number" else pd.factorize(rows[name])[0].reshape(-1, 1)
        tree = (DecisionTreeClassifier if self.is_classification else DecisionTreeRegressor)(random_state=0)
        return float(cross_val_score(tree, values, rows[self.target], cv=self.folds, scoring=self.metric).mean())


def prepare_dataset(source: Json, target: str, task: str, exclude: list[str], seed: int) -> Dataset:
    table = load_table(**source)
    target, notes = table.settled(target), table.assumptions + table.ambiguities
    frame = table.frame.dropna(subset=target)
    notes += [f"{lost} rows have no '{target}', and are left out."] if (lost := len(table.frame) - len(frame)) else []
    if len(frame) > _MOST_ROWS:
        frame = frame.sample(_MOST_ROWS, random_state=seed)
        notes.append(f"A sample of {_MOST_ROWS:,} rows is used.")
    is_classification = _is_classification(frame[target], task, notes)
    if is_classification:
        labels = frame[target].astype(str).str.removesuffix(".0")
        frame = frame.assign(**{target: labels})[labels.map(labels.value_counts()) >= _FEWEST_OF_A_CLASS]
        if rare := sorted(set(labels) - set(frame[target])):
            notes.append(f"Classes with under {_FEWEST_OF_A_CLASS} rows are left out: {', '.join(rare)}.")
    if len(frame) < _FEWEST_ROWS or frame[target].nunique() < 2:
        message = f"Learning needs {_FEWEST_ROWS} rows and two values of '{target}'."
        raise WorkError(f"{message} There are {len(frame)} and {frame[target].nunique()}.", failure="tool_error")
    days = {str(n): (v - pd.Timestamp(0)) / pd.Timedelta(days=1) for n, v in frame.items() if v.dtype.kind == "M"}
    truths = {str(name): values.astype(float) for name, values in frame.items() if values.dtype.kind == "b"}
    frame = frame.assign(**days, **truths).replace([float("inf"), float("-inf")], float("nan"))
    size = max(len(frame) // 5, frame[target].nunique() if is_classification else 0)
    train, test = train_test_split(
        frame, test_size=size, random_state=seed, stratify=frame[target] if is_classification else None
    )
    left_out = set(map(table.column, exclude))
    plan = {n: "dropped: excluded" if n in left_out else _use_of(n, train[n]) for n in train if n != target}
    dataset = Dataset(target, is_classification, seed, train, test, plan, notes)
    if not 0 < len(dataset.columns()) <= _MOST_FEATURES:
        message = f"Learning needs from 1 to {_MOST_FEATURES} usable columns, and there are {len(dataset.columns())}."
        raise WorkError(message, failure="tool_error")
    return dataset


def _is_classification(values: "pd.Series[Any]", task: str, notes: list[str]) -> bool:
    is_number, distinct = values.dtype.kind in "if", values.nunique()
    about = " ".join(note for note in notes if note.startswith(f"'{values.name}' is left"))
    if not is_number and (task == "regression" or distinct > _MOST_CLASSES or about):
        raise WorkError(f"'{values.name}' holds neither numbers nor a few classes. {about}", failure="tool_error")
    if task == "classification" and distinct > _MOST_CLASSES:
        raise WorkError(f"'{values.name}' has {distinct} values, and the limit is {_MOST_CLASSES} classes.")
    is_few = distinct <= min(10, len(values) // 5) and not (is_number and (values % 1).any())
    return task == "classification" or (task == "auto" and (not is_number or is_few))


def _use_of(name: str, values: "pd.Series[Any]") -> str:
    given = values.dropna()
    if given.nunique() < 2:
        return "dropped: constant"
    if values.dtype.kind in "if":
        is_id = given.is_unique and re.search(r"(^|[\W_])(id|ID|Id|index)$|[a-z](Id|ID)$|^column_1$", name)
        return "dropped: identifier" if is_id and not (given % 1).any() else "number"
    if given.nunique() <= max(len(given) // 2, 2):
        return "category"
    return "text" if given.str.count(r"\w{2,}").median() >= 4 else "dropped: identifier"
