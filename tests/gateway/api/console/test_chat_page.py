"""These journeys check the Chat page in Chromium, against one server that they share."""

import base64
import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.chats import save_chat, turn_of
from tests.support.console import PNG, assert_accessible, watched_page
from tests.support.gateway import Gateway, environment, run_command
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, says, stream
from tests.support.provider import HANG, RESET, sse, whole

PHOTO = PNG + bytes(4_000_000)
CONFIG = """
[cache]
enabled = false
[aliases]
default = ["lab:a"]
[profiles."lab:b"]
input_price = 1000
output_price = 2000
[profiles."lab:text"]
images = false
[providers.lab]
retries = 0
"""


class Server:
    """This class holds a server that comes back on the same port after a crash."""

    def __init__(self, folder, provider):
        self._config = f'{CONFIG}base_url = "{provider.url}/v1"\n'
        self.gateway = Gateway(folder, config=self._config)
        self.url = self.gateway.url

    @property
    def http(self):
        return self.gateway.http

    def crash(self):
        self.gateway.process.kill()
        self.gateway.stop()

    def restart(self):
        self.gateway = Gateway(self.gateway.folder, "--port", urlsplit(self.url).port, config=self._config)

    def list_chats(self):
        return self.http.get("/chats").json()["data"]

    def read_contents(self):
        return [self.http.get(f"/chats/{chat['id']}").json()["content"] for chat in self.list_chats()]

    def read_images(self, content):
        messages = [*content["turns"], content["draft"]]
        return [self.http.get(f"/chats/images/{one}").content for message in messages for one in message["images"]]


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, session_provider):
    server = Server(tmp_path_factory.mktemp("chat"), session_provider)
    yield server
    server.gateway.stop()


@pytest.fixture
def server(shared_server, provider):
    provider.listing = whole({"data": [{"id": name} for name in ("a", "a-embedding", "b", "c", "text")]})
    for chat in shared_server.list_chats():
        shared_server.http.delete(f"/chats/{chat['id']}")
    return shared_server


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url, expected=["Failed to load resource"]) as page:
        page.goto(server.url)
        yield page


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    button(within, name).click()


def box(page):
    return page.get_by_label("Message", exact=True)


def send(page, text):
    """Send a message once the last one is answered."""
    expect(button(page, "Stop")).to_be_hidden()
    box(page).fill(text)
    box(page).press("Enter")
    expect(box(page)).to_have_value("")


def ask(page, text):
    send(page, text)
    expect(button(page, "Stop")).to_be_hidden()


def attach(page, *images):
    files = [{"name": "photo.png", "mimeType": "image/png", "buffer": data} for data in images]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.locator(".composer img")).to_have_count(len(images))


def expect_saved(page):
    expect(page.locator(".saving")).to_have_text("Saved")


def list_contents(asked):
    return [message["content"] for message in asked.json["messages"]]


def test_nothing_is_lost_to_a_reload_a_change_of_page_or_a_failed_regenerate(page, server, provider):
    attach(page, PHOTO)
    box(page).fill("What is this?")
    page.reload()
    page.get_by_role("link", name="Activity", exact=True).click()
    page.get_by_role("link", name="Chat", exact=True).click()
    expect(box(page)).to_have_value("What is this?")
    expect(page.locator(".composer img")).to_have_js_property("naturalWidth", 1)

    provider.answer(
        sse(chunk(reasoning_content="Let me think"), chunk(content="**Half**\n```python\nx = 1\n```"), HANG)
    )
    button(page, "Send").dblclick(delay=100)
    reply = page.get_by_role("article")
    expect(reply.locator("pre .hljs-number")).to_have_text("1")
    expect(button(page, "Stop")).to_be_visible()
    page.reload()
    expect(reply.locator(".markdown strong")).to_have_text("Half")
    expect(reply).to_contain_text("Unfinished")
    expect(reply.get_by_text("Let me think")).to_be_hidden()
    expect(page.locator(".asked img")).to_have_js_property("naturalWidth", 1)

    failures = whole({"error": "It is retired"}, 404), sse(chunk(content="Bro"), 0.1, RESET)
    provider.answer(says("Good"), *failures, sse(HANG))
    press(page, "Regenerate")
    expect(reply).to_contain_text("7 in, 3 out · $0")
    for cause, versions in (("It is retired", "2 of 2"), ("this one is kept", "2 of 3")):
        press(page, "Regenerate")
        expect(reply).to_contain_text(versions)
        expect(reply.get_by_role("alert")).to_contain_text(cause)
        expect(reply).to_contain_text("Good")
    for stop in (lambda: page.keyboard.press("Escape"), lambda: press(page, "Stop")):
        provider.caller_left.clear()
        provider.requests.clear()
        press(page, "Regenerate")
        eventually(lambda: provider.requests)
        page.get_by_role("heading", level=1).click()
        stop()
        assert provider.caller_left.wait(10)
        expect(reply).to_contain_text("Good")
    assert all(base64.b64encode(PHOTO) in asked.body for asked in provider.requests)

    press(page, "New chat")
    expect(page.get_by_text("Ask anything")).to_be_visible()
    page.get_by_role("link", name="What is this?").click()
    expect(reply).to_contain_text("Good")


