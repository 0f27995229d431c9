"""This module serves `/cache`, which reports on the response cache and clears it."""

from fastapi import APIRouter
from pydantic import BaseModel

from adapters.errors import ErrorCode, GatewayError
from gateway.api.dependencies import ServiceDep

router = APIRouter(tags=["Cache"])


class CacheReport(BaseModel):
    enabled: bool
    entries: int
    size_bytes: int
    max_mb: float
    ttl_seconds: float
    sampled: bool
    hits: int
    misses: int
    error: str | None


class ClearedCache(BaseModel):
    removed: int


@router.get("/cache")
async def read_cache(service: ServiceDep) -> CacheReport:
    """Return the response cache's settings and size, with its hits and misses since the server started."""
    cache = service.state.cache
    settings = cache.settings
    entries = 0
    size_bytes = 0
    if settings.enabled:
        entries, size_bytes = await cache.store.measure()
    return CacheReport(
        enabled=settings.enabled,
        entries=entries,
        size_bytes=size_bytes,
        max_mb=settings.max_mb,
        ttl_seconds=settings.ttl_seconds,
        sampled=settings.sampled,
        hits=cache.hits,
        misses=cache.misses,
        error=cache.store.fault,
    )


@router.delete("/cache")
async def clear_cache(service: ServiceDep) -> ClearedCache:
    """Remove every stored reply, even if the cache is now turned off."""
    store = service.state.cache.store
    removed = await store.clear()
    if store.fault:
        raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The cache could not be cleared. {store.fault}")
    return ClearedCache(removed=removed)
