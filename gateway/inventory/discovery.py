"""The models that providers list."""

import asyncio
import re

from gateway.pipeline.router import Router
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import EMBEDDED_MODEL, Target

_KINDS = {
    "embedding": r"embed|minilm|\bbge-|\be5-",
    "speech": r"whisper|transcribe",
    "other": r"\btts\b|dall-e|image|moderation|rerank|realtime|audio|sora|\bveo\b",
}


def guess_model_kind(target: Target, catalog: ModelCatalog) -> str:
    """`chat`, `embedding`, `speech` or `other`. Listings do not say, so but for our own it goes by the name."""
    if known_kind := catalog.model_kind(target):
        return known_kind
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, target.model.lower())), "chat")


async def discover_models(router: Router, kinds: tuple[str, ...], *, remote: bool) -> list[str]:
    providers = [provider for provider in router.names.providers.values() if remote or not provider.is_remote()]
    listings = await asyncio.gather(*map(router.listing.list_and_identify, providers))
    names = (name for listing in listings if isinstance(listing, list) for name in listing if name != EMBEDDED_MODEL)
    return [
        str(target)
        for name in names
        for target in router.names.resolve(name)[:1]
        if guess_model_kind(target, router.listing) in kinds and (remote or not target.provider.is_remote(target.model))
    ]