def test_an_old_chat_and_new_typing_outlast_an_outage(page, server):
    reply = {"model": "default", "system": "", "sampling": {}, "text": "A dot", "reasoning": "", "cost": None}
    old = [{"text": "Old", "images": [f"data:image/png;base64,{base64.b64encode(PNG).decode()}"], "replies": [reply]}]
    page.evaluate("old => sessionStorage.setItem('chat-turns', old)", json.dumps(old))
    page.route("**/chats/*", lambda route: route.abort() if route.request.method == "PUT" else route.fallback())
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("stays in the tab")
    assert json.loads(page.evaluate("sessionStorage.getItem('chat-turns')")) == old
    page.unroute_all()
    press(page, "Try again")
    expect(page.get_by_role("article")).to_contain_text("A dot")
    assert page.evaluate("sessionStorage.getItem('chat-turns')") is None

    server.crash()
    try:
        attach(page, PNG + b"sent")
        send(page, "Sent in the outage")
        attach(page, PNG + b"kept")
        box(page).fill("Typed in the outage")
        expect(page.get_by_text("This chat is not saved")).to_be_visible()
    finally:
        server.restart()
    expect_saved(page)
    (content,) = server.read_contents()
    assert [turn["text"] for turn in content["turns"]] == ["Old", "Sent in the outage"]
    assert content["draft"]["text"] == "Typed in the outage"
    assert server.read_images(content) == [PNG, PNG + b"sent", PNG + b"kept"]


def test_a_reload_in_an_outage_keeps_the_text_and_the_images_that_fit(browser, server):
    with browser.new_page() as page:
        questions = []

        def accept(dialog):
            questions.append(dialog.type)
            dialog.accept()

        def reload_in_outage(image, text):
            page.route("**/chats/*", lambda route: route.abort())
            attach(page, image)
            box(page).press_sequentially(text)
            expect(page.get_by_text("This chat is not saved")).to_be_visible()
            page.reload()
            page.unroute_all()
            expect_saved(page)
            (content,) = server.read_contents()
            return content["draft"]["text"], server.read_images(content)

        page.on("dialog", accept)
        page.goto(server.url)
        assert reload_in_outage(PNG, "a") == ("a", [PNG])
        press(page, "Remove image 1")
        box(page).fill("")
        page.evaluate("sessionStorage.setItem('nearly-full', 'x'.repeat(5_200_000))")
        assert reload_in_outage(PNG + bytes(100_000), "b") == ("b", [])
        assert questions == ["beforeunload"] * 2


