"""This module describes a model in the terms of Ollama's `/api/tags`, `/api/ps` and `/api/show`."""

import asyncio
import hashlib
from contextlib import suppress

from adapters.local.library import LocalModels
from adapters.local.model import LocalModel
from adapters.request import Json
from bridges.onnx.manifest import weights_size
from gateway.api.routes.ollama.names import is_ollama
from gateway.dialects.ollama.lines import write_time
from gateway.inventory.discovery import guess_model_kind
from gateway.providers.names import Target
from gateway.service.models import Models

# Clients show a model's date, so one that has no files here gets the date that Go takes for "never".
_NO_TIME = "0001-01-01T00:00:00Z"
_ARCHITECTURE = "hobgate"
"""Clients read the context's length under the name of the architecture, so every model needs one."""
_PROTOCOLS_WITHOUT_IMAGES = ("windows-ai",)
_PROTOCOLS_WITH_COMPLETIONS = ("openai", "azure", "ollama", "local")
_PROVIDER_FIELDS = ("details", "model_info", "projector_info", "template", "parameters", "system", "license")


def make_digest(text: str) -> str:
    """Return a digest that stays the same for the same text. Clients cut it, so it has the full length of Ollama's."""
    return hashlib.sha256(text.encode()).hexdigest()


async def summarize(name: str, models: Models, library: LocalModels) -> Json:
    """Return a model's entry in a list."""
    # A server that replays recordings calls no provider, so what a name would lead to means nothing there.
    targets = [] if models.router.replay else models.names.resolve(name)
    family = targets[0].provider.prefix if targets else _ARCHITECTURE
    summary: Json = {"name": name, "model": name, "modified_at": _NO_TIME, "size": 0, "digest": make_digest(name)}
    summary["details"] = {
        "parent_model": "",
        "format": "",
        "family": family,
        "families": [family],
        "parameter_size": "",
        "quantization_level": "",
    }
    local_model = library.known(targets[0].model) if targets and targets[0].provider.is_embedded else None
    if local_model:
        summary |= await asyncio.to_thread(_describe_files, local_model)
        summary["details"]["format"] = "onnx"
    # A gateway in front of this one learns from these two fields, as it does from Ollama's, that a prompt would leave.
    for provider, model in targets:
        if provider.is_remote(model) and models.gate.allows(provider, model):
            return summary | {"remote_host": provider.prefix, "remote_model": model}
    return summary


async def describe(name: str, targets: list[Target], models: Models, library: LocalModels) -> Json:
    """Return the reply of `/api/show`. A model of an Ollama provider is described as that provider describes it."""
    summary = await summarize(name, models, library)
    description = {field: value for field, value in summary.items() if field not in ("name", "model", "size", "digest")}
    description |= {"template": "{{ .Prompt }}", "parameters": "", "model_info": {}}
    if targets and is_ollama(targets[0]):
        provider_description = await models.listing.describe_model(targets[0])
        if provider_description:
            return description | _adopt_description(provider_description, targets[0], models)

    description["capabilities"] = _list_capabilities(targets[0], models) if targets else ["completion", "tools"]
    if targets and _takes_suffix(targets[0]):
        description["template"] = "{{ .Prompt }}{{ .Suffix }}"  # Continue looks here before it sends a suffix.
    description["model_info"]["general.architecture"] = _ARCHITECTURE
    context_length = (await models.context_lengths.look_up([name])).get(name)
    if context_length:
        description["model_info"][f"{_ARCHITECTURE}.context_length"] = context_length
        description["parameters"] = f"num_ctx {context_length}"
    return description


def _adopt_description(provider_description: Json, target: Target, models: Models) -> Json:
    """Return an Ollama provider's description, with what Hobgate's profile of the model changes about it."""
    description = {field: provider_description[field] for field in _PROVIDER_FIELDS if provider_description.get(field)}
    profile = target.provider.profile(target.model)
    capabilities = provider_description.get("capabilities")
    if not isinstance(capabilities, list):
        capabilities = _list_capabilities(target, models)
    if profile.tools == "prompted" and "tools" not in capabilities:
        capabilities = [*capabilities, "tools"]
    description["capabilities"] = capabilities

    model_info = description.get("model_info")
    if isinstance(model_info, dict):
        length_field = f"{model_info.get('general.architecture')}.context_length"
        length = target.provider.configured_context(target.model) or model_info.get(length_field)
        if isinstance(length, int):
            model_info[length_field] = min(length, profile.max_context)
    return description


def _list_capabilities(target: Target, models: Models) -> list[str]:
    """Return what Hobgate will send to the model. Every chat model takes tools, if need be in its prompt."""
    kind = guess_model_kind(target, models.listing)
    if kind == "embedding":
        return ["embedding"]
    if kind == "names":
        return []
    profile = target.provider.profile(target.model)
    capabilities = ["completion", "tools"]
    if profile.images and target.provider.row.protocol not in _PROTOCOLS_WITHOUT_IMAGES:
        capabilities.append("vision")
    if profile.efforts or profile.thinking != "none" or profile.reasons_by_default:
        capabilities.append("thinking")
    return capabilities


def _takes_suffix(target: Target) -> bool:
    """Return whether the provider has a route that fills the gap before a suffix, for a model that can."""
    profile = target.provider.profile(target.model)
    if target.provider.row.protocol not in _PROTOCOLS_WITH_COMPLETIONS or not profile.completions_path:
        return False
    return bool(profile.suffix_template) or "suffix" not in profile.completions_lack


def _describe_files(model: LocalModel) -> Json:
    """Return a local model's digest, and its size and date if it is on disk. This function blocks."""
    fields: Json = {"digest": make_digest(model.identity)}
    with suppress(OSError):
        fields |= {"modified_at": write_time(model.folder.stat().st_mtime), "size": weights_size(model.folder)}
    return fields
