"""These checks apply to any page of the console, in Chromium."""

import base64
from contextlib import contextmanager
from itertools import product

from axe_playwright_python.base import AXE_SCRIPT

LAPTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}
_COLOUR_RULES = ["color-contrast", "link-in-text-block"]
_RUN_AXE = """async (options) => {
    const { violations } = await axe.run({ resultTypes: ["violations"], ...options });
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}"""
# A chart takes a frame to follow the window's size.
_TWO_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
_OVERFLOWING = "all => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.tagName)"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def axe_violations(page, **options):
    """Return a line for each element of the page that breaks one of axe's rules."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return page.evaluate(_RUN_AXE, options)


def assert_accessible(page):
    """Assert that the page passes axe and does not scroll sideways, in light and dark, on a laptop and a phone."""
    size_before = page.viewport_size
    for size, theme in product((LAPTOP, PHONE), ("dark", "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        page.evaluate(_TWO_FRAMES)
        where = f"{page.url} in {theme} at {size['width']} px"
        # The dark theme changes only colours, so the other rules need not run twice.
        violations = axe_violations(page, runOnly=_COLOUR_RULES) if theme == "dark" else axe_violations(page)
        assert not violations, "\n".join([where, *violations])
        overflowing = page.locator("html, main, dialog[open], header nav").evaluate_all(_OVERFLOWING)
        assert not overflowing, f"{overflowing} scrolls sideways on {where}"
    page.set_viewport_size(size_before)


@contextmanager
def watched_page(browser, url, *, expected=()):
    """Yield a new page. Fail on any request to another server than `url`, and on any error that is not `expected`."""
    problems = []
    own = (f"{url}/", f"blob:{url}/", "data:")
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(f"{error} {error.stack}"))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else problems.append("alert"))
    try:
        yield page
    finally:
        page.close()
    unexpected = [problem for problem in problems if not any(text in problem for text in expected)]
    assert not unexpected, unexpected


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def send(page, text, box="Message"):
    page.get_by_label(box, exact=True).fill(text)
    page.get_by_label(box, exact=True).press("Enter")


def attach(page, files):
    given = [{"name": name, "mimeType": kind, "buffer": data} for name, kind, data in files]
    page.locator("input[type=file]").set_input_files(given)
