"""The console previews what is hidden, and shows its counts, in Chromium."""

from playwright.sync_api import expect

from tests.support.console import axe_violations
from tests.support.openai_wire import says

KEY = "own-" + "k3y" * 8
TEXT = f"🙂🙂 <img src=x onerror=alert(1)> ann@example.org\n🙂 {KEY} bob@example.org {'long' * 40}"
STORED = "JSON.stringify([location.href, history.state, {...sessionStorage}, {...localStorage}, document.cookie])"


def remote_row(provider):
    return f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\napi_key_env = "FAR_KEY"\n'


def test_a_preview_is_what_the_provider_gets_and_the_counts_are_shown(start_console, provider):
    env = {"HOBGATE_ALLOW_REMOTE": "far", "HOBGATE_HIDE": "secrets,email", "FAR_KEY": KEY}
    page, _ = start_console("#/privacy", remote_row(provider), env)
    expect(page.locator(".figures dd")).to_have_text(["secrets, email", "0", "0", "Replace it"])
    page.get_by_label("Text to preview").fill(TEXT)
    expect(page.get_by_role("status")).to_have_text("Found: secrets 1, email 2.")
    marks = page.locator("mark").evaluate_all("all => all.map(mark => [mark.dataset.kind, mark.textContent])")
    assert marks == [["email", "ann@example.org"], ["secrets", KEY], ["email", "bob@example.org"]]
    for name in ("What was found", "What a remote model gets"):
        page.keyboard.press("Tab")
        expect(page.get_by_role("region", name=name)).to_be_focused()
    original, previewed = page.locator(".preview pre").all_text_contents()
    assert (original, page.locator("main img").count()) == (TEXT, 0)
    assert "example.org" not in previewed + page.evaluate(STORED)

    provider.answer(says("Hi"))
    page.get_by_role("link", name="Chat", exact=True).click()
    page.get_by_label("Model", exact=True).fill("far:m")
    page.get_by_label("Message", exact=True).fill(TEXT)
    page.keyboard.press("Enter")
    expect(page.get_by_role("article")).to_contain_text("Hidden: secrets 1, email 2")
    expect(page.get_by_role("button", name="Regenerate")).to_be_visible()
    assert provider.sent["messages"][-1]["content"] == previewed

    page.get_by_role("link", name="Activity").click()
    page.get_by_label("Show").select_option("With hidden values")
    expect(page.locator(".figures dd").last).to_have_text("secrets 1, email 2")
    expect(page.locator("tbody tr")).to_contain_text(["secrets 1, email 2"] * 2)
    page.get_by_role("link", name="Privacy").click()
    expect(page.get_by_label("Text to preview")).to_be_empty()


def test_the_page_says_when_hiding_is_off(start_console):
    page, _ = start_console("#/privacy")
    expect(page.get_by_role("heading", name="Hiding is off")).to_be_visible()
    expect(page.get_by_text("hobgate serve --hide secrets,email")).to_be_visible()
    box = page.get_by_label("Text to preview")
    expect(box).to_have_js_property("spellcheck", False)
    page.get_by_role("button", name="Show an example").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Found: secrets 1, email 1, phone 1.")
    expect(box).to_be_focused()
    page.get_by_role("button", name="Copy this text").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == page.locator(".preview pre").last.text_content()
    assert axe_violations(page) == []
    box.fill("Hello")
    expect(page.get_by_role("status")).to_have_text("Nothing was found.")
    box.fill(TEXT)
    expect(page.locator("mark")).to_have_text(["ann@example.org", "bob@example.org"])
    expect(page.get_by_role("region", name="if hiding were on")).not_to_contain_text("example.org")


def test_the_page_says_when_a_text_would_be_refused(start_console):
    page, _ = start_console("#/privacy", '[privacy]\nterms = ["Project Heron"]\naction = "block"\n')
    expect(page.locator(".figures dd")).to_have_text(["None", "1", "0", "Refuse the request"])
    page.get_by_label("Text to preview").fill("About Project Heron")
    expect(page.get_by_text("A request with this text is refused.")).to_be_visible()
