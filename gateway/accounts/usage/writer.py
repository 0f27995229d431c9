"""Turns records into daily sums, log rows, metrics and traces. It blocks, and is used from one thread."""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import TYPE_CHECKING

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import ChatRequest
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.metrics import Metrics
from gateway.accounts.usage.record import Charge, RequestRecord
from gateway.accounts.usage.rows import RequestRow
from gateway.accounts.usage.store import SENT_TO_PREFIX, UsageStore
from gateway.config.settings import Settings
from gateway.providers.prices import calculate_cost, total_cost

if TYPE_CHECKING:
    from gateway.accounts.usage.traces import Traces

log = logging.getLogger(__name__)
_LONGEST_NAME = 200
_LONGEST_TEXT = 20_000
_MOST_MODELS_A_DAY = 1000


class UsageWriter:
    def __init__(
        self, settings: Settings, keys: KeyStore, aliases: Collection[str], redact: Callable[[str], str]
    ) -> None:
        self.store = UsageStore(settings.home, settings.database_url, settings.log.max_requests)
        self.metrics = Metrics()
        self._keys = keys
        self._aliases = aliases
        self._redact: Callable[[str], str] = lambda text: _storable(redact(text))
        self._shown = lru_cache(256)(lambda name: self._redact(name)[:_LONGEST_NAME])
        self._logs_each = settings.log.format == "json"
        self._traces: Traces | None = None
        if settings.log.otel_endpoint:
            from gateway.accounts.usage import traces

            self._traces = traces.Traces(settings.log.otel_endpoint, settings.variables)
        self._day = ""
        self._models: dict[str, str] = {}
        # These outlast a write that fails.
        self._sums: defaultdict[tuple[str, ...], defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._spent = Counter[str]()
        self._settled: list[str] = []
        self._rows = deque[RequestRow](maxlen=settings.log.max_requests)
        self.is_behind = False

    def write_batch(self, batch: list[RequestRecord | Charge]) -> None:
        if (day := time.strftime("%Y-%m-%d", time.gmtime())) != self._day:
            self._day, self._models = day, {}
        rows = []
        for entry in batch:
            try:
                if isinstance(entry, RequestRecord):
                    rows.append(self._count(entry))
                else:
                    self._charge(entry)
            except Exception as error:
                log.error("A request was not counted in full", exc_info=error)
        if self._logs_each:
            for row in rows:
                fields = row._replace(prompt=None, reply=None).to_json()
                log.info("request", extra={"request_id": fields.pop("id"), "fields": jsontext.without_nulls(fields)})
        self._rows += rows
        if batch or self.is_behind:
            self._save()

    def _save(self) -> None:
        """Save what is waiting. A store that fails does not hold up the others, and is tried again later."""
        failure = None
        for save in (self._save_spending, self._save_usage, self.metrics.publish):
            try:
                save()
            except (GatewayError, OSError) as error:
                failure = failure or str(error)
        if failure and not self.is_behind:
            log.error("Usage cannot be saved yet. %s", failure)
        self.is_behind = failure is not None

    def _save_spending(self) -> None:
        if self._spent or self._settled:
            self._keys.spend(self._spent, self._settled)
            self._spent, self._settled = Counter(), []

    def _save_usage(self) -> None:
        if self._sums:
            self.store.add(self._sums, self._rows)
            self._sums.clear()
            self._rows.clear()

    def close(self) -> None:
        if self._traces:
            self._traces.close()

    def _count(self, record: RequestRecord) -> RequestRow:
        start, usage, key = record.start, record.usage, record.key
        model = self._label(start.target) if start else self._label_of_failure(record)
        sums, is_hit = self._sums_of(model, key), bool(start and start.cache in ("hit", "replay"))
        sums["requests"] += 1
        if record.code not in ("success", "cancelled"):
            sums["errors"] += 1
        if is_hit:
            sums["cache_hits"] += 1
        if usage and is_hit:
            sums["saved_tokens"] += usage.prompt_tokens + usage.completion_tokens
            sums["saved"] += (record.target and calculate_cost(record.target, usage)) or 0
        elif usage:
            sums["prompt_tokens"] += usage.prompt_tokens
            sums["completion_tokens"] += usage.completion_tokens
        if record.sent_to:
            for name in ("left_machine", *(SENT_TO_PREFIX + prefix for prefix in record.sent_to)):
                sums[name] += 1
        self.metrics.count(model, record, counts_tokens=not is_hit)
        if self._traces:
            self._traces.add(record, self._label(record.model))
        return RequestRow(
            record.origin.id,
            record.began,
            key.id if key else "",
            key.name if key else "",
            record.kind,
            self._shown(record.model),
            model if start else None,
            record.code,
            start.cache if start else None,
            record.seconds,
            record.first_token_seconds,
            usage.prompt_tokens if usage else None,
            usage.completion_tokens if usage else None,
            total_cost([charge.cost for charge in record.charges]) if record.charges else 0,
            " ".join(record.sent_to),
            *(self._texts(record) if record.texts else (None, None)),
        )

    def _charge(self, charge: Charge) -> None:
        self._settled += filter(None, [charge.hold])
        if not charge.is_billed:
            return
        model = self._label(str(charge.target))
        if charge.cost is None:
            self._sums_of(model, charge.key)["unpriced"] += 1
            return
        self._sums_of(model, charge.key)["cost"] += charge.cost
        self.metrics.of(model).cost += charge.cost
        if charge.key:
            self._spent[charge.key.id] += charge.cost  # type: ignore[assignment]

    def _sums_of(self, model: str, key: Key | None) -> defaultdict[str, float]:
        return self._sums[(self._day, model, key.id, key.name) if key else (self._day, model, "", "")]

    def _label(self, name: str) -> str:
        if name not in self._models and len(self._models) < _MOST_MODELS_A_DAY:
            self._models[name] = self._shown(name)
        return self._models.get(name, "other")

    def _label_of_failure(self, record: RequestRecord) -> str:
        """Names that lead nowhere share a label, or a client's typing errors would use up those of real models."""
        if record.target and (record.code != ErrorCode.UNAVAILABLE_MODEL or str(record.target) in self._models):
            return self._label(str(record.target))
        return self._label(record.model) if record.model in self._aliases or record.model in self._models else "unknown"

    def _texts(self, record: RequestRecord) -> tuple[str | None, str | None]:
        if not record.texts or not isinstance(request := record.texts[0], ChatRequest):
            return None, None
        prompt = "\n\n".join(f"{type(one).__name__.removesuffix('Message')}: {one.text}" for one in request.messages)
        return self._redact(prompt)[-_LONGEST_TEXT:], self._redact("".join(record.texts[1]))[:_LONGEST_TEXT]


def _storable(text: str) -> str:
    """Replace half of a surrogate pair. The database would refuse it, and with it every later batch."""
    return text.encode(errors="replace").decode()
