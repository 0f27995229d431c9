"""This module turns finished requests and their charges into daily sums, a request log, metrics and traces."""

import json
import logging
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Usage
from adapters.kinds import CompletionRequest
from adapters.request import ChatRequest
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.listed_refusals import ListedRefusals
from gateway.accounts.usage.masking import mask_client_text, mask_unknown_model
from gateway.accounts.usage.metrics import Metrics
from gateway.accounts.usage.record import Attempt, Charge, RequestRecord
from gateway.accounts.usage.rows import TAG_PATTERN, RequestRow, tag_prefix
from gateway.accounts.usage.store import HIDDEN_PREFIX, SENT_TO_PREFIX, UsageStore
from gateway.accounts.usage.users import UserLabels
from gateway.config.settings import Settings
from gateway.providers.prices import calculate_cost, total_cost

if TYPE_CHECKING:
    from gateway.accounts.usage.traces import Traces

log = logging.getLogger(__name__)
_MAX_MODEL_NAME_CHARACTERS = 200
_MAX_LOGGED_TEXT_CHARACTERS = 20_000
_MAX_REASON_CHARACTERS = 500
_MAX_DROPPED_FIELDS = 50
_MAX_FIELD_NAME_CHARACTERS = 100
_MAX_MODELS_PER_DAY = 1000
_MAX_TAGS_PER_DAY = 1000
_MAX_CACHED_MODEL_NAMES = 256
_MAX_CACHED_FIELD_LISTS = 64


