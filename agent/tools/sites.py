"""The tools here read, download from and search the web with plain HTTP requests."""

import asyncio
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote, urlencode, urlsplit

from pydantic import Field

from adapters import jsontext
from adapters.request import Json
from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.documents import PageNumber, format_page
from agent.tools.web import fetch, fetch_page, iter_body, open_url
from bridges.work import new_artifact

MAX_DOWNLOAD_BYTES = 500_000_000
MAX_FILE_NAME_CHARACTERS = 60
MAX_LINKS = 40
MAX_LINKS_FOR_SMALL_MODEL = 5
MAX_SNIPPET_CHARACTERS = 300

Url = Annotated[str, Field(max_length=8000, description="An http or https address.")]


@tool(risk="low", permissions=("network",), timeout=120, keywords="http https url site website fetch", rare=("page",))
async def read_web_page(context: Context, url: Url, page: PageNumber = 1) -> Json:
    """Read a web page, to answer a question about what it says."""
    web_page = await fetch_page(context, url)
    text = format_page(split_text(web_page["text"], context.page_characters), page, "It")
    links = []
    if page == 1:
        max_links = MAX_LINKS_FOR_SMALL_MODEL if context.is_small else MAX_LINKS
        links = web_page["links"][:max_links]
    return web_page | {"text": text, "links": links}


def _why_download_needs_approval(context: Context, arguments: Json) -> str | None:
    return "It writes a file in the workspace." if arguments.get("path") else None


@tool(
    risk="medium",
    permissions=("network",),
    timeout=900,
    keywords="save",
    rare=("path",),
    needs_approval=_why_download_needs_approval,
)
async def download_file(
    context: Context,
    url: Url,
    path: Annotated[str, Field(description="A new file in the workspace. Left out, it is kept with the run.")] = "",
) -> Json:
    """Download a file from the web."""
    if not path:
        artifact, size = await _download_to_artifact(context, url)
        return {"path": context.shown(artifact), "bytes": size, "artifact": artifact.name}
    destination = await asyncio.to_thread(context.policy.path, path)
    if await asyncio.to_thread(destination.exists):
        raise ToolError(Failure.TOOL_ERROR, f"{path} exists already.", "Choose another name.")
    # The file enters the workspace only once it is whole.
    artifact, size = await _download_to_artifact(context, url)
    await asyncio.to_thread(_move_file, artifact, destination)
    return {"path": context.shown(destination), "bytes": size}


async def _download_to_artifact(context: Context, url: str) -> tuple[Path, int]:
    """Save the body at `url` as a new artifact, and return its path and size. A failure leaves no file."""
    file = await asyncio.to_thread(new_artifact, _make_file_name(url), context.artifacts)
    size = 0
    try:
        with await asyncio.to_thread(file.open, "wb") as stream:
            async with open_url(context, url) as response:
                async for chunk in iter_body(response, MAX_DOWNLOAD_BYTES):
                    size += await asyncio.to_thread(stream.write, chunk)
    except BaseException:
        file.unlink()
        raise
    return file, size


def _make_file_name(url: str) -> str:
    """Return a safe file name, made from the last segment of the URL's path."""
    last_segment = unquote(urlsplit(url).path).rpartition("/")[2]
    safe_name = re.sub(r"[^\w.-]+", "_", last_segment)
    return safe_name[-MAX_FILE_NAME_CHARACTERS:].strip("._") or "download"


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, destination)


def _why_no_search(context: Context) -> str | None:
    if context.settings.searxng_url:
        return None
    return "Set agent.searxng_url or SEARXNG_URL to a SearXNG server's address."


@tool(
    risk="low",
    permissions=("network",),
    obstacle=_why_no_search,
    keywords="internet online google latest news",
    rare=("k",),
)
async def web_search(
    context: Context,
    query: Annotated[str, Field(min_length=1, max_length=2000)],
    k: Annotated[int, Field(ge=1, le=30)] = 5,
) -> list[Json]:
    """Search the web."""
    base_url = str(context.settings.searxng_url).rstrip("/").removesuffix("/search")
    url = f"{base_url}/search?{urlencode({'q': query, 'format': 'json'})}"
    try:
        # The user has named this server in the settings, so it needs no approval.
        body = await fetch(replace(context, approved_host=urlsplit(base_url).hostname), url)
        results = jsontext.decode(body)["results"]
    except (ToolError, ValueError, KeyError, TypeError) as error:
        cause = str(error) if isinstance(error, ToolError) else "Its reply is no list of results."
        message = f"SearXNG did not answer. {cause} Its settings must have json among search.formats."
        raise ToolError(Failure.TOOL_ERROR, message) from None
    return [_format_search_result(result) for result in results[:k]]


def _format_search_result(result: Json) -> Json:
    snippet = str(result.get("content") or "")[:MAX_SNIPPET_CHARACTERS]
    return {"title": result.get("title"), "url": result.get("url"), "text": snippet}