def test_two_tabs_keep_both_versions_and_chats_are_found_renamed_exported_and_deleted(page, server, browser):
    save_chat(server.http, "other", turns=[turn_of("About pears", "Pears are green")])
    attach(page, PNG)
    box(page).fill("Plums")
    expect_saved(page)
    with watched_page(browser, server.url) as second:
        second.goto(page.url)
        press(second, "Remove image 1")
        box(second).fill("Plums, says the second tab")
        expect_saved(second)
    box(page).fill("Plums, says the first tab")
    expect(page.get_by_role("alert")).to_contain_text("goes on as a copy")
    expect_saved(page)
    drafts = [content["draft"]["text"] for content in server.read_contents()]
    assert drafts == ["Plums, says the first tab", "Plums, says the second tab", ""]
    for name, draft in (("second tab", drafts[1]), ("(copy)", drafts[0])):
        page.get_by_role("link", name=name).click()
        expect(box(page)).to_have_value(draft)
    page.route("**/chats/images/*", lambda route: route.abort(), times=1)
    page.reload()
    expect(page.locator(".composer img")).to_have_js_property("naturalWidth", 1)

    press(page, "Rename")
    page.get_by_label("Title").fill("<b>Fruit</b>")
    page.keyboard.press("Enter")
    chats = page.get_by_role("navigation", name="Chats").get_by_role("link")
    expect(chats).to_contain_text(["<b>Fruit</b>", "second tab", "About pears"])
    press(page, "Export")
    assert_accessible(page)
    for form in ("Markdown", "JSON"):
        with page.expect_download() as download:
            press(page, form)
        exported = Path(download.value.path()).read_text()
        assert "says the first tab" in exported
        assert base64.b64encode(PNG).decode() in exported
    press(page, "Close")
    press(page, "Delete")
    expect(chats).to_have_count(2)
    expect(box(page)).to_have_value("")
    page.get_by_label("Search chats").fill("GREEN")
    expect(chats).to_contain_text(["About pears"])
    expect(chats).to_have_count(1)


def test_a_second_tab_follows_a_reply_and_goes_on_in_the_same_chat(browser, server, provider):
    save_chat(server.http, "long", turns=[turn_of("Count", "Line\n\n" * 60)])
    with browser.new_context() as tabs:
        first, second = tabs.new_page(), tabs.new_page()
        for tab in (first, second):
            tab.goto(f"{server.url}/#/chat/long")
            expect(tab.get_by_role("article")).to_be_visible()
        provider.answer(sse(HANG), says("Done"))
        first.get_by_text("Count", exact=True).last.scroll_into_view_if_needed()
        send(first, "Stopped early")
        expect(first.get_by_text("Waiting for the model")).to_be_in_viewport()
        eventually(lambda: provider.requests)
        press(first, "Stop")
        expect(second.get_by_role("article").last).to_contain_text("Stopped")
        ask(second, "Go on")
        expect(first.get_by_role("article").last).to_contain_text("Done")
    assert "Stopped early" in str(list_contents(provider.requests[-1]))
    assert [chat["id"] for chat in server.list_chats()] == ["long"]


def test_compared_models_keep_their_own_replies_and_messages_are_edited(page, provider):
    provider.answer(lambda asked: says(f"I am {asked.json['model']}")(asked))
    expect(page.locator("datalist option[value='lab:c']")).to_be_attached()
    press(page, "Compare")
    press(page, "Compare")
    press(page, "Settings")
    page.get_by_label("System prompt").fill("Be brief")
    page.get_by_label("Temperature").press_sequentially("0.05")
    attach(page, PNG, PNG + b"2")
    ask(page, "Who?")
    replies = page.get_by_role("article")
    expect(replies).to_contain_text(["I am a", "$0.013", "I am c"])
    assert_accessible(page)
    press(page, "Remove lab:b")
    ask(page, "And now?")
    assert sorted(asked.json["model"] for asked in provider.requests[3:]) == ["a", "c"]
    for asked in provider.requests[3:]:
        system, first, own, _ = list_contents(asked)
        assert (system, len(first), own) == ("Be brief", 3, f"I am {asked.json['model']}")
        assert asked.json["temperature"] == 0.05

    press(page, "Remove lab:c")
    page.get_by_label("Model", exact=True).fill("lab:text")
    ask(page, "Can you read?")
    expect(replies.last).to_contain_text("sent without them")
    assert list_contents(provider.requests[-1])[1].endswith("left out.]\nWho?")

    for _ in range(2):
        press(page, "Remove image 1")
    button(page, "Remove message").nth(1).click()
    press(replies.first, "Edit reply")
    page.get_by_label("Edited reply").fill("I am Ann")
    page.reload()
    press(page, "Save")
    button(page, "Edit message").last.click()
    page.get_by_label("Edited message").fill("Can you write?")
    press(page, "Save and send")
    expect(replies.last).to_contain_text("2 of 2")
    assert list_contents(provider.requests[-1]) == ["Be brief", "Who?", "I am Ann", "Can you write?"]
    press(replies.last, "Remove reply")
    expect(replies.last).to_contain_text("sent without them")


