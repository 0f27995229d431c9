"""Prometheus metrics. They are plain counters until they are read, since the library's cost microseconds each."""

import secrets
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import msgspec

from adapters.files import replace_file
from gateway.accounts.usage.record import RequestRecord

if TYPE_CHECKING:
    from prometheus_client import Metric

MOST_MODELS = 100
_BOUNDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_HISTOGRAMS = {
    "request_duration": "From a request's arrival to the end of its reply.",
    "first_token": "From a streamed request's arrival to its first token.",
    "queue": "How long a request waited for a place at its provider.",
}


@dataclass(slots=True)
class _Histogram:
    counts: list[int] = field(default_factory=lambda: [0] * (len(_BOUNDS) + 1))
    total: float = 0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_BOUNDS, seconds)] += 1
        self.total += seconds


@dataclass(slots=True)
class _Figures:
    codes: dict[str, int] = field(default_factory=Counter)
    cache: dict[str, int] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    request_duration: _Histogram = field(default_factory=_Histogram)
    first_token: _Histogram = field(default_factory=_Histogram)
    queue: _Histogram = field(default_factory=_Histogram)


class Metrics:
    def __init__(self) -> None:
        self._models: dict[str, _Figures] = {}
        self._own_file: Path | None = None
        self._others: Path | None = None

    def share_through(self, folder: Path, *, is_first: bool) -> None:
        """Under `--workers`, each further worker writes its figures there, and the first adds them to its own."""
        self._others, self._own_file = (folder, None) if is_first else (None, folder / f"{secrets.token_hex(8)}.json")

    def publish(self) -> None:
        if self._own_file:
            replace_file(self._own_file, msgspec.json.encode(self._models))

    def of(self, model: str) -> _Figures:
        if model not in self._models and len(self._models) >= MOST_MODELS:
            model = "other"
        return self._models.get(model) or self._models.setdefault(model, _Figures())

    def count(self, model: str, record: RequestRecord, *, counts_tokens: bool) -> None:
        figures = self.of(model)
        figures.codes[record.code] += 1
        figures.request_duration.observe(record.seconds)
        figures.queue.observe(record.queue_seconds)
        if record.first_token_seconds is not None:
            figures.first_token.observe(record.first_token_seconds)
        if record.start:
            figures.cache[record.start.cache] += 1
        if record.usage and counts_tokens:
            figures.input_tokens += record.usage.prompt_tokens
            figures.output_tokens += record.usage.completion_tokens

    def render(self, load: Mapping[str, tuple[int, int]]) -> bytes:
        """`load` has each provider's requests in hand and waiting."""
        from prometheus_client import generate_latest

        collector: Any = SimpleNamespace(collect=lambda: self._families(load))
        return generate_latest(collector)

    def _families(self, load: Mapping[str, tuple[int, int]]) -> Iterator["Metric"]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily

        figures_of_all = msgspec.to_builtins(self._models)
        for file in self._others.glob("*.json") if self._others else ():
            figures_of_all = _added(figures_of_all, msgspec.json.decode(file.read_bytes()))
        models = msgspec.convert(figures_of_all, dict[str, _Figures])

        def counter(name: str, about: str, *labels: str) -> CounterMetricFamily:
            return CounterMetricFamily(f"hobgate_{name}", about, labels=["model", *labels])

        requests, errors = counter("requests", "Requests."), counter("errors", "Requests that failed.", "code")
        cache, tokens = (
            counter("cache", "Replies, by the cache's part in them.", "status"),
            counter("tokens", "Tokens.", "type"),
        )
        cost = counter("cost_dollars", "What the calls with a known price cost.")
        for model, figures in models.items():
            requests.add_metric([model], sum(figures.codes.values()))
            for code in sorted(figures.codes.keys() - {"success", "cancelled"}):
                errors.add_metric([model, code], figures.codes[code])
            for status, count in figures.cache.items():
                cache.add_metric([model, status], count)
            tokens.add_metric([model, "input"], figures.input_tokens)
            tokens.add_metric([model, "output"], figures.output_tokens)
            cost.add_metric([model], figures.cost)
        yield from (requests, errors, cache, tokens, cost)
        for name, about in _HISTOGRAMS.items():
            family = HistogramMetricFamily(f"hobgate_{name}_seconds", about, labels=["model"])
            for model, figures in models.items():
                histogram: _Histogram = getattr(figures, name)
                bounds = [*(str(float(bound)) for bound in _BOUNDS), "+Inf"]
                family.add_metric(
                    [model], list(zip(bounds, accumulate(histogram.counts), strict=True)), histogram.total
                )
            yield family
        for place, (name, about) in enumerate({"in_flight": "in hand", "queue_depth": "waiting"}.items()):
            gauge = GaugeMetricFamily(f"hobgate_{name}", f"Requests {about}.", labels=["provider"])
            for provider, counts in load.items():
                gauge.add_metric([provider], counts[place])
            yield gauge


def _added(one: Any, other: Any) -> Any:
    if isinstance(one, dict):
        return one | {name: _added(one[name], value) if name in one else value for name, value in other.items()}
    return list(map(_added, one, other)) if isinstance(one, list) else one + other
