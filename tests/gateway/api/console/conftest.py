import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.agent import Agent
from tests.support.needs import require
from tests.support.provider import whole

PRICED = '[profiles."lab:dear"]\ninput_price = 1000\noutput_price = 2000\n[aliases]\ndefault = ["lab:m"]\n'


@pytest.fixture(scope="module")  # While it runs, its thread cannot start the event loop of an async test.
def browser():
    require(program := shutil.which("chromium") or shutil.which("google-chrome"), "needs Chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        only_loopback = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=program, args=only_loopback)


@pytest.fixture
def start_console(browser, tmp_path, provider):
    """Gives a page on a new server. The test fails on any error in the browser's console, and any outside request."""
    started, problems, expected = [], [], []

    def start(address="", config="", env=None, *, refusals=()):
        provider.listing = whole({"data": [{"id": "m"}, {"id": "dear"}]})
        agent = Agent(tmp_path, provider, PRICED + config, env)
        page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        expected.extend(f"the server responded with a status of {status}" for status in refusals)
        own = (f"{agent.server.url}/", f"blob:{agent.server.url}/", "data:")
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(f"{error} {error.stack}"))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else problems.append("alert"))
        started.append((page, agent))
        page.goto(f"{agent.server.url}/{address}")
        return page, agent

    yield start
    for page, agent in started:
        page.set_viewport_size({"width": 400, "height": 800})
        page.wait_for_timeout(100)  # A chart takes a frame to shrink.
        overflow = page.locator("html, main").evaluate_all("all => all.map(one => one.scrollWidth - one.clientWidth)")
        page.close()
        agent.server.stop()
        assert not any(overflow), "the page does not hold at 400 px"
    assert [problem for problem in problems if not any(text in problem for text in expected)] == []
