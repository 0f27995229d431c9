"""Each page's main flow, in Chromium."""

from playwright.sync_api import expect

from tests.support.console import press, send
from tests.support.openai_wire import says
from tests.support.provider import whole


def test_it_asks_for_a_key_and_keeps_its_theme(start_console, provider):
    page, _ = start_console(env={"HOBGATE_API_KEY": "open-sesame"}, refusals=[401, 404])
    provider.answer(says("Hi"), whole({"error": "It is retired"}, 404))
    send(page, "wrong", "Key")
    expect(page.get_by_role("alert")).to_contain_text("The key is missing or wrong")
    send(page, "open-sesame", "Key")
    press(page, "Use the dark theme")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    send(page, "Hello")
    press(page, "Copy as curl")
    expect(page.get_by_text("Copied")).to_be_visible()
    assert "open-sesame" not in page.evaluate("navigator.clipboard.readText()")
    send(page, "More")
    expect(page.get_by_role("alert")).to_contain_text("It is retired")
