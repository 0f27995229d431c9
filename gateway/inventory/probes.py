"""This module finds out whether a model answers, with one small request whose result is cached for a while."""

import asyncio
import hashlib
import time
from collections import Counter
from contextlib import aclosing

import msgspec

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import EmbeddingRequest, Request
from adapters.request import CallOptions, ChatRequest, Json, UserMessage
from gateway.accounts.keys.key import get_owner
from gateway.config.settings import Settings
from gateway.inventory.abilities import probe_abilities
from gateway.inventory.discovery import discover_models, guess_model_kind
from gateway.pipeline.router import Router
from gateway.providers.names import Target
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

SUCCESS_TTL_SECONDS = 3600
PERMANENT_FAILURE_TTL_SECONDS = 86400
TRANSIENT_FAILURE_TTL_SECONDS = 300
MAX_REMOTE_PROBE_SECONDS = 30
MAX_LOCAL_PROBE_SECONDS = 180
MAX_CONCURRENT_PROBES = 16
MAX_REPLY_TOKENS = 16
MAX_STORE_BYTES = 20_000_000
STORE_SPEC = StoreSpec("probe cache", "cache/probes", MAX_STORE_BYTES, PERMANENT_FAILURE_TTL_SECONDS)

_ABILITY_COUNT = 4
"""A deep probe tests this many abilities, and has the time of one probe for each."""


class Probe(msgspec.Struct, frozen=True, kw_only=True):
    """This is the result of probing one model, as it is cached and as clients get it."""

    model: str
    usable: bool
    code: ErrorCode
    message: str | None
    latency_ms: float
    checked_at: float
    expires_at: float
    abilities: dict[str, bool | None] | None = None
    cached: bool = False


_CacheEntry = tuple[str, Probe]
"""A cached result is stored after a digest of the settings under which it was made."""


