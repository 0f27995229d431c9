"""The way for a tool to reach the web, under policy."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urljoin

import httpx

from adapters.errors import GatewayError
from adapters.request import Json
from adapters.transport.network import http_options
from agent.tools import Context, Failure, ToolError
from agent.tools.offload import offload, require
from bridges.text.decoding import decode_text

_MOST_REDIRECTS = 10
_LARGEST_PAGE = 10_000_000
logging.getLogger("httpx").setLevel(logging.WARNING)  # It would log each address, which can hold a token.


def not_trusted(url: str) -> ToolError:
    message = f"It leads to {url[:300]}, which is neither trusted nor approved."
    return ToolError(Failure.POLICY_BLOCK, message, "Ask for that address itself, so that it can be approved.")


def _create_client(url: str, variables: Mapping[str, str], cookies: httpx.Cookies) -> httpx.AsyncClient:
    try:
        options = http_options(url, variables, httpx.Proxy)
    except GatewayError as error:
        raise ToolError(Failure.TOOL_ERROR, error.message) from None
    return httpx.AsyncClient(timeout=30, headers={"user-agent": "Hobgate"}, cookies=cookies, **options)


@asynccontextmanager
async def open_url(context: Context, url: str) -> AsyncIterator[httpx.Response]:
    """Each redirect must stay on a trusted domain, or on the host that the user approved."""
    cookies = httpx.Cookies()
    for _ in range(_MOST_REDIRECTS + 1):
        if context.policy.untrusted_host(url) not in (None, context.approved_host):
            raise not_trusted(url)
        try:
            # Each redirect gets a client of its own, because its host may have another proxy.
            client = await asyncio.to_thread(_create_client, url, context.variables, cookies)
            async with client, client.stream("GET", url) as response:
                if response.is_error:
                    raise ToolError(Failure.TOOL_ERROR, f"The site answered {response.status_code}.")
                if not response.has_redirect_location:
                    yield response
                    return
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            failure = Failure.TIMEOUT if isinstance(error, httpx.TimeoutException) else Failure.TOOL_ERROR
            raise ToolError(failure, f"The site cannot be read ({type(error).__name__}).") from None
        url = urljoin(url, response.headers["location"])
        cookies = client.cookies
    raise ToolError(Failure.TOOL_ERROR, f"It redirects more than {_MOST_REDIRECTS} times.")


async def iter_body(response: httpx.Response, most_bytes: int) -> AsyncIterator[bytes]:
    too_large, size = ToolError(Failure.TOOL_ERROR, f"It is over the limit of {most_bytes:,} bytes."), 0
    if int(response.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    async for piece in response.aiter_bytes():
        if (size := size + len(piece)) > most_bytes:
            raise too_large
        yield piece


async def fetch(context: Context, url: str, *, most_bytes: int = _LARGEST_PAGE) -> bytes:
    """The body at `url`."""
    async with open_url(context, url) as response:
        return b"".join([piece async for piece in iter_body(response, most_bytes)])


async def fetch_page(context: Context, url: str) -> Json:
    """Its `url` after redirects, `title`, `text` and `links`."""
    async with open_url(context, url) as response:
        body = b"".join([piece async for piece in iter_body(response, _LARGEST_PAGE)])
    url, kind = str(response.url), response.headers.get("content-type", "text/html")
    if body.startswith(b"%PDF-"):
        require("documents")
        text = "\n\n".join(await offload(context, "documents:convert", body))
    elif "html" in kind:
        return dict(await offload(context, "pages:read_html", body, url=url, charset=response.charset_encoding))
    elif "\0" in (text := decode_text(body))[:8192]:
        raise ToolError(Failure.PARSE_ERROR, f"It is no page, but {kind[:100]}.", "Use download_file.")
    return {"url": url, "title": "", "text": text, "links": []}
