"""This module reads what a local server reports about the models whose prompts it passes on.

Each class decodes one server's own JSON document.
"""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import TypeAlias
from urllib.parse import urlsplit

from msgspec import Struct

from adapters.ollama.names import full_name, has_cloud_tag, is_cloud_name
from bridges.network.locality import is_local

# LiteLLM calls these providers on loopback unless a deployment gives another address.
_LITELLM_LOCAL_PROVIDERS = ("ollama/", "ollama_chat/")


class _OllamaModel(Struct):
    name: str
    remote_host: str | None = None
    remote_model: str | None = None


class OllamaReport(Struct, dict=True):
    """This is Ollama's `/api/tags`. Versions before 0.12 have no cloud models, and leave out the remote fields."""

    models: list[_OllamaModel] | None
    data: object = None
    """Only llama.cpp, which imitates this route, sends this field."""
    hobgate: bool = False
    """Only another Hobgate sends this field. It serves names that it does not list, so its own report is needed."""

    @cached_property
    def _remote_names(self) -> set[str]:
        models = self.models or []
        return {full_name(model.name) for model in models if model.remote_host or model.remote_model}

    def is_remote(self, model: str) -> bool:
        # Ollama refuses a remote model that is named `NAME:local`, unless it is old enough to read that as a tag.
        return is_cloud_name(model) or full_name(model) in self._remote_names


class _HobgateModel(Struct):
    id: str
    remote: bool


class HobgateHealth(Struct):
    """This is the part of another Hobgate's `/health` that says whether its gate is open."""

    gate: str


class HobgateReport(Struct):
    """This is another Hobgate's `/v1/models`."""

    data: list[_HobgateModel]
    is_gate_shut: bool = False
    """This field is filled in from `/health`."""

    def is_remote(self, model: str) -> bool:
        for entry in self.data:
            if entry.id in (model, f"{model}:latest"):
                return entry.remote
        # Hobgate's Ollama routes read a name that ends in `:latest` as one with no tag.
        untagged = [entry for entry in self.data if f"{entry.id}:latest" == model]
        if any(entry.remote for entry in untagged):
            return True
        # Hobgate also serves names that it does not list.
        prefix, _, own_name = model.partition(":")
        if prefix == "local":
            return False
        if self.is_gate_shut:
            return has_cloud_tag(own_name)  # The other Hobgate refuses whatever else is remote.
        # With an open gate, the name is judged by its provider's other models.
        siblings = [entry for entry in self.data if entry.id.startswith(f"{prefix}:")] + untagged
        if is_cloud_name(model) or not siblings:
            return True
        return any(sibling.remote for sibling in siblings)


class _LiteLLMParameters(Struct):
    model: str
    api_base: str | None = None

    def is_remote(self) -> bool:
        """Return whether the deployment leads to a cloud. One whose address cannot be read counts as remote."""
        if is_cloud_name(self.model):
            return True
        if not self.api_base:
            return not self.model.startswith(_LITELLM_LOCAL_PROVIDERS)
        try:
            host = urlsplit(self.api_base).hostname
        except ValueError:
            return True
        return not (host and is_local(host))


class _LiteLLMDeployment(Struct):
    model_name: str
    litellm_params: _LiteLLMParameters


class LiteLLMReport(Struct):
    """This is the LiteLLM proxy's `/v1/model/info`."""

    data: list[_LiteLLMDeployment]

    def is_remote(self, model: str) -> bool:
        if is_cloud_name(model):
            return True
        deployments = [deployment for deployment in self.data if fnmatchcase(model, deployment.model_name)]
        # LiteLLM also takes aliases, deployment ids and lists with commas, any of which may lead to any deployment.
        if not deployments or "," in model:
            deployments = self.data
        return any(deployment.litellm_params.is_remote() for deployment in deployments)


Report: TypeAlias = OllamaReport | HobgateReport | LiteLLMReport
