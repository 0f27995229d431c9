"""Whether a model answers: one small request, whose outcome is kept for a while."""

import asyncio
import hashlib
import time
from collections import Counter
from contextlib import aclosing, suppress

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
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

_AFTER_SUCCESS, _AFTER_PERMANENT, _AFTER_TRANSIENT = 3600, 86400, 300
_REMOTE_SECONDS, _LOCAL_SECONDS = 30, 180
_AT_ONCE = 16
STORE_SPEC = StoreSpec("probe cache", "cache/probes", 20_000_000, _AFTER_PERMANENT)


class Probe(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    usable: bool
    code: ErrorCode
    message: str | None
    latency_ms: float
    checked_at: float
    expires_at: float
    abilities: dict[str, bool | None] | None = None
    cached: bool = False


_Entry = tuple[str, Probe]
"""With a digest of the settings that it was made under."""


class Probes:
    def __init__(self, router: Router, settings: Settings, store: ExpiringStore) -> None:
        self._router = router
        self._aws = sorted(pair for pair in settings.variables.items() if pair[0].startswith("AWS_"))
        self._store = store
        self._is_open = False
        self._turns, self._own_turn = asyncio.Semaphore(_AT_ONCE), asyncio.Semaphore()

    async def cached_results(self) -> list[Probe]:
        """The results that still hold."""
        self._is_open = True
        return sorted(filter(None, map(self._fresh, await self._store.values())), key=lambda probe: probe.model)

    async def probe_all(
        self, models: list[str] | None, caller: str, *, force: bool = False, deep: bool = False
    ) -> list[Probe]:
        """With no `models`, every one that is listed."""
        if models is None:
            models = await discover_models(self._router, ("chat", "embedding"), remote=True)
        return await asyncio.gather(
            *(self.probe(name, caller, force=force, deep=deep) for name in dict.fromkeys(models))
        )

    async def probe(self, model: str, caller: str, *, force: bool = False, deep: bool = False) -> Probe:
        if not self._is_open:
            await self._store.open()
            self._is_open = True
        # Our own models share the machine's memory and cores, so they take turns.
        is_own = any(target.provider.is_embedded for target in self._router.names.resolve(model)[:1])
        if probe := None if force else self._fresh(await self._store.get(model), deep=deep):
            return probe
        async with self._own_turn if is_own else self._turns:
            probe = await self._ask(model, CallOptions(caller=caller, write_cache=False, retry=False), deep)
        # The result is everyone's, and a refusal may be only this key's.
        if not (get_owner(caller) and probe.code == ErrorCode.PERMISSION_DENIED):
            self._store.put(model, jsontext.encode((self._setting_of(model), probe)))
        return probe

    async def clear(self) -> int:
        self._is_open = True
        return await self._store.clear()

    def _fresh(self, entry: bytes | None, *, deep: bool = False) -> Probe | None:
        with suppress(msgspec.DecodeError):
            setting, probe = msgspec.json.decode(entry or b"", type=_Entry)
            is_enough = not (deep and probe.usable and probe.abilities is None)
            if is_enough and probe.expires_at > time.time() and setting == self._setting_of(probe.model):
                return msgspec.structs.replace(probe, cached=True)
        return None

    def _setting_of(self, model: str) -> str:
        facts: list[object] = []
        for target in self._router.names.resolve(model):
            provider = target.provider
            facts += [str(target), provider.row.protocol, str(self._router.listing.why_unavailable(target))]
            facts += [(end.base_url, end.api_key, end.api_version) for end in provider.endpoints.values()]
            identity = self._router.listing.identity(target)
            if identity not in (None, target.model):
                facts.append((identity, not self._router.listing.why_backend_unavailable(target)))
            facts += self._aws if provider.row.protocol == "bedrock" else []
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    async def _ask(self, model: str, options: CallOptions, deep: bool) -> Probe:
        targets = self._router.names.resolve(model)
        request: Request = ChatRequest(
            model=model, messages=[UserMessage(content="Say OK.")], max_tokens=16, options=options
        )
        if targets and guess_model_kind(targets[0], self._router.listing) == "embedding":
            request = EmbeddingRequest(model=model, inputs=["OK"], options=options)
        seconds = _REMOTE_SECONDS if all(t.provider.is_remote(t.model) for t in targets) else _LOCAL_SECONDS
        began, failure, abilities = time.perf_counter(), None, None
        try:
            async with asyncio.timeout(seconds), aclosing(self._router.send(request)) as events:
                async for _ in events:
                    pass
        except TimeoutError:
            failure = GatewayError(ErrorCode.TIMEOUT, f"It did not answer within {seconds} s.")
        except GatewayError as error:
            failure = error
        latency = round(1000 * (time.perf_counter() - began), 1)
        if deep and not failure and isinstance(request, ChatRequest):
            with suppress(TimeoutError):
                abilities = await asyncio.wait_for(probe_abilities(self._router, request), 4 * seconds)
        is_passing = failure and (failure.retryable or failure.code is ErrorCode.INTERNAL_ERROR)
        life = _AFTER_TRANSIENT if is_passing else _AFTER_PERMANENT if failure else _AFTER_SUCCESS
        return Probe(
            model=model,
            usable=not failure,
            code=failure.code if failure else ErrorCode.SUCCESS,
            message=failure.message if failure else None,
            latency_ms=latency,
            checked_at=(now := time.time()),
            expires_at=now + life,
            abilities=abilities,
        )


def summarize_probes(probes: list[Probe], *, runnable: bool) -> Json:
    """The summary is of them all, whatever the filter."""
    usable, codes = [probe for probe in probes if probe.usable], Counter(probe.code.value for probe in probes)
    summary = {"total": len(probes), "usable": len(usable), "by_code": dict(codes)}
    return {"data": usable if runnable else probes, "summary": summary}
