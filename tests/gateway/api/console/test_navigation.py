"""These tests cover what all of the console's pages share, in Chromium."""

from playwright.sync_api import expect

from tests.support.console import assert_accessible, watched_page
from tests.support.openai_wire import says


def test_every_page_is_accessible_and_fits_a_phone(start_console, provider):
    """The fixture also fails on any request that leaves the server."""
    page, agent = start_console()
    provider.answer(says("Hi"))
    agent.server.chat("lab:dear")
    links = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(links.first).to_be_visible()
    for link in links.all():
        link.press("Enter")
        expect(page).to_have_title(f"{link.text_content()} · Hobgate")
        expect(page.locator(".loading")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(0)
        assert_accessible(page)


def test_a_page_that_is_opened_during_an_outage_loads_after_it(browser, gateway):
    with watched_page(browser, gateway.url, expected=["ERR_INTERNET_DISCONNECTED"]) as page:
        page.goto(f"{gateway.url}/#/privacy")
        expect(page.get_by_label("Text to preview")).to_be_visible()
        page.context.set_offline(True)
        page.get_by_role("link", name="Models", exact=True).click()
        expect(page.get_by_role("alert").nth(1)).to_contain_text("Hobgate does not answer")
        page.context.set_offline(False)
        expect(page.get_by_label("Local models")).to_be_visible()
        expect(page.get_by_role("region", name="Providers")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
