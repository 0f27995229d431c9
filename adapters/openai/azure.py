"""This module adapts the `openai` protocol to Azure's URLs and to its header for the key."""

from dataclasses import replace

from yarl import URL

from adapters.base import Endpoint
from adapters.errors import invalid_input
from adapters.openai.adapter import OpenAIAdapter


class AzureAdapter(OpenAIAdapter):
    """This backend serves Azure OpenAI.

    It takes the address in any form that Azure's portal shows: the resource, a base path, or a whole target URI.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        url = URL(endpoint.base_url)
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        is_bare_resource = path in ("", "/openai")
        # With a dated API version, the deployment goes in the path. `v1` and `preview` belong to the newer route.
        has_dated_version = (endpoint.api_version or "")[:1].isdigit()
        self._has_deployment_in_path = is_bare_resource and has_dated_version
        if self._has_deployment_in_path:
            path = "/openai"
        elif is_bare_resource:
            path = "/openai/v1"
        query = dict(url.query)
        if endpoint.api_version and not path.endswith("/v1"):
            query.setdefault("api-version", endpoint.api_version)
        base_url = str(url.with_path(path).with_query(query))
        super().__init__(replace(endpoint, base_url=base_url), {"api-key": endpoint.api_key or ""})

    def url(self, model: str, path: str) -> URL:
        """Return the URL of an API path, under the model's deployment if the API version needs that."""
        if not self._has_deployment_in_path:
            return super().url(model, path)
        # A name with a slash, or of nothing but dots, would lead the request to another path of the resource.
        if "/" in model or not model.strip("."):
            raise invalid_input(f"'{model}' cannot be the name of an Azure deployment.", "model")
        return self.http.url(f"deployments/{model}/{path}")
