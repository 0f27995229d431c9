"""The way for a tool to reach the web, under policy."""

from urllib.parse import urljoin

import httpx

from agent.tools import Context, Failure, ToolError

_MOST_REDIRECTS = 10


async def fetch(context: Context, url: str, *, most_bytes: int = 10_000_000) -> bytes:
    """The body at `url`. Each redirect must stay on a trusted domain, or on the host that the user approved."""
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        for _ in range(_MOST_REDIRECTS + 1):
            if context.policy.untrusted_host(url) not in (None, context.approved_host):
                message = f"It leads to {url[:300]}, which is neither trusted nor approved."
                raise ToolError(
                    Failure.POLICY_BLOCK, message, "Ask for that address itself, so that it can be approved."
                )
            async with client.stream("GET", url) as response:
                if not response.has_redirect_location:
                    return await _body(response, most_bytes)
                url = urljoin(url, response.headers["location"])
    raise ToolError(Failure.TOOL_ERROR, f"It redirects more than {_MOST_REDIRECTS} times.")


async def _body(response: httpx.Response, most_bytes: int) -> bytes:
    if response.is_error:
        raise ToolError(Failure.TOOL_ERROR, f"The site answered {response.status_code}.")
    body = bytearray()
    async for piece in response.aiter_bytes():
        if len(body := body + piece) > most_bytes:
            raise ToolError(Failure.TOOL_ERROR, f"The page is over {most_bytes:,} bytes.")
    return bytes(body)
