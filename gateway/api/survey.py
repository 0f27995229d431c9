"""The inventory: every model that can be found, best first."""

import asyncio
from collections.abc import Mapping

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.inventory.discovery import kind_of
from gateway.inventory.hardware import hardware
from gateway.inventory.probes import Probe
from gateway.providers.names import EMBEDDED_MODEL, Target
from gateway.providers.prices import pricing_of
from gateway.providers.provider import Provider
from gateway.service import Service
from gateway.service.models import Models


async def build_inventory(service: Service, caller: str, *, active: bool) -> Json:
    """Unless it is `active`, no prompt is sent and no remote provider is asked."""
    current = service.models
    machine = asyncio.create_task(asyncio.to_thread(hardware))
    found = await asyncio.gather(
        *(_look(service, current, provider, active) for provider in current.names.providers.values())
    )
    listed = {name: size for _, models in found for name, size in models.items() if name != EMBEDDED_MODEL}
    probes = {probe.model: probe for probe in await current.probes.known()}
    in_aliases = (str(target) for targets in current.names.aliases.values() for target in targets)
    names = dict.fromkeys([*listed, *current.listing.last_seen(), *in_aliases, *probes])
    targets = [t for name in names for t in current.names.resolve(name) if str(t) == name != EMBEDDED_MODEL]
    if active:
        probed = [str(t) for t in targets if kind_of(t, service.state.local.library) in ("chat", "embedding")]
        probes |= {probe.model: probe for probe in await current.probes.many(probed, caller)}
    models = await asyncio.to_thread(
        lambda: [_described(service, current, target, listed, probes) for target in targets]
    )
    recommended = current.names.recommendation.routes().get("auto:heavy", [])
    models.sort(key=lambda model: _merit(model, recommended))
    ranked = [model | {"rank": rank} for rank, model in enumerate(models, 1)]
    providers = [state for state, _ in found]
    return {
        "active": active,
        "gate": str(current.gate),
        "hardware": await machine,
        "providers": providers,
        "models": ranked,
    }


async def _look(
    service: Service, current: Models, provider: Provider, active: bool
) -> tuple[Json, dict[str, int | None]]:
    """The provider's state, and its models with their context sizes."""
    obstacle, models, sizes = current.listing.obstacle(Target(provider, "")), list[str](), {}
    state = "not_set_up" if provider.missing_setting() else "gated" if obstacle else "not_asked"
    if not obstacle and (active or not provider.is_remote()):
        if isinstance(listing := await current.listing.checked_models_of(provider), GatewayError):
            state, obstacle = "down", listing
        else:
            state, models, sizes = "up", listing, await current.listing.context_sizes(provider)
    about = {"prefix": provider.prefix, "title": provider.row.title or provider.prefix, "remote": provider.remote}
    about |= {"state": state, "reason": obstacle and service.state.redact(obstacle.message)}
    limits = {"rate_limits": service.state.health.limits.get(provider.prefix, {})}
    return about | limits, {name: sizes.get(name.partition(":")[2]) for name in models}


def _described(
    service: Service, current: Models, target: Target, listed: Mapping[str, int | None], probes: Mapping[str, Probe]
) -> Json:
    name, facts, obstacle = str(target), pricing_of(target), current.listing.obstacle(target)
    probe = probes.get(name)
    return {
        "model": name,
        "provider": target.provider.prefix,
        "kind": kind_of(target, service.state.local.library),
        "remote": target.provider.is_remote(target.model),
        "listed": name in listed,
        "usable": False if obstacle else probe and probe.usable,
        "reason": obstacle.message if obstacle else probe and probe.message,
        "context_tokens": listed.get(name) or facts.context_tokens,
        "price": {"input": facts.input, "output": facts.output},
        "rate_limits": service.state.health.limits.get(target.provider.prefix, {}),
        "probe": probe,
    }


def _merit(model: Json, recommended: list[str]) -> tuple[object, ...]:
    """Lower is better."""
    limits = model["rate_limits"].items()
    price = model["price"]["output"]
    return (
        model["usable"] is False,
        model["kind"] != "chat",
        any("remaining" in name and value == "0" for name, value in limits),
        recommended.index(model["model"]) if model["model"] in recommended else len(recommended),
        not model["usable"],
        model["remote"],
        float("inf") if price is None else price,
        -(model["context_tokens"] or 0),
        model["probe"].latency_ms if model["probe"] else 0,
        model["model"],
    )
