"""Tools that read the web with plain requests."""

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
from agent.tools.documents import Page, page_of
from agent.tools.web import fetch, fetch_page, iter_body, open_url
from bridges.work import new_artifact

_LARGEST_DOWNLOAD = 500_000_000
Url = Annotated[str, Field(max_length=8000, description="An http or https address.")]


@tool(risk="low", permissions=("network",), timeout=120, keywords="http https url site website fetch", rare=("page",))
async def read_web_page(context: Context, url: Url, page: Page = 1) -> Json:
    """Read a web page, to answer a question about what it says."""
    found = await fetch_page(context, url)
    text = page_of(split_text(found["text"], context.page_characters), page, "It")
    return found | {"text": text, "links": found["links"][: 5 if context.is_small else 40] if page == 1 else []}


@tool(
    risk="medium",
    permissions=("network",),
    timeout=900,
    keywords="save",
    rare=("path",),
    needs_approval=lambda context, arguments: "It writes a file in the workspace." if arguments.get("path") else None,
)
async def download_file(
    context: Context,
    url: Url,
    path: Annotated[str, Field(description="A new file in the workspace. Left out, it is kept with the run.")] = "",
) -> Json:
    """Download a file from the web."""
    goal = await asyncio.to_thread(context.policy.path, path) if path else None
    if goal is not None and await asyncio.to_thread(goal.exists):
        raise ToolError(Failure.TOOL_ERROR, f"{path} exists already.", "Choose another name.")
    name = re.sub(r"[^\w.-]+", "_", unquote(urlsplit(url).path).rpartition("/")[2])[-60:].strip("._") or "download"
    file, size = await asyncio.to_thread(new_artifact, name, context.artifacts), 0
    try:
        with await asyncio.to_thread(file.open, "wb") as stream:
            async with open_url(context, url) as response:
                async for piece in iter_body(response, _LARGEST_DOWNLOAD):
                    size += await asyncio.to_thread(stream.write, piece)
    except BaseException:
        file.unlink()
        raise
    if goal:
        await asyncio.to_thread(_move, file, goal)
    return {"path": context.shown(goal or file), "bytes": size} | ({} if goal else {"artifact": file.name})


def _move(file: Path, goal: Path) -> None:
    goal.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, goal)


def _why_no_search(context: Context) -> str | None:
    return (
        None if context.settings.searxng_url else "Set agent.searxng_url or SEARXNG_URL to a SearXNG server's address."
    )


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
    base = str(context.settings.searxng_url).rstrip("/").removesuffix("/search")
    url = f"{base}/search?{urlencode({'q': query, 'format': 'json'})}"
    try:
        results = jsontext.decode(await fetch(replace(context, approved_host=urlsplit(base).hostname), url))["results"]
    except (ToolError, ValueError, KeyError, TypeError) as error:
        cause = str(error) if isinstance(error, ToolError) else "Its reply is no list of results."
        message = f"SearXNG did not answer. {cause} Its settings must have json among search.formats."
        raise ToolError(Failure.TOOL_ERROR, message) from None
    return [
        {"title": r.get("title"), "url": r.get("url"), "text": str(r.get("content") or "")[:300]} for r in results[:k]
    ]