class Probes:
    """This class probes models, and caches each result until it expires or the model's settings change."""

    def __init__(self, router: Router, settings: Settings, store: ExpiringStore) -> None:
        self._router = router
        self._aws_variables = sorted(
            (name, value) for name, value in settings.variables.items() if name.startswith("AWS_")
        )
        self._store = store
        self._is_store_open = False
        self._provider_semaphore = asyncio.Semaphore(MAX_CONCURRENT_PROBES)
        # The embedded models share this machine's memory and cores, so they are probed one at a time.
        self._embedded_semaphore = asyncio.Semaphore(1)

    async def cached_results(self) -> list[Probe]:
        """Return the cached results that are still valid, in the order of their models' names."""
        self._is_store_open = True
        probes = []
        for entry in await self._store.values():
            probe = self._decode_if_valid(entry)
            if probe:
                probes.append(probe)
        return sorted(probes, key=lambda probe: probe.model)

    async def probe_all(
        self, models: list[str] | None, caller: str, *, force: bool = False, deep: bool = False
    ) -> list[Probe]:
        """Probe the given models at once, or every listed chat and embedding model if `models` is None."""
        if models is None:
            models = await discover_models(self._router, ("chat", "embedding"), remote=True)
        distinct_models = dict.fromkeys(models)
        return await asyncio.gather(*(self.probe(model, caller, force=force, deep=deep) for model in distinct_models))

    async def probe(self, model: str, caller: str, *, force: bool = False, deep: bool = False) -> Probe:
        """Return the model's cached result, or else probe it. `force` skips the cache, and `deep` tests abilities."""
        if not self._is_store_open:
            await self._store.open()
            self._is_store_open = True
        if not force:
            cached = self._decode_if_valid(await self._store.get(model), deep=deep)
            if cached:
                return cached
        async with self._semaphore_for(model):
            probe = await self._run_probe(model, caller, deep=deep)
        # A cached result is shown to every caller, but a refusal may concern only this caller's key.
        is_refusal_of_key = probe.code == ErrorCode.PERMISSION_DENIED and get_owner(caller)
        if not is_refusal_of_key:
            self._store.put(model, jsontext.encode((self._settings_digest(model), probe)))
        return probe

    async def clear(self) -> int:
        """Delete every cached result, and return how many there were."""
        self._is_store_open = True
        return await self._store.clear()

    def _semaphore_for(self, model: str) -> asyncio.Semaphore:
        targets = self._router.names.resolve(model)
        if targets and targets[0].provider.is_embedded:
            return self._embedded_semaphore
        return self._provider_semaphore

    def _decode_if_valid(self, entry: bytes | None, *, deep: bool = False) -> Probe | None:
        """Return a cached result, unless it is missing, damaged, expired, or made under other settings.

        With `deep`, the result of a usable model is valid only if it includes the model's abilities.
        """
        if not entry:
            return None
        try:
            settings_digest, probe = msgspec.json.decode(entry, type=_CacheEntry)
        except msgspec.DecodeError:
            return None
        if deep and probe.usable and probe.abilities is None:
            return None
        if probe.expires_at <= time.time() or settings_digest != self._settings_digest(probe.model):
            return None
        return msgspec.structs.replace(probe, cached=True)

    def _settings_digest(self, model: str) -> str:
        """Return a digest of all that could change a probe's result, such as addresses, keys and the gate."""
        settings: list[object] = []
        for target in self._router.names.resolve(model):
            settings += self._list_settings(target)
        return hashlib.sha256(ascii(settings).encode()).hexdigest()

    def _list_settings(self, target: Target) -> list[object]:
        catalog = self._router.listing
        provider = target.provider
        settings: list[object] = [str(target), provider.row.protocol, str(catalog.why_unavailable(target))]
        for endpoint in provider.endpoints.values():
            settings.append((endpoint.base_url, endpoint.api_key, endpoint.api_version))
        identity = catalog.identity(target)
        if identity not in (None, target.model):
            is_installed = catalog.why_backend_unavailable(target) is None
            settings.append((identity, is_installed))
        if provider.row.protocol == "bedrock":
            settings += self._aws_variables
        return settings

    async def _run_probe(self, model: str, caller: str, *, deep: bool) -> Probe:
        targets = self._router.names.resolve(model)
        request = self._build_request(model, targets, caller)
        is_remote = all(target.provider.is_remote(target.model) for target in targets)
        timeout_seconds: float = MAX_REMOTE_PROBE_SECONDS if is_remote else MAX_LOCAL_PROBE_SECONDS
        timeout_seconds += sum(target.provider.row.start_timeout for target in targets if target.provider.command)
        started_at = time.perf_counter()
        failure = await self._send(request, timeout_seconds)
        latency_ms = round(1000 * (time.perf_counter() - started_at), 1)
        abilities = None
        if deep and not failure and isinstance(request, ChatRequest):
            abilities = await self._probe_abilities(request, _ABILITY_COUNT * timeout_seconds)
        now = time.time()
        return Probe(
            model=model,
            usable=not failure,
            code=failure.code if failure else ErrorCode.SUCCESS,
            message=failure.message if failure else None,
            latency_ms=latency_ms,
            checked_at=now,
            expires_at=now + _ttl_seconds(failure),
            abilities=abilities,
        )

    def _build_request(self, model: str, targets: list[Target], caller: str) -> Request:
        options = CallOptions(caller=caller, write_cache=False, retry=False)
        if targets and guess_model_kind(targets[0], self._router.listing) == "embedding":
            return EmbeddingRequest(model=model, inputs=["OK"], options=options)
        message = UserMessage(content="Say OK.")
        return ChatRequest(model=model, messages=[message], max_tokens=MAX_REPLY_TOKENS, options=options)

    async def _send(self, request: Request, timeout_seconds: float) -> GatewayError | None:
        """Send the request and discard its reply. Return the failure, if there is one."""
        try:
            async with asyncio.timeout(timeout_seconds), aclosing(self._router.send(request)) as events:
                async for _ in events:
                    pass
        except TimeoutError:
            return GatewayError(ErrorCode.TIMEOUT, f"It did not answer within {timeout_seconds} s.")
        except GatewayError as error:
            return error
        return None

    async def _probe_abilities(self, request: ChatRequest, timeout_seconds: float) -> dict[str, bool | None] | None:
        try:
            return await asyncio.wait_for(probe_abilities(self._router, request), timeout_seconds)
        except TimeoutError:
            return None


def summarize_probes(probes: list[Probe], *, runnable: bool) -> Json:
    """Return the results with a summary. `runnable` lists only the usable models, but the summary counts them all."""
    usable = [probe for probe in probes if probe.usable]
    count_by_code = Counter(probe.code.value for probe in probes)
    summary = {"total": len(probes), "usable": len(usable), "by_code": dict(count_by_code)}
    return {"data": usable if runnable else probes, "summary": summary}


def _ttl_seconds(failure: GatewayError | None) -> int:
    """Return how long a probe's result stays in the cache."""
    if failure is None:
        return SUCCESS_TTL_SECONDS
    if failure.code.retryable or failure.code is ErrorCode.INTERNAL_ERROR:
        return TRANSIENT_FAILURE_TTL_SECONDS
    return PERMANENT_FAILURE_TTL_SECONDS