def test_a_reply_full_of_html_stays_text(page, provider, second_provider):
    away = second_provider.url
    tags = [
        "<script>alert(1)</script>",
        f'<img src="{away}/a.png" onerror="alert(2)">',
        f'Inline <code><iframe src="{away}"></iframe></code> <style>* {{ display: none }}</style>',
        '<a href="javascript:alert(3)">Press</a>',
    ]
    marks = [f"![chart]({away}/b.png)", "![own](/probes/lab:m)", "[link](javascript:alert(4))", f"[fine]({away}/)"]
    provider.answer(stream(chunk(content="\n\n".join(tags + marks), reasoning_content=tags[1])))
    ask(page, tags[1])
    expect_saved(page)
    reply = page.get_by_role("article")
    for text in tags:
        expect(reply).to_contain_text(text)
    assert page.locator("main :is(img, script, iframe, style)").count() == 0
    assert all(href.startswith(away) for href in reply.locator("[href]").evaluate_all("all => all.map(a => a.href)"))
    assert (second_provider.gets, len(provider.requests)) == ([], 1)


def test_copied_code_sends_the_same_request_after_a_temperature_is_emptied(page, provider, tmp_path):
    provider.answer(says("Hi"))
    press(page, "Settings")
    page.get_by_label("Temperature").fill("0.5")
    page.get_by_label("Temperature").fill("")
    text = 'It\'s "$(touch made)" `id` \\n é\nJSON\n🙂'
    ask(page, text)
    for name, program in (("Copy as Python", sys.executable), ("Copy as curl", "sh")):
        press(page, name)
        expect(button(page, name)).to_be_hidden()
        code = page.evaluate("navigator.clipboard.readText()").encode()
        options = {"cwd": tmp_path, "env": environment(tmp_path), "check": True, "timeout": 60}
        subprocess.run([shutil.which(program)], input=code, **options)
    assert [list_contents(asked) for asked in provider.requests] == [[text]] * 3
    assert not any("temperature" in asked.json for asked in provider.requests)


def test_forgetting_a_key_leaves_nothing_of_its_chat_for_the_next(browser, start_gateway, tmp_path, lab, provider):
    own_key = run_command(tmp_path, "keys", "create", "ann").stdout.strip()
    url = start_gateway(config=f'[aliases]\ndefault = ["lab:a"]\n{lab}', env={"HOBGATE_API_KEY": "open-sesame"}).url
    provider.answer(sse(chunk(content="Private answer"), HANG))
    with watched_page(browser, url) as page:

        def enter(key):
            page.get_by_label("Key", exact=True).fill(key)
            page.keyboard.press("Enter")

        page.goto(url)
        enter(own_key)
        press(page, "Settings")
        page.get_by_label("System prompt").fill("Private prompt")
        send(page, "Private question")
        expect(page.get_by_role("article")).to_contain_text("Private answer")
        box(page).fill("Private draft")
        press(page, "Forget key")
        assert provider.caller_left.wait(10)
        enter("open-sesame")
        expect(page.get_by_text("Your chats will be listed here")).to_be_visible()
        expect(box(page)).to_have_value("")
        assert "Private" not in page.content() + page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        press(page, "Forget key")
        enter(own_key)
        page.get_by_role("link", name="Private question").click()
        expect(page.get_by_role("article")).to_contain_text("Private answer")
        expect(box(page)).to_have_value("Private draft")
