"""The functions here let a tool read from the web, under policy."""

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
from agent.tools.offload import offload, require_extra
from agent.tools.reading import is_binary
from bridges.text.decoding import decode_text

MAX_REDIRECTS = 10
MAX_PAGE_BYTES = 10_000_000
MAX_SILENCE_SECONDS = 30

# At its usual level httpx logs each address, which can hold a token.
logging.getLogger("httpx").setLevel(logging.WARNING)


def build_untrusted_url_error(url: str) -> ToolError:
    """Return the error for a link or a redirect that leads to a host which the call may not reach."""
    message = f"It leads to {url[:300]}, which is neither trusted nor approved."
    return ToolError(Failure.POLICY_BLOCK, message, "Ask for that address itself, so that it can be approved.")


def _create_client(url: str, variables: Mapping[str, str], cookies: httpx.Cookies) -> httpx.AsyncClient:
    """Return a client with the proxy and the certificates that apply to this URL."""
    try:
        options = http_options(url, variables, httpx.Proxy)
    except GatewayError as error:
        raise ToolError(Failure.TOOL_ERROR, error.message) from None
    return httpx.AsyncClient(timeout=MAX_SILENCE_SECONDS, headers={"user-agent": "Hobgate"}, cookies=cookies, **options)


@asynccontextmanager
async def open_url(context: Context, url: str) -> AsyncIterator[httpx.Response]:
    """Send a GET request, follow its redirects, and yield the final response with its body unread.

    Each redirect must stay on a trusted domain, or on the host that the user approved.
    """
    cookies = httpx.Cookies()
    for _ in range(MAX_REDIRECTS + 1):
        if context.policy.untrusted_host(url) not in (None, context.approved_host):
            raise build_untrusted_url_error(url)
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
    raise ToolError(Failure.TOOL_ERROR, f"It redirects more than {MAX_REDIRECTS} times.")


async def iter_body(response: httpx.Response, max_bytes: int) -> AsyncIterator[bytes]:
    """Yield the body in chunks. Raise `ToolError` as soon as it is known to be over `max_bytes`."""
    too_large = ToolError(Failure.TOOL_ERROR, f"It is over the limit of {max_bytes:,} bytes.")
    if int(response.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    size = 0
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > max_bytes:
            raise too_large
        yield chunk


async def _read_body(response: httpx.Response, max_bytes: int) -> bytes:
    return b"".join([chunk async for chunk in iter_body(response, max_bytes)])


async def fetch(context: Context, url: str, *, most_bytes: int = MAX_PAGE_BYTES) -> bytes:
    """Return the body at `url`. Raise `ToolError` if policy forbids it, it fails, or it is over `most_bytes`."""
    async with open_url(context, url) as response:
        return await _read_body(response, most_bytes)


async def fetch_page(context: Context, url: str) -> Json:
    """Read an HTML page, a PDF or a text, and return its `url` after redirects, `title`, `text` and `links`."""
    async with open_url(context, url) as response:
        body = await _read_body(response, MAX_PAGE_BYTES)
    final_url = str(response.url)
    content_type = response.headers.get("content-type", "text/html")
    if body.startswith(b"%PDF-"):
        require_extra("documents")
        text = "\n\n".join(await offload(context, "documents:convert", body))
    elif "html" in content_type:
        return dict(await offload(context, "pages:read_html", body, url=final_url, charset=response.charset_encoding))
    else:
        text = decode_text(body)
        if is_binary(text):
            raise ToolError(Failure.PARSE_ERROR, f"It is no page, but {content_type[:100]}.", "Use download_file.")
    return {"url": final_url, "title": "", "text": text, "links": []}
