"""`/cache`."""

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


class Cleared(BaseModel):
    removed: int


@router.get("/cache")
async def read_cache(service: ServiceDep) -> CacheReport:
    """The response cache's settings and size, with its hits and misses since the server started."""
    cache, settings = service.state.cache, service.state.cache.settings
    entries, size = await cache.store.measure() if settings.enabled else (0, 0)
    return CacheReport(
        enabled=settings.enabled,
        entries=entries,
        size_bytes=size,
        max_mb=settings.max_mb,
        ttl_seconds=settings.ttl_seconds,
        sampled=settings.sampled,
        hits=cache.hits,
        misses=cache.misses,
        error=cache.store.fault,
    )


@router.delete("/cache")
async def clear_cache(service: ServiceDep) -> Cleared:
    """Remove every stored reply, also if the cache is now turned off."""
    removed = await service.state.cache.store.clear()
    if fault := service.state.cache.store.fault:
        raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The cache could not be cleared. {fault}")
    return Cleared(removed=removed)
