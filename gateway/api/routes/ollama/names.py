"""This module finds the model that an Ollama client means."""

import re
from typing import Any

from adapters.errors import GatewayError
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import read_model_name
from gateway.providers.names import Target
from gateway.service.models import Models

DEFAULT_TAG = ":latest"


def read_name(body: Any) -> str:
    """Return the model of a request to show or pull one. Older clients send it in the field `name`."""
    fields = Fields(body)
    return read_model_name(Fields({"model": fields.peek("model") or fields.peek("name")}))


async def remove_default_tag(name: str, models: Models, caller: str) -> str:
    """Return the name without the `:latest` that clients add, unless that is part of the model's own name."""
    untagged = name.removesuffix(DEFAULT_TAG)
    if untagged == name or name in models.names.aliases:
        return name
    if models.router.replay:
        return name if name in await models.router.usable_models(caller) else untagged
    if models.names.is_alias(untagged):
        return untagged
    if not models.names.resolve(untagged):
        return name
    for target in models.names.resolve(name):
        if is_ollama(target):
            return name
        listing = await models.listing.list_models(target.provider)
        if isinstance(listing, list) and str(target) in listing:
            return name
    return untagged


def is_ollama(target: Target) -> bool:
    return target.provider.row.protocol == "ollama"


async def find_targets(name: str, models: Models, caller: str) -> list[Target]:
    """Return the targets that may serve the name now. Raise `GatewayError` if there is none, or the key refuses them.

    The list is empty only while the server replays recordings, since it then has no providers to speak of.
    """
    if models.router.replay:
        if name not in await models.router.usable_models(caller):
            raise models.listing.unknown_model_error(name)
        return []
    await models.router.look_up(name)
    models.router.check_usable(name, caller)
    targets = models.router.usable_targets(name, caller)
    if not targets:
        obstacles = (models.listing.why_unavailable(target) for target in models.names.resolve(name))
        raise next(obstacle for obstacle in obstacles if obstacle)
    return targets


async def check_listed(name: str, target: Target, models: Models) -> None:
    """Raise `GatewayError` if the provider is down, or lists its models without this one.

    An alias is taken at its word, and so is a model of a provider that gives no list.
    """
    if models.names.is_alias(name):
        return
    listing = await models.listing.list_models(target.provider)
    if isinstance(listing, GatewayError):
        is_down = listing.retryable and not listing.provider_status
        if is_down or is_ollama(target):
            raise listing.reworded(f"{target}: {listing}")
        return
    # Ollama lists a model with its tag, and Anthropic with its date.
    spellings = re.compile(re.escape(str(target)) + r"(:latest|-\d{8})?", re.IGNORECASE)
    if not any(spellings.fullmatch(listed) for listed in listing):
        raise models.listing.unknown_model_error(name)
