"""Tools that drive one page in Chromium, or with plain requests where there is none."""

import re
from dataclasses import replace
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from adapters.request import Json
from agent.browser import Tab
from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.documents import Page, page_of
from agent.tools.offload import why_missing
from agent.tools.sites import Url
from agent.tools.web import fetch_page, not_trusted

_FACTS: dict[str, Any] = {
    "permissions": ("network",),
    "timeout": 120,
    "topic": "browser http https link page site web click button",
}
Text = Annotated[str, Field(min_length=1, max_length=1000)]


@tool(risk="medium", keywords="navigate visit javascript", **_FACTS)
async def browser_open_page(context: Context, url: Url) -> Json:
    """Open a web page in a browser, which runs its scripts."""
    domains = [domain.lower().rstrip(".").removeprefix("*.") for domain in context.policy.trusted_domains]
    hosts = (*domains, *(f"*.{domain}" for domain in domains), *filter(None, [context.approved_host]))
    tab = context.browsers.find(context.session)
    if not tab or tab.hosts != hosts:
        tab = context.browsers.new(context.session, Tab(hosts, context.approved_host))
    async with tab.turn:
        tab.why_plain = (
            tab.why_plain or why_missing("browser") or "It is turned off." * (context.settings.browser == "none")
        )
        if not (tab.process or tab.why_plain):
            await tab.launch(context.settings.browser, context.browsers.variables)
        return await _go(context, tab, {"open": url}, url)


@tool(risk="medium", keywords="follow button", **_FACTS)
async def browser_click_link(context: Context, text: Text) -> Json:
    """Click the link or button with this text, on the open page."""
    async with (tab := _tab(context)).turn:
        links, wanted = (await _now(tab))["links"], " ".join(text.casefold().split())
        matches = [n for n, link in enumerate(links) if wanted in (link["text"].casefold(), link["url"].casefold())]
        if not (matches := matches or [n for n, link in enumerate(links) if wanted in link["text"].casefold()]):
            names = ", ".join(link["text"][:40] for link in links[:30] if link["text"])
            raise ToolError(Failure.MISSING_INPUT, f"The page has no link '{text}'.", f"It has: {names}.")
        url = links[matches[0]]["url"]
        if url and not url.startswith("javascript:") and _is_barred(context, tab, url):
            raise not_trusted(url)
        return await _go(context, tab, {"click": matches[0]}, url)


@tool(risk="low", **_FACTS)
async def browser_find_text(context: Context, query: Text) -> Json:
    """Find a text on the open page, with the words around it."""
    async with (tab := _tab(context)).turn:
        text = " ".join((await _now(tab))["text"].split())
    found = list(re.finditer(re.escape(" ".join(query.split())), text, re.IGNORECASE))
    return {"count": len(found), "matches": [text[max(m.start() - 100, 0) : m.end() + 150] for m in islice(found, 10)]}


@tool(risk="low", keywords="current", **_FACTS)
async def browser_get_state(context: Context, page: Page = 1) -> Json:
    """Get the open page's address, title, text and links."""
    async with (tab := _tab(context)).turn:
        return _shown(context, tab, await _now(tab), page)


def _tab(context: Context) -> Tab:
    tab = context.browsers.find(context.session)
    is_narrowed = tab and any(_is_barred(context, tab, f"http://{host}/") for host in tab.hosts if ":" not in host)
    if not (tab and tab.page) or is_narrowed:
        raise ToolError(Failure.MISSING_INPUT, "No page is open.", "Call browser_open_page first.")
    return tab


def _is_barred(context: Context, tab: Tab, url: str) -> bool:
    return context.policy.untrusted_host(url) not in (None, tab.approved_host)


async def _now(tab: Tab) -> Json:
    """Scripts may have changed the page."""
    if tab.process and "error" not in (state := await tab.ask({})):
        tab.page = state
    return tab.page or {"url": "", "title": "", "text": "", "links": []}


async def _go(context: Context, tab: Tab, command: Json, url: str) -> Json:
    if not tab.process:
        tab.page = await fetch_page(replace(context, approved_host=tab.approved_host), url)
        return _shown(context, tab, tab.page, 1)
    state = await tab.ask(command)
    if state["lost"] and _is_barred(context, tab, state["lost"]):
        tab.page = None
        raise not_trusted(state["lost"])
    if "error" in state:
        raise ToolError(Failure.TOOL_ERROR, state["error"])
    tab.page = state
    hosts = {found[1] for address in state["failed"] if (found := re.match(r"https?://([\w.-]+)", address))}
    blocked = sorted(host for host in hosts if _is_barred(context, tab, f"http://{host}/"))[:10]
    return _shown(context, tab, state, 1) | ({"blocked_hosts": blocked} if blocked else {})


def _shown(context: Context, tab: Tab, state: Json, page: int) -> Json:
    text = page_of(split_text(state["text"], context.page_characters), page, "It")
    links = [link["text"] for link in state["links"] if link["text"]][: 15 if context.is_small else 60]
    engine = (
        {"engine": "chromium"} if tab.process else {"engine": "http", "note": f"Scripts did not run. {tab.why_plain}"}
    )
    return {"url": state["url"], "title": state["title"], "text": text, "links": links, **engine}
