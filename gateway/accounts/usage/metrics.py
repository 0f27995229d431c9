"""This module keeps the Prometheus metrics.

They are plain counters until they are read, since each update of the library's own metrics costs microseconds.
"""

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

MAX_MODELS = 100
"""Models beyond this many share the label "other"."""
_BUCKET_BOUNDS_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
_HISTOGRAM_DESCRIPTIONS = {
    "request_duration": "From a request's arrival to the end of its reply.",
    "first_token": "From a streamed request's arrival to its first token.",
    "queue": "How long a request waited for a place at its provider.",
}
"""Each key is the name of a field of `_ModelMetrics`."""


@dataclass(slots=True)
class _Histogram:
    """This class counts durations by bucket. The last bucket takes those above the highest bound."""

    counts: list[int] = field(default_factory=lambda: [0] * (len(_BUCKET_BOUNDS_SECONDS) + 1))
    total_seconds: float = 0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(_BUCKET_BOUNDS_SECONDS, seconds)] += 1
        self.total_seconds += seconds


@dataclass(slots=True)
class _ModelMetrics:
    requests_by_code: dict[str, int] = field(default_factory=Counter)
    replies_by_cache_status: dict[str, int] = field(default_factory=Counter)
    hidden_values_by_kind: dict[str, int] = field(default_factory=Counter)
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0
    request_duration: _Histogram = field(default_factory=_Histogram)
    first_token: _Histogram = field(default_factory=_Histogram)
    queue: _Histogram = field(default_factory=_Histogram)


class Metrics:
    """This class counts requests by model, and renders the counts for Prometheus. It is for the usage thread."""

    def __init__(self) -> None:
        self._models: dict[str, _ModelMetrics] = {}
        self._own_file: Path | None = None
        self._other_workers_folder: Path | None = None

    def share_through(self, folder: Path, *, is_first: bool) -> None:
        """Combine the metrics of several workers. The first reads the folder, and each other writes a file in it."""
        if is_first:
            self._other_workers_folder = folder
        else:
            self._own_file = folder / f"{secrets.token_hex(8)}.json"

    def publish(self) -> None:
        """Write this worker's metrics for the first worker to read, if they are shared."""
        if self._own_file:
            replace_file(self._own_file, msgspec.json.encode(self._models))

    def count_request(self, model: str, record: RequestRecord, *, is_cache_hit: bool) -> None:
        """Count a finished request. The tokens of a cache hit are left out, since no model read or wrote them."""
        metrics = self._get_model_metrics(model)
        metrics.requests_by_code[record.code] += 1
        metrics.request_duration.observe(record.seconds)
        metrics.queue.observe(record.queue_seconds)
        if record.first_token_seconds is not None:
            metrics.first_token.observe(record.first_token_seconds)
        if record.start:
            metrics.replies_by_cache_status[record.start.cache] += 1
        if record.hidden:
            for kind, count in record.hidden.items():
                metrics.hidden_values_by_kind[kind] += count
        if record.usage and not is_cache_hit:
            metrics.input_tokens += record.usage.prompt_tokens
            metrics.output_tokens += record.usage.completion_tokens
            if record.usage.cached_tokens:
                metrics.cached_tokens += record.usage.cached_tokens
            if record.usage.cache_write_tokens:
                metrics.cache_write_tokens += record.usage.cache_write_tokens

    def count_cost(self, model: str, dollars: float) -> None:
        self._get_model_metrics(model).cost += dollars

    def render(self, load: Mapping[str, tuple[int, int]]) -> bytes:
        """Return the metrics in Prometheus's text format. `load` has each provider's requests in flight and waiting."""
        from prometheus_client import generate_latest

        models = self._combine_workers()
        families = [*_build_counters(models), *_build_histograms(models), *_build_gauges(load)]
        collector: Any = SimpleNamespace(collect=lambda: families)
        return generate_latest(collector)

    def _get_model_metrics(self, model: str) -> _ModelMetrics:
        if model not in self._models and len(self._models) >= MAX_MODELS:
            model = "other"
        if model not in self._models:
            self._models[model] = _ModelMetrics()
        return self._models[model]

    def _combine_workers(self) -> dict[str, _ModelMetrics]:
        """Return this worker's metrics, added to those that the other workers have published."""
        combined = msgspec.to_builtins(self._models)
        if self._other_workers_folder:
            for file in self._other_workers_folder.glob("*.json"):
                combined = _add_nested(combined, msgspec.json.decode(file.read_bytes()))
        return msgspec.convert(combined, dict[str, _ModelMetrics])