class UsageWriter:
    """This class counts batches of entries and saves the result. It blocks, and must be used from one thread.

    What cannot be saved stays in memory and is tried again with the next batch. `is_behind` is true until then.
    """

    def __init__(
        self, settings: Settings, keys: KeyStore, aliases: Collection[str], redact: Callable[[str], str]
    ) -> None:
        self.store = UsageStore(settings.home, settings.database_url, settings.log.max_requests)
        self.metrics = Metrics()
        self.is_behind = False
        self._keys = keys
        self._aliases = aliases
        self._redact = redact
        self._sanitize_name = lru_cache(_MAX_CACHED_MODEL_NAMES)(self._sanitize_name_uncached)
        self._encode_dropped = lru_cache(_MAX_CACHED_FIELD_LISTS)(self._encode_dropped_uncached)
        self._logs_each_request = settings.log.format == "json"
        self._traces: Traces | None = None
        if settings.log.otel_endpoint:
            from gateway.accounts.usage import traces

            self._traces = traces.Traces(settings.log.otel_endpoint, settings.variables)
        self._day = ""
        self._labels_today: dict[str, str] = {}
        self._tags_today: set[str] = set()
        self._users_today = UserLabels(self._sanitize)
        self._listed_refusals = ListedRefusals()
        self._unsaved_sums: dict[tuple[str, ...], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._unsaved_rows = deque[RequestRow](maxlen=settings.log.max_requests)
        self._unsaved_spending = defaultdict[tuple[str, str], float](float)
        self._holds_to_release: list[str] = []

    def write_batch(self, batch: list[RequestRecord | Charge]) -> None:
        """Count each entry and save the result. An entry that cannot be counted does not affect the others."""
        today = time.strftime("%Y-%m-%d", time.gmtime())
        if today != self._day:
            self._day = today
            self._labels_today = {}
            self._tags_today = set()
            self._users_today = UserLabels(self._sanitize)
            self._listed_refusals = ListedRefusals()
        for entry in batch:
            try:
                if isinstance(entry, RequestRecord):
                    self._list_request(self._count_request(entry), is_over_limit=entry.is_over_limit)
                else:
                    self._count_charge(entry)
            except Exception as error:
                log.error("A request was not counted in full", exc_info=error)
        if batch or self.is_behind:
            self._save()

    def close(self) -> None:
        if self._traces:
            self._traces.close()

    def _save(self) -> None:
        """Save what is waiting. A store that fails does not hold up the others, and is tried again later."""
        failures = []
        for save in (self._save_spending, self._save_usage, self.metrics.publish):
            try:
                save()
            except (GatewayError, OSError) as error:
                failures.append(str(error))
        if failures and not self.is_behind:
            log.error("Usage cannot be saved yet. %s", failures[0])
        self.is_behind = bool(failures)

    def _save_spending(self) -> None:
        if self._unsaved_spending or self._holds_to_release:
            self._keys.spend(self._unsaved_spending, self._holds_to_release)
            self._unsaved_spending.clear()
            self._holds_to_release.clear()

    def _save_usage(self) -> None:
        if self._unsaved_sums:
            self.store.add(self._unsaved_sums, self._unsaved_rows)
            self._unsaved_sums.clear()
            self._unsaved_rows.clear()

    def _count_request(self, record: RequestRecord) -> RequestRow:
        """Add a request to the sums, the metrics and the traces, and return its row for the request log."""
        if record.code != "success" and record.usage is None:
            _take_usage_from_charges(record)
        if record.start:
            model = self._get_label(record.start.target)
            is_cache_hit = record.start.cache in ("hit", "replay")
        else:
            model = self._get_label_for_failure(record)
            is_cache_hit = False
        _add_to_sums(self._get_sums(model, record.key, record.user), record, is_cache_hit=is_cache_hit)
        if record.origin.tag:
            self._count_under_tag(record.origin.tag, model, record, is_cache_hit=is_cache_hit)
        self.metrics.count_request(model, record, is_cache_hit=is_cache_hit)
        if self._traces:
            self._traces.add_span(record, self._get_label(record.model))
        return self._build_row(record, model)

    def _list_request(self, row: RequestRow, *, is_over_limit: bool) -> None:
        """Add a request to the request log, unless it is one of a flood of refusals. The JSON log has every request."""
        if self._logs_each_request:
            _log_request(row)
        listed_row = self._listed_refusals.admit(row) if is_over_limit else row
        if listed_row:
            self._unsaved_rows.append(listed_row)

    def _count_under_tag(self, tag: str, model: str, record: RequestRecord, *, is_cache_hit: bool) -> None:
        """Add a request and its charges to its tag's sums, unless the tag is malformed or one too many for today."""
        if tag not in self._tags_today:
            if len(self._tags_today) >= _MAX_TAGS_PER_DAY or not re.fullmatch(TAG_PATTERN, tag):
                return
            self._tags_today.add(tag)
        figures = defaultdict[str, float](float)
        _add_to_sums(figures, record, is_cache_hit=is_cache_hit)
        for charge in record.charges:
            if charge.cost is None:
                figures["unpriced"] += 1
            else:
                figures["cost"] += charge.cost
        sums = self._get_sums(model, record.key, record.user)
        for figure, amount in figures.items():
            sums[tag_prefix(tag) + figure] += amount

    def _count_charge(self, charge: Charge) -> None:
        """Add a call's cost to the sums, the metrics and its key's spending, and release its hold."""
        # The hold comes first, so that it is released even if the call cannot be priced.
        if charge.hold:
            self._holds_to_release.append(charge.hold)
        if not charge.is_billed:
            return
        model = self._get_label(str(charge.target))
        sums = self._get_sums(model, charge.key, charge.user)
        if charge.cost is None:
            sums["unpriced"] += 1
            return
        sums["cost"] += charge.cost
        self.metrics.count_cost(model, charge.cost)
        if charge.key:
            self._unsaved_spending[charge.key.id, self._day] += charge.cost

    def _build_row(self, record: RequestRecord, model: str) -> RequestRow:
        key = record.key
        start = record.start
        usage = record.usage
        prompt, reply = self._get_logged_texts(record)
        cost = total_cost([charge.cost for charge in record.charges]) if record.charges else 0
        asked_for = self._sanitize_name(record.model)
        if not (start or record.attempts):
            asked_for = mask_unknown_model(asked_for)
        dropped = None
        if start and start.dropped:
            names = start.dropped[:_MAX_DROPPED_FIELDS]
            dropped = self._encode_dropped(tuple(name[:_MAX_FIELD_NAME_CHARACTERS] for name in names))
        return RequestRow(
            id=record.origin.id,
            time=record.began,
            key_id=key.id if key else "",
            key=key.name if key else "",
            kind=record.kind,
            model=asked_for,
            answered_by=model if start else None,
            code=record.code,
            cache=start.cache if start else None,
            seconds=record.seconds,
            first_token_seconds=record.first_token_seconds,
            prompt_tokens=usage.prompt_tokens if usage else None,
            completion_tokens=usage.completion_tokens if usage else None,
            cost=cost,
            sent_to=" ".join(record.sent_to),
            prompt=prompt,
            reply=reply,
            hidden=json.dumps(dict(record.hidden)) if record.hidden else None,
            user=self._users_today.clean(record.user) if record.user else None,
            cached_tokens=usage.cached_tokens if usage else None,
            cache_write_tokens=usage.cache_write_tokens if usage else None,
            attempts=self._encode_attempts(record.attempts) if record.attempts else None,
            error=self._sanitize(record.error)[:_MAX_REASON_CHARACTERS] if record.error else None,
            dropped=dropped,
            tokens_estimated=1 if record.is_usage_estimated else None,
        )

    def _encode_dropped_uncached(self, names: tuple[str, ...]) -> str:
        """Return the dropped fields as the log stores them. The name of an unknown field is the client's text."""
        return jsontext.to_text([mask_client_text(self._sanitize(name)) for name in names])

    def _encode_attempts(self, attempts: list[Attempt]) -> str:
        """Return the attempts as the log stores them. A target's name is the client's text, and may be any."""
        rows = []
        for target, endpoint, code, reason, seconds in attempts:
            logged_reason = self._sanitize(reason)[:_MAX_REASON_CHARACTERS] if reason else ""
            rows.append((self._sanitize_name(target), endpoint, code, logged_reason, seconds))
        return jsontext.to_text(rows)

    def _get_sums(self, model: str, key: Key | None, user: str) -> dict[str, float]:
        """Return today's unsaved figures for this model, key and user. A figure that is missing reads as zero."""
        if user:
            user = self._users_today.get_label(key.id if key else "", user)
        # A plain tuple with the fields of `Group` is quicker to build than a `Group`.
        group = (self._day, model, key.id, key.name, user) if key else (self._day, model, "", "", user)
        return self._unsaved_sums[group]

    def _get_label(self, model: str) -> str:
        """Return the name under which a model is counted. After too many models in a day, new ones share "other"."""
        if model not in self._labels_today and len(self._labels_today) < _MAX_MODELS_PER_DAY:
            self._labels_today[model] = self._sanitize_name(model)
        return self._labels_today.get(model, "other")

    def _get_label_for_failure(self, record: RequestRecord) -> str:
        """Return the name under which a request that got no reply is counted.

        Names that lead to no model share "unknown", or a client's typing errors would use up the day's labels.
        """
        if record.target:
            target = str(record.target)
            if record.code != ErrorCode.UNAVAILABLE_MODEL or target in self._labels_today:
                return self._get_label(target)
        if record.model in self._aliases or record.model in self._labels_today:
            return self._get_label(record.model)
        return "unknown"

    def _get_logged_texts(self, record: RequestRecord) -> tuple[str | None, str | None]:
        """Return the end of the prompt and the beginning of the reply, or two Nones if they are not logged."""
        if not record.texts:
            return None, None
        request, reply_pieces = record.texts
        paragraphs: list[str] = []
        if isinstance(request, CompletionRequest):
            paragraphs += map(str, request.prompts)
        elif isinstance(request, ChatRequest):
            for message in request.messages:
                role = type(message).__name__.removesuffix("Message")
                paragraphs.append(f"{role}: {message.text}")
        else:
            return None, None
        prompt = self._sanitize("\n\n".join(paragraphs))
        reply = self._sanitize("".join(reply_pieces))
        return prompt[-_MAX_LOGGED_TEXT_CHARACTERS:], reply[:_MAX_LOGGED_TEXT_CHARACTERS]

    def _sanitize_name_uncached(self, model: str) -> str:
        return self._sanitize(model)[:_MAX_MODEL_NAME_CHARACTERS]

    def _sanitize(self, text: str) -> str:
        """Redact secrets, and replace half of a surrogate pair.

        The database would refuse such a character, and with it every later batch.
        """
        return self._redact(text).encode(errors="replace").decode()


def _take_usage_from_charges(record: RequestRecord) -> None:
    """Give a request that ended with no reply the tokens that it was charged for, if there are any."""
    charged = [charge.usage for charge in record.charges if charge.usage]
    if charged:
        prompt_tokens = sum(usage.prompt_tokens for usage in charged)
        completion_tokens = sum(usage.completion_tokens for usage in charged)
        record.usage = Usage(prompt_tokens, completion_tokens)
        record.is_usage_estimated = True


def _add_to_sums(sums: dict[str, float], record: RequestRecord, *, is_cache_hit: bool) -> None:
    """Add one request to its group's figures. The tokens of a cache hit count as saved, and not as used."""
    sums["requests"] += 1
    if record.code not in ("success", "cancelled"):
        sums["errors"] += 1
    usage = record.usage
    if is_cache_hit:
        sums["cache_hits"] += 1
        if usage:
            sums["saved_tokens"] += usage.prompt_tokens + usage.completion_tokens
        if usage and record.target:
            sums["saved"] += calculate_cost(record.target, usage) or 0
    elif usage:
        sums["prompt_tokens"] += usage.prompt_tokens
        sums["completion_tokens"] += usage.completion_tokens
        if usage.cached_tokens:
            sums["cached_tokens"] += usage.cached_tokens
        if usage.cache_write_tokens:
            sums["cache_write_tokens"] += usage.cache_write_tokens
    if record.sent_to:
        sums["left_machine"] += 1
        for provider in record.sent_to:
            sums[SENT_TO_PREFIX + provider] += 1
    if record.hidden:
        for kind, count in record.hidden.items():
            sums[HIDDEN_PREFIX + kind] += count


def _log_request(row: RequestRow) -> None:
    """Write a request to the JSON log, without its prompt and reply."""
    fields = replace(row, prompt=None, reply=None).to_json()
    request_id = fields.pop("id")
    log.info("request", extra={"request_id": request_id, "fields": jsontext.without_nulls(fields)})
