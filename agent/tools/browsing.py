"""The tools here drive one page in Chromium. Where there is no browser, they fall back to plain HTTP requests."""

import re
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from adapters.request import Json
from agent.browser import Tab
from agent.policy import normalize_domain
from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.documents import PageNumber, format_page
from agent.tools.offload import why_missing
from agent.tools.sites import Url
from agent.tools.web import build_untrusted_url_error, fetch_page

MAX_LINKS = 60
MAX_LINKS_FOR_SMALL_MODEL = 15
MAX_SUGGESTED_LINKS = 30
MAX_SUGGESTION_CHARACTERS = 40
MAX_MATCHES = 10
MAX_CHARACTERS_BEFORE_MATCH = 100
MAX_CHARACTERS_AFTER_MATCH = 150
MAX_REPORTED_HOSTS = 10
_SHARED_TOOL_FIELDS: dict[str, Any] = {
    "permissions": ("network",),
    "timeout": 120,
    "topic": "browser http https link page site web click button",
}

SearchText = Annotated[str, Field(min_length=1, max_length=1000)]


@tool(risk="medium", keywords="navigate visit javascript", **_SHARED_TOOL_FIELDS)
async def browser_open_page(context: Context, url: Url) -> Json:
    """Open a web page in a browser, which runs its scripts."""
    hosts = _list_reachable_hosts(context)
    tab = context.browsers.find(context.session)
    if not tab or tab.hosts != hosts:
        tab = context.browsers.new(context.session, Tab(hosts, context.approved_host))
    async with tab.turn:
        if not tab.why_plain:
            tab.why_plain = _why_no_browser(context) or ""
        if not tab.process and not tab.why_plain:
            await tab.launch(context.settings.browser, context.browsers.variables)
        return await _navigate(context, tab, {"open": url}, url)


@tool(risk="medium", keywords="follow button", **_SHARED_TOOL_FIELDS)
async def browser_click_link(context: Context, text: SearchText) -> Json:
    """Click the link or button with this text, on the open page."""
    tab = _get_open_tab(context)
    async with tab.turn:
        state = await _refresh_state(tab)
        index = _find_link(state["links"], text)
        url = state["links"][index]["url"]
        if url and not url.startswith("javascript:") and _is_blocked(context, tab, url):
            raise build_untrusted_url_error(url)
        return await _navigate(context, tab, {"click": index}, url)


@tool(risk="low", **_SHARED_TOOL_FIELDS)
async def browser_find_text(context: Context, query: SearchText) -> Json:
    """Find a text on the open page, with the words around it."""
    tab = _get_open_tab(context)
    async with tab.turn:
        state = await _refresh_state(tab)
    text = _collapse_whitespace(state["text"])
    matches = list(re.finditer(re.escape(_collapse_whitespace(query)), text, re.IGNORECASE))
    excerpts = []
    for match in matches[:MAX_MATCHES]:
        start = max(match.start() - MAX_CHARACTERS_BEFORE_MATCH, 0)
        excerpts.append(text[start : match.end() + MAX_CHARACTERS_AFTER_MATCH])
    return {"count": len(matches), "matches": excerpts}


@tool(risk="low", keywords="current", **_SHARED_TOOL_FIELDS)
async def browser_get_state(context: Context, page: PageNumber = 1) -> Json:
    """Get the open page's address, title, text and links."""
    tab = _get_open_tab(context)
    async with tab.turn:
        return _format_state(context, tab, await _refresh_state(tab), page)


def _list_reachable_hosts(context: Context) -> tuple[str, ...]:
    """Return the patterns of the hosts that the browser may reach: the trusted domains, and the approved host."""
    domains = [normalize_domain(domain) for domain in context.policy.trusted_domains]
    hosts = domains + [f"*.{domain}" for domain in domains]
    if context.approved_host:
        hosts.append(context.approved_host)
    return tuple(hosts)


def _why_no_browser(context: Context) -> str | None:
    reason = why_missing("browser")
    if not reason and context.settings.browser == "none":
        return "It is turned off."
    return reason


