"""This module lists a provider's models through the `anthropic` SDK, which takes a second or more to import."""

from functools import partial
from urllib.parse import urlencode

import anthropic
import httpx2

from adapters import jsontext
from adapters.base import Endpoint
from adapters.transport.pages import fetch_all_pages
from adapters.transport.sdk import SdkClient, get

MAX_PAGE_MODELS = 1000


class ModelListing:
    """This class fetches the list of models, and keeps the context sizes that it states."""

    def __init__(self, endpoint: Endpoint, headers: dict[str, str]) -> None:
        self.context_sizes: dict[str, int] = {}
        self._client = SdkClient(endpoint, headers, partial(_make_sdk, endpoint))

    async def fetch(self) -> list[str]:
        """Return the names of the provider's models."""
        return await fetch_all_pages(self._fetch_page)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _fetch_page(self, after_id: str | None) -> tuple[list[str], str | None]:
        """Return one page of model names, and the id to continue after, which is None on the last page."""
        query = urlencode(jsontext.without_nulls({"limit": MAX_PAGE_MODELS, "after_id": after_id}))
        async with self._client.open(get(f"/v1/models?{query}")) as response:
            page = await response.read_json()
            names = [str(model["id"]) for model in page["data"]]
            for name, model in zip(names, page["data"], strict=True):
                if isinstance(model.get("max_input_tokens"), int):
                    self.context_sizes[name] = model["max_input_tokens"]
            if not page.get("has_more"):
                return names, None
            return names, page.get("last_id") or names[-1]


def _make_sdk(endpoint: Endpoint, http: httpx2.AsyncClient) -> anthropic.AsyncAnthropic:
    """Create the SDK's client, with no retries and a placeholder key. `SdkClient` sends the real key."""
    # With no key at all, the SDK would look for credentials of its own.
    return anthropic.AsyncAnthropic(api_key="-", base_url=endpoint.base_url, http_client=http, max_retries=0)
