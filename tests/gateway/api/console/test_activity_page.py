"""The Activity page, in Chromium."""

from playwright.sync_api import expect

from tests.support.console import assert_accessible
from tests.support.openai_wire import chunk, says
from tests.support.provider import HANG, sse, whole


def test_activity_agrees_with_usage_and_opens_a_request(start_console, provider):
    far = f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n'
    alias = 'either = ["lab:first", "far:m"]\n'
    page, agent = start_console("#/activity", alias + far, {"HOBGATE_ALLOW_REMOTE": "far", "HOBGATE_HIDE": "email"})
    server = agent.server
    expect(page.get_by_text("No requests yet")).to_be_visible()
    expect(page.get_by_role("banner")).to_contain_text("Gate open for far")
    provider.answer(says("Hi"))
    for model in ("lab:dear", "lab:dear", "<b>nothing</b>"):
        server.chat(model)
    server.chat("lab:m", temperature="hot")
    provider.answer(sse(chunk(content="The tide turns at noon."), HANG))
    body = {"model": "lab:m", "max_tokens": 50, "messages": [{"role": "user", "content": "Ask ann@example.org"}]}
    with server.http.stream("POST", "/v1/chat/completions", json=body | {"stream": True}) as reply:
        next(line for line in reply.iter_lines() if "tide" in line)
    assert provider.caller_left.wait(10)
    provider.answer(whole({"error": "It is <i>retired</i>"}, 404), says("Hi"))
    more = {"model": "either", "odd_field": 1, "metadata": {"user_id": "<u>ann</u>"}}
    request_id = server.http.post("/v1/messages", json=body | more).headers["x-request-id"]

    page.reload()
    totals = server.http.get("/usage").json()["totals"]
    tokens = f"{totals['prompt_tokens']} / {totals['completion_tokens']}"
    figures = ["6", "2", tokens, "ms", "16.7%", "$0.013 / $0.013", "far 1", "email 1"]
    expect(page.locator(".figures dd")).to_contain_text(figures)
    rows = page.get_by_role("region", name="Requests").locator("tbody tr")
    expect(rows).to_contain_text(["2 attempts", "about", "temperature must", "No model or alias", "10 saved", "$0.013"])
    assert_accessible(page)
    page.get_by_label("Show").select_option("Errors")
    expect(rows).to_contain_text(["invalid input", "<b>nothing</b>"])
    page.get_by_label("Show").select_option("All requests")
    page.get_by_label("Find a request").fill(request_id)
    expect(rows).to_have_count(1)

    rows.get_by_role("button").press("Enter")
    dialog = page.get_by_role("dialog")
    facts = ["either", "far:m", "7 in, 3 out", "not known", "Yes, for far", "email 1", "odd_field", "<u>ann</u>"]
    expect(dialog.locator("dd")).to_contain_text(facts)
    expect(dialog.get_by_role("listitem")).to_contain_text(["The provider answered 404.", "far:m success"])
    expect(dialog).not_to_contain_text("example.org")
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(rows.get_by_role("button")).to_be_focused()