def _get_open_tab(context: Context) -> Tab:
    """Return the session's tab, or raise `ToolError` if it has no page that this run may use."""
    tab = context.browsers.find(context.session)
    if not tab or _exceeds_policy(context, tab) or not tab.page:
        raise ToolError(Failure.MISSING_INPUT, "No page is open.", "Call browser_open_page first.")
    return tab


def _exceeds_policy(context: Context, tab: Tab) -> bool:
    """Return whether the tab can reach a host that this run may not, as it can if an earlier run opened it."""
    return any(_is_blocked(context, tab, f"http://{host}/") for host in tab.hosts if ":" not in host)


def _is_blocked(context: Context, tab: Tab, url: str) -> bool:
    """Return whether the URL's host is neither trusted nor approved for this tab."""
    return context.policy.untrusted_host(url) not in (None, tab.approved_host)


def _find_link(links: list[Json], text: str) -> int:
    """Return the index of the first link whose text or URL is `text`, or else of the first whose text contains it."""
    wanted = _collapse_whitespace(text.casefold())
    for index, link in enumerate(links):
        if wanted in (link["text"].casefold(), link["url"].casefold()):
            return index
    for index, link in enumerate(links):
        if wanted in link["text"].casefold():
            return index
    suggestions = [link["text"][:MAX_SUGGESTION_CHARACTERS] for link in links[:MAX_SUGGESTED_LINKS] if link["text"]]
    raise ToolError(Failure.MISSING_INPUT, f"The page has no link '{text}'.", f"It has: {', '.join(suggestions)}.")


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


async def _refresh_state(tab: Tab) -> Json:
    """Return the page as it is now, since its scripts may have changed it."""
    if tab.process:
        state = await tab.ask({})
        if "error" not in state:
            tab.page = state
    return tab.page or {"url": "", "title": "", "text": "", "links": []}


async def _navigate(context: Context, tab: Tab, command: Json, url: str) -> Json:
    """Send the command to the browser, or fetch `url` if there is no browser, and return the new page."""
    if not tab.process:
        tab.page = await fetch_page(replace(context, approved_host=tab.approved_host), url)
        return _format_state(context, tab, tab.page, page=1)
    state = await tab.ask(command)
    unreached_url = state["lost"]
    if unreached_url and _is_blocked(context, tab, unreached_url):
        tab.page = None
        raise build_untrusted_url_error(unreached_url)
    if "error" in state:
        raise ToolError(Failure.TOOL_ERROR, state["error"])
    tab.page = state
    blocked_hosts = _list_blocked_hosts(context, tab, state["failed"])
    result = _format_state(context, tab, state, page=1)
    if blocked_hosts:
        result["blocked_hosts"] = blocked_hosts
    return result


def _list_blocked_hosts(context: Context, tab: Tab, failed_urls: list[str]) -> list[str]:
    """Return the hosts of those of the page's failed requests that policy blocked."""
    hosts = set()
    for url in failed_urls:
        match = re.match(r"https?://([\w.-]+)", url)
        if match:
            hosts.add(match[1])
    blocked_hosts = [host for host in sorted(hosts) if _is_blocked(context, tab, f"http://{host}/")]
    return blocked_hosts[:MAX_REPORTED_HOSTS]


def _format_state(context: Context, tab: Tab, state: Json, page: int) -> Json:
    """Return the result that the model reads: one page of the text, the first links, and the engine that was used."""
    link_texts = [link["text"] for link in state["links"] if link["text"]]
    max_links = MAX_LINKS_FOR_SMALL_MODEL if context.is_small else MAX_LINKS
    result = {
        "url": state["url"],
        "title": state["title"],
        "text": format_page(split_text(state["text"], context.page_characters), page, "It"),
        "links": link_texts[:max_links],
    }
    if tab.process:
        return result | {"engine": "chromium"}
    return result | {"engine": "http", "note": f"Scripts did not run. {tab.why_plain}"}
