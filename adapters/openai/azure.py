"""This module adapts the `openai` protocol to Azure's URLs and to its header for the key."""

import re
from dataclasses import replace

from yarl import URL

from adapters.base import Endpoint
from adapters.errors import invalid_input
from adapters.openai.adapter import OpenAIAdapter

# A target URI in Azure's portal ends in the operation that its deployment serves.
_TARGET_PATH = re.compile(
    r"(?P<base>.*?)"
    r"(?:/deployments/(?P<deployment>[^/]+))?"
    r"(?:/(?P<operation>chat/completions|completions|responses|embeddings|audio/\w+|images/\w+))?",
    re.DOTALL,
)
# Claude's addresses on Foundry lead to the same resource as the others.
_RESOURCE_PATHS = ("", "/openai", "/anthropic", "/anthropic/v1", "/anthropic/v1/messages")
_PROJECT_PATH = re.compile("/api/projects/[^/]+")


class AzureAdapter(OpenAIAdapter):
    """This backend serves Azure OpenAI.

    It takes the address in any form that Azure's portal shows: the resource, a base path, or a whole target URI.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        url = URL(endpoint.base_url)
        target = _TARGET_PATH.fullmatch(url.path.rstrip("/"))
        assert target, "Every part of the pattern is optional."
        path = target["base"]
        self._deployment: str | None = target["deployment"]
        self._operation: str | None = target["operation"]
        self._has_deployment_in_path = self._deployment is not None
        query = dict(url.query)
        if not self._deployment and (path in _RESOURCE_PATHS or _PROJECT_PATH.fullmatch(path)):
            # With a dated API version, the deployment goes in the path. `v1` and `preview` belong to the newer route.
            version = query.get("api-version") or endpoint.api_version or ""
            self._has_deployment_in_path = version[:1].isdigit()
            path = "/openai" if self._has_deployment_in_path else "/openai/v1"
        if endpoint.api_version and not path.endswith("/v1"):
            query.setdefault("api-version", endpoint.api_version)
        base_url = str(url.with_path(path).with_query(query))
        super().__init__(replace(endpoint, base_url=base_url), {"api-key": endpoint.api_key or ""})

    def url(self, model: str, path: str) -> URL:
        """Return the URL of an API path, under a deployment if the address or the API version needs that."""
        if not self._has_deployment_in_path:
            return super().url(model, path)
        if self._deployment and self._is_served_by_target(path):
            return self.http.url(f"deployments/{self._deployment}/{path}")
        # A name with a slash, or of nothing but dots, would lead the request to another path of the resource.
        if "/" in model or not model.strip("."):
            raise invalid_input(f"'{model}' cannot be the name of an Azure deployment.", "model")
        return self.http.url(f"deployments/{model}/{path}")

    def _is_served_by_target(self, path: str) -> bool:
        """Return whether the address's own deployment serves this kind of request. One for embeddings cannot chat."""
        if self._operation is None:
            return True
        return _operation_kind(self._operation) == _operation_kind(path)


def _operation_kind(path: str) -> str:
    """Return what the operations of one kind of model share. A model that speaks is not one that transcribes."""
    return path if path == "audio/speech" else path.partition("/")[0]
