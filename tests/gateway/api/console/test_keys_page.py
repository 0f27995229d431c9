"""The Keys page, in Chromium."""

from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.console import assert_accessible, press
from tests.support.openai_wire import says


def take_secret(page):
    """Return the secret that the page shows, and close its dialog."""
    field = page.get_by_label("Secret", exact=True)
    expect(field).to_be_focused()
    secret = field.input_value()
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    return secret


def test_keys_are_made_changed_and_revoked_from_an_open_server(start_console, provider):
    page, agent = start_console("#/keys", refusals=[400, 401, 403])
    server = agent.server
    provider.answer(says("Hi"))
    dialog = page.get_by_role("dialog")
    press(page, "New key")
    expect(dialog).to_contain_text("every request needs one")
    expect(page.get_by_label("Name")).to_be_focused()
    assert_accessible(page)
    page.keyboard.type("me\n")
    expect(page.get_by_label("Secret", exact=True)).to_be_focused()
    assert_accessible(page)
    own_secret = take_secret(page)
    assert server.chat("lab:m").status_code == 401
    expect(page.get_by_role("row", name="Used by this tab").get_by_role("button")).to_have_text(["Change"])

    press(page, "New key")
    typed = {"Name": "me", "patterns": "lab:d*, lab:m", "dollars": "0.5", "Tokens a": "9000", "Last day": "2099-06-30"}
    for label, text in typed.items():
        dialog.get_by_label(label).first.fill(text)
    dialog.get_by_label("renews").select_option("week")
    dialog.get_by_label("agent").check()
    press(page, "Make the key")
    expect(dialog.get_by_role("alert")).to_contain_text("There is a key named 'me' already")
    assert_accessible(page)
    dialog.get_by_label("Name", exact=True).fill("<b>ci</b>")
    press(page, "Make the key")
    secret = take_secret(page)
    headers = {"x-api-key": secret}
    assert server.chat("lab:dear", max_tokens=20, headers=headers).is_success
    page.reload()
    row = page.get_by_role("row", name="<b>ci</b>")
    cells = ["active", "chat, agent", "lab:d*, lab:m", "$0.013 of $0.50 a week", "Last day 2099-06-30"]
    expect(row.get_by_role("cell")).to_contain_text(cells)
    assert secret not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert_accessible(page)

    press(row, "Change <b>ci</b>")
    dialog.get_by_label("Budget in").fill("")
    dialog.get_by_label("Requests a").fill("60")
    press(page, "Save")
    expect(row).to_contain_text("60 requests a minute")
    stored = server.http.get("/keys", headers={"x-api-key": own_secret}).json()["data"][1]
    limits = [stored[name] for name in ("budget", "period", "tokens_per_minute", "expires_at")]
    assert limits == [None, None, 9000, datetime(2099, 7, 1, tzinfo=UTC).timestamp()]

    def use_key(text):
        press(page, "Forget key")
        page.get_by_label("Key", exact=True).fill(text)
        press(page, "Continue")

    use_key(secret)
    expect(page.get_by_text("This key cannot manage keys")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    use_key(own_secret)
    press(row, "Revoke <b>ci</b>")
    expect(row).to_contain_text("revoked")
    assert server.chat("lab:m", headers=headers).status_code == 401
    press(row, "Remove <b>ci</b>")
    expect(row).to_have_count(0)
