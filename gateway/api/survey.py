"""This module builds the reply to `/inventory`: every model that can be found, with the best first."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.inventory.discovery import guess_model_kind
from gateway.inventory.hardware import describe_hardware
from gateway.inventory.probes import Probe
from gateway.providers.names import EMBEDDED_MODEL, Target
from gateway.providers.prices import get_pricing
from gateway.providers.provider import Provider
from gateway.service import Service
from gateway.service.models import Models
from gateway.service.state import State

_PROBED_KINDS = ("chat", "embedding")


class _ProviderSurvey(NamedTuple):
    """This class holds what was learned about one provider."""

    description: Json
    listed_models: dict[str, int | None]
    """This dictionary maps each model that the provider lists to its context size in tokens, if that is known."""


async def build_inventory(service: Service, caller: str, *, active: bool) -> Json:
    """Describe the hardware, the providers and the models. Only `active` sends prompts and asks remote providers."""
    state = service.state
    models = service.models
    hardware_task = asyncio.create_task(asyncio.to_thread(describe_hardware))
    providers = models.names.providers.values()
    surveys = await asyncio.gather(*(_survey_provider(state, models, provider, active) for provider in providers))
    listed_models: dict[str, int | None] = {}
    for survey in surveys:
        listed_models |= survey.listed_models

    probes = {probe.model: probe for probe in await models.probes.cached_results()}
    targets = _collect_targets(models, listed_models, probes)
    if active:
        # A row's command may load a large model, so such a model is probed only by name.
        candidates = [target for target in targets if not target.provider.command]
        names_to_probe = [
            str(target) for target in candidates if guess_model_kind(target, models.listing) in _PROBED_KINDS
        ]
        for probe in await models.probes.probe_all(names_to_probe, caller):
            probes[probe.model] = probe

    def describe_models() -> list[Json]:
        return [_describe_model(state, models, target, listed_models, probes) for target in targets]

    # Looking up prices can load the price table, which would hold up the event loop.
    descriptions = await asyncio.to_thread(describe_models)
    recommended = models.names.recommendation.routes().get("auto:heavy", [])
    descriptions.sort(key=lambda description: _ranking_key(description, recommended))
    return {
        "active": active,
        "gate": str(models.gate),
        "hardware": await hardware_task,
        "providers": [survey.description for survey in surveys],
        "models": [description | {"rank": rank} for rank, description in enumerate(descriptions, 1)],
    }


async def _survey_provider(state: State, models: Models, provider: Provider, active: bool) -> _ProviderSurvey:
    """Find a provider's state, and ask it for its models if that is allowed."""
    listed_models = {}
    obstacle = models.listing.why_unavailable(Target(provider, ""))
    if not obstacle and (active or not provider.is_remote()):
        listing = await models.listing.list_and_identify(provider)
        if isinstance(listing, GatewayError):
            provider_state = "down"
            obstacle = listing
        else:
            provider_state = "up"
            context_sizes = await models.listing.context_sizes(provider)
            for name in listing:
                _, _, name_without_prefix = name.partition(":")
                listed_models[name] = context_sizes.get(name_without_prefix)
    elif provider.missing_setting():
        provider_state = "not_set_up"
    elif obstacle:
        provider_state = "gated"
    else:
        provider_state = "not_asked"

    description = {
        "prefix": provider.prefix,
        "title": provider.row.title or provider.prefix,
        "remote": provider.remote,
        "state": provider_state,
        "reason": state.redact(obstacle.message) if obstacle else None,
        "rate_limits": state.health.rate_limits.get(provider.prefix, {}),
    }
    return _ProviderSurvey(description, listed_models)


def _collect_targets(models: Models, listed_names: Iterable[str], probed_names: Iterable[str]) -> list[Target]:
    """Return one target for each model that is listed now, was listed before, is in an alias, or has been probed."""
    names = [*listed_names, *models.listing.cached_models()]
    for alias_targets in models.names.aliases.values():
        names += map(str, alias_targets)
    names += probed_names

    targets = []
    for name in dict.fromkeys(names):
        if name == EMBEDDED_MODEL:
            continue  # The embedded model also appears under its own name.
        # A name that resolves to a different name, as an alias does, is not a model of its own.
        targets += [target for target in models.names.resolve(name) if str(target) == name]
    return targets


def _describe_model(
    state: State, models: Models, target: Target, listed_models: Mapping[str, int | None], probes: Mapping[str, Probe]
) -> Json:
    """Build a model's entry. Its `usable` is None if nothing rules the model out but it has not been probed."""
    name = str(target)
    pricing = get_pricing(target)
    obstacle = models.listing.why_unavailable(target)
    probe = probes.get(name)
    usable: bool | None = None
    reason: str | None = None
    if obstacle:
        usable = False
        reason = obstacle.message
    elif probe:
        usable = probe.usable
        reason = probe.message
    return {
        "model": name,
        "provider": target.provider.prefix,
        "kind": guess_model_kind(target, models.listing),
        "remote": target.provider.is_remote(target.model),
        "listed": name in listed_models,
        "usable": usable,
        "reason": reason,
        "context_tokens": listed_models.get(name) or pricing.context_tokens,
        "price": {"input": pricing.input, "output": pricing.output},
        "rate_limits": state.health.rate_limits.get(target.provider.prefix, {}),
        "probe": probe,
    }


def _ranking_key(description: Json, recommended: list[str]) -> tuple[object, ...]:
    """Return the key that sorts the best model first. Earlier parts matter more, and False sorts before True."""
    name = description["model"]
    is_unusable = description["usable"] is False
    is_not_chat = description["kind"] != "chat"
    rate_limits = description["rate_limits"].items()
    is_rate_limited = any("remaining" in header and value == "0" for header, value in rate_limits)
    recommendation_rank = recommended.index(name) if name in recommended else len(recommended)
    is_unproven = not description["usable"]
    output_price = description["price"]["output"]
    if output_price is None:
        output_price = float("inf")
    context_tokens = description["context_tokens"] or 0
    latency_ms = description["probe"].latency_ms if description["probe"] else 0
    return (
        is_unusable,
        is_not_chat,
        is_rate_limited,
        recommendation_rank,
        is_unproven,
        description["remote"],
        output_price,
        -context_tokens,
        latency_ms,
        name,
    )
