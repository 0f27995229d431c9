"""This program drives one page in Chromium: `python -P -m bridges.work.browser PROGRAM HOST...`.

The page can reach only the given hosts. Each line of input is a JSON command, which is answered with the page's state
or an `error`.
"""

import json
import os
import re
import sys
from contextlib import suppress

from playwright.sync_api import Error, Page, Request, sync_playwright

from bridges.work import Json

MAX_FAILED_REQUESTS = 100
_READ_STATE_SCRIPT = """() => ({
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
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's own sandbox refuses root.
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(
                executable_path=program or None, args=_network_flags(hosts), chromium_sandbox=not is_root
            )
        except Error as error:
            _write_line({"error": error.message.splitlines()[0]})
            return
        page = browser.new_context(accept_downloads=False, service_workers="block").new_page()
        page.set_default_timeout(30_000)
        _serve_commands(page)


def _network_flags(hosts: tuple[str, ...]) -> list[str]:
    """Return the flags that keep Chromium from reaching any host but these."""
    # Every connection goes through the resolver, even to an IP address: redirects, frames, workers and sockets alike.
    exceptions = [f"EXCLUDE {host}" for host in hosts if re.fullmatch(r"(\*\.)?[\w.:-]+", host)]
    rules = ", ".join(["MAP * ~NOTFOUND", *exceptions])
    return [
        f"--host-resolver-rules={rules}",
        "--no-proxy-server",
        "--disable-quic",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]


def _serve_commands(page: Page) -> None:
    """Answer commands until the input closes. Each answer lists the requests that failed meanwhile."""
    failed: list[Request] = []

    def note_failure(request: Request) -> None:
        if len(failed) < MAX_FAILED_REQUESTS:
            failed.append(request)

    page.on("requestfailed", note_failure)
    _write_line({})  # This line tells the agent that the browser is ready.
    for line in sys.stdin:
        failed.clear()
        try:
            state = _run_command(page, json.loads(line))
        except Error as error:
            state = {"error": error.message.splitlines()[0]}
        _write_line(state | {"failed": [request.url for request in failed], "lost": _find_failed_navigation(failed)})


def _find_failed_navigation(failed: list[Request]) -> str | None:
    """Return the address that the page itself, and not one of its frames, could not go to."""
    for request in failed:
        if request.is_navigation_request() and not request.frame.parent_frame:
            return request.url
    return None


def _run_command(page: Page, command: Json) -> Json:
    """Open an address or click an element, if the command says so, and return the page's state."""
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
    state: Json = page.evaluate(_READ_STATE_SCRIPT % _CLICKABLE)
    return state


def _write_line(line: Json) -> None:
    print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