def _build_counters(models: Mapping[str, _ModelMetrics]) -> list["Metric"]:
    from prometheus_client.core import CounterMetricFamily

    def new_counter(name: str, description: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(f"hobgate_{name}", description, labels=["model", *labels])

    requests = new_counter("requests", "Requests.")
    errors = new_counter("errors", "Requests that failed.", "code")
    cache = new_counter("cache", "Replies, by the cache's part in them.", "status")
    tokens = new_counter("tokens", "Tokens.", "type")
    prompt_cache = new_counter("prompt_cache_tokens", "Input tokens read from or written to a prompt cache.", "type")
    cost = new_counter("cost_dollars", "What the calls with a known price cost.")
    hidden = new_counter("hidden_values", "Values that were hidden from a remote model, once for each request.", "kind")
    for model, metrics in models.items():
        requests.add_metric([model], sum(metrics.requests_by_code.values()))
        for code in sorted(metrics.requests_by_code.keys() - {"success", "cancelled"}):
            errors.add_metric([model, code], metrics.requests_by_code[code])
        for status, count in metrics.replies_by_cache_status.items():
            cache.add_metric([model, status], count)
        tokens.add_metric([model, "input"], metrics.input_tokens)
        tokens.add_metric([model, "output"], metrics.output_tokens)
        prompt_cache.add_metric([model, "read"], metrics.cached_tokens)
        prompt_cache.add_metric([model, "write"], metrics.cache_write_tokens)
        cost.add_metric([model], metrics.cost)
        for kind, count in metrics.hidden_values_by_kind.items():
            hidden.add_metric([model, kind], count)
    return [requests, errors, cache, tokens, prompt_cache, cost, hidden]


def _build_histograms(models: Mapping[str, _ModelMetrics]) -> Iterator["Metric"]:
    from prometheus_client.core import HistogramMetricFamily

    bucket_names = [str(float(bound)) for bound in _BUCKET_BOUNDS_SECONDS] + ["+Inf"]
    for name, description in _HISTOGRAM_DESCRIPTIONS.items():
        family = HistogramMetricFamily(f"hobgate_{name}_seconds", description, labels=["model"])
        for model, metrics in models.items():
            histogram: _Histogram = getattr(metrics, name)
            # In Prometheus, each bucket includes those below it.
            buckets = list(zip(bucket_names, accumulate(histogram.counts), strict=True))
            family.add_metric([model], buckets, histogram.total_seconds)
        yield family


def _build_gauges(load: Mapping[str, tuple[int, int]]) -> list["Metric"]:
    from prometheus_client.core import GaugeMetricFamily

    in_flight = GaugeMetricFamily("hobgate_in_flight", "Requests in hand.", labels=["provider"])
    queue_depth = GaugeMetricFamily("hobgate_queue_depth", "Requests waiting.", labels=["provider"])
    for provider, (in_flight_count, waiting_count) in load.items():
        in_flight.add_metric([provider], in_flight_count)
        queue_depth.add_metric([provider], waiting_count)
    return [in_flight, queue_depth]


def _add_nested(first: Any, second: Any) -> Any:
    """Add two JSON values of the same shape, number by number. A key that only one of them has is kept."""
    if isinstance(first, dict):
        total = first | second
        for name in first.keys() & second.keys():
            total[name] = _add_nested(first[name], second[name])
        return total
    if isinstance(first, list):
        return [_add_nested(left, right) for left, right in zip(first, second, strict=True)]
    return first + second
