"""This module finds the models of certain kinds among those that the providers list."""

import asyncio
import re

from gateway.pipeline.router import Router
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import EMBEDDED_MODEL, Target

_NAME_PATTERNS_BY_KIND = {
    "rerank": r"rerank|ms-marco|llama-rank",
    "text-to-speech": r"\btts\b|kokoro|\bpiper\b",
    "embedding": r"embed|minilm|\bbge-|\be5-",
    "speech": r"whisper|transcribe",
    "other": r"dall-e|image|moderation|realtime|audio|sora|\bveo\b",
}


def guess_model_kind(target: Target, catalog: ModelCatalog) -> str:
    """Return `chat`, `embedding`, `rerank`, `speech` (to text), `text-to-speech`, `names` or `other`.

    Providers' listings do not give a model's kind, so it is guessed from the name unless the backend knows it.
    """
    return catalog.model_kind(target) or guess_kind_from_name(target.model)


def guess_kind_from_name(model: str) -> str:
    for kind, pattern in _NAME_PATTERNS_BY_KIND.items():
        if re.search(pattern, model.lower()):
            return kind
    return "chat"


async def discover_models(router: Router, kinds: tuple[str, ...], *, remote: bool) -> list[str]:
    """Return the listed models of the given kinds. Remote ones are included only if `remote` is true.

    The models of a row with a `command` are left out, since calling them all would load them all.
    """
    providers = [provider for provider in router.names.providers.values() if remote or not provider.is_remote()]
    providers = [provider for provider in providers if not provider.command]
    listings = await asyncio.gather(*(router.listing.list_and_identify(provider) for provider in providers))
    names: list[str] = []
    for listing in listings:
        if isinstance(listing, list):
            names += listing

    models = []
    for name in names:
        targets = router.names.resolve(name)
        # The default embedded model is listed under its own name as well, and must not be counted twice.
        if name == EMBEDDED_MODEL or not targets:
            continue
        target = targets[0]
        if not remote and target.provider.is_remote(target.model):
            continue
        if guess_model_kind(target, router.listing) in kinds:
            models.append(str(target))
    return models
