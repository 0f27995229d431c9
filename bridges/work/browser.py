"""python -P -m bridges.work.browser PROGRAM HOST...: one page in Chromium, which can reach only those hosts.

Each line of input is a JSON command, and is answered with the page's state or an `error`.
"""

import json
import os
import re
import sys
from contextlib import suppress

from playwright.sync_api import Error, Page, Request, sync_playwright

from bridges.work import Json

_STATE = """() => ({
  url: location.href,
  title: document.title,
  text: (document.body ?? document.documentElement).innerText?.slice(0, 1000000) ?? "",
  links: [...document.querySelectorAll(%r)].slice(0, 1000).map(element => ({
    text: (element.innerText || element.value || element.ariaLabel || "").replace(/\\s+/g, " ").trim().slice(0, 200),
    url: typeof element.href === "string" ? element.href.slice(0, 2000) : "",
  })),
})"""
_CLICKABLE = "a[href], button, input[type=submit], input[type=button], [role=button], [role=link], summary"


def main(program: str, *hosts: str) -> None:
    # Every connection goes through the resolver, for addresses too: redirects, frames, workers and sockets alike.
    rules = ["MAP * ~NOTFOUND", *(f"EXCLUDE {host}" for host in hosts if re.fullmatch(r"(\*\.)?[\w.:-]+", host))]
    flags = [f"--host-resolver-rules={', '.join(rules)}", "--no-proxy-server", "--disable-quic"]
    flags += [f"--{prefix}webrtc-ip-handling-policy=disable_non_proxied_udp" for prefix in ("", "force-")]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's own sandbox refuses root.
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=program or None, args=flags, chromium_sandbox=not is_root
            )
        except Error as error:
            return _say({"error": error.message.splitlines()[0]})
        page = browser.new_context(accept_downloads=False, service_workers="block").new_page()
        page.set_default_timeout(30_000)
        failed: list[Request] = []
        page.on("requestfailed", lambda request: failed.append(request) if len(failed) < 100 else None)
        _say({})
        for line in sys.stdin:
            failed.clear()
            try:
                state = _obey(page, json.loads(line))
            except Error as error:
                state = {"error": error.message.splitlines()[0]}
            lost = next(
                (
                    request.url
                    for request in failed
                    if request.is_navigation_request() and not request.frame.parent_frame
                ),
                None,
            )
            _say(state | {"failed": [request.url for request in failed], "lost": lost})
    return None


def _obey(page: Page, command: Json) -> Json:
    if "open" in command:
        response = page.goto(command["open"])
        if response and response.status >= 400:
            return {"error": f"The site answered {response.status}."}
    elif "click" in command:
        element = page.evaluate_handle(
            "([all, n]) => document.querySelectorAll(all)[n]", [_CLICKABLE, command["click"]]
        )
        element.evaluate("element => { element.removeAttribute('target'); element.click(); }")
        page.wait_for_timeout(300)
        page.wait_for_load_state()
    with suppress(Error):
        page.wait_for_load_state("networkidle", timeout=3000)
    state: Json = page.evaluate(_STATE % _CLICKABLE)
    return state


def _say(line: Json) -> None:
    print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
