"""Azure's addresses and key header around the `openai` protocol."""

from dataclasses import replace

from yarl import URL

from adapters.base import Endpoint
from adapters.errors import invalid_input
from adapters.openai.adapter import OpenAIAdapter


class AzureAdapter(OpenAIAdapter):
    """Takes the address in any form that Azure's portal shows: the resource, a base path, or a whole target URI."""

    def __init__(self, endpoint: Endpoint) -> None:
        url = URL(endpoint.base_url)
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        is_resource = path in ("", "/openai")
        # With a dated version, the deployment goes in the path. `v1` and `preview` belong to the newer route.
        self._by_deployment = is_resource and (endpoint.api_version or "")[:1].isdigit()
        if is_resource:
            path = "/openai" if self._by_deployment else "/openai/v1"
        query = dict(url.query)
        if endpoint.api_version and not path.endswith("/v1"):
            query.setdefault("api-version", endpoint.api_version)
        base_url = str(url.with_path(path).with_query(query))
        super().__init__(replace(endpoint, base_url=base_url), {"api-key": endpoint.api_key or ""})

    def url(self, model: str, path: str) -> URL:
        if not self._by_deployment:
            return super().url(model, path)
        if "/" in model or not model.strip("."):
            raise invalid_input(f"'{model}' cannot be the name of an Azure deployment.", "model")
        return self.http.url(f"deployments/{model}/{path}")
