"""Each page's main flow, in Chromium."""

import base64
import json
import shutil
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect

from tests.adapters.local.hub import serving
from tests.bridges.tiny import write_checkpoint
from tests.support.agent import call, turn
from tests.support.gateway import environment
from tests.support.measuring import ECHO, measure, numbered, replying
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, says, stream
from tests.support.provider import HANG, sse, whole

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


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


def test_chat_streams_stops_and_regenerates(start_console, provider):
    page, _ = start_console()
    opening = chunk(reasoning_content="Let me think"), chunk(content="**Half**\n```python\nx = 1\n```")
    provider.answer(sse(*opening, HANG), says("Whole"), says("Again"), whole({"error": "Out of order"}, 200))
    send(page, "Hello")
    reply = page.get_by_role("article")
    expect(reply.locator(".markdown strong")).to_have_text("Half")
    expect(reply.locator("pre .hljs-number")).to_have_text("1")
    expect(reply.get_by_text("Let me think")).to_be_hidden()
    press(page, "Stop")
    assert provider.caller_left.wait(10)
    for text in ("Whole", "Again"):
        press(page, "Regenerate")
        expect(reply).to_contain_text(text)
    expect(reply).to_contain_text("7 in, 3 out · $0")
    page.reload()
    expect(reply).to_contain_text("Again")
    assert [asked.json["messages"] for asked in provider.requests] == [[{"role": "user", "content": "Hello"}]] * 3


def test_models_answer_side_by_side_with_images_and_settings(start_console, provider):
    page, _ = start_console()
    provider.answer(lambda asked: says(f"I am {asked.json['model']}")(asked))
    press(page, "Compare")
    page.get_by_label("Model 2").fill("lab:dear")
    press(page, "Settings")
    page.get_by_label("System prompt").fill("Be brief")
    page.get_by_label("Temperature").press_sequentially("0.05")
    attach(page, [("a.png", "image/png", PNG), ("b.png", "image/png", PNG)])
    expect(page.get_by_label("Remove image 2")).to_be_visible()
    send(page, "What are these?")
    expect(page.get_by_role("article")).to_contain_text(["$0", "$0.013"])
    send(page, "And now?")
    expect(page.get_by_role("button", name="Regenerate")).to_have_count(2)
    for sent in (asked.json for asked in eventually(lambda: len(provider.requests) == 4 and provider.requests[2:])):
        system, first, own, _ = (message["content"] for message in sent["messages"])
        assert (system, len(first), own, sent["temperature"]) == ("Be brief", 3, f"I am {sent['model']}", 0.05)


def test_a_reply_full_of_html_stays_text(start_console, provider, second_provider):
    page, _ = start_console()
    away = second_provider.url
    tags = [
        "<script>alert(1)</script>",
        f'<img src="{away}/a.png" onerror="alert(2)">',
        f'Inline <code><iframe src="{away}"></iframe></code> <style>* {{ display: none }}</style>',
        '<a href="javascript:alert(3)">Press</a>',
    ]
    marks = [f"![chart]({away}/b.png)", "![own](/probes/lab:m)", "[link](javascript:alert(4))", f"[fine]({away}/)"]
    provider.answer(stream(chunk(content="\n\n".join(tags + marks), reasoning_content=tags[1])))
    send(page, tags[1])
    reply = page.get_by_role("article")
    expect(reply.get_by_role("button", name="Regenerate")).to_be_visible()
    for text in tags:
        expect(reply).to_contain_text(text)
    assert page.locator("main :is(img, script, iframe, style)").count() == 0
    assert all(href.startswith(away) for href in reply.locator("[href]").evaluate_all("all => all.map(a => a.href)"))
    assert (second_provider.gets, len(provider.requests)) == ([], 1)


@pytest.mark.parametrize(("button", "program"), [("Copy as Python", sys.executable), ("Copy as curl", "sh")])
def test_copied_code_sends_the_same_request(start_console, provider, tmp_path, button, program):
    page, _ = start_console(config="[cache]\nenabled = false\n")
    provider.answer(says("Hi"))
    send(page, text := 'It\'s "$(touch made)" `id` \\n é\nJSON\n🙂')
    press(page, button)
    expect(page.get_by_text("Copied")).to_be_visible()
    code = page.evaluate("navigator.clipboard.readText()").encode()
    subprocess.run([shutil.which(program)], input=code, cwd=tmp_path, env=environment(tmp_path), check=True, timeout=60)
    assert [asked.json["messages"][0]["content"] for asked in provider.requests] == [text, text]


def test_a_saved_test_runs_in_a_bakeoff(start_console, provider):
    page, _ = start_console()
    provider.answer(replying(lambda model, question: "It is Paris." if model == "m" else "Lyon"))
    send(page, "Capital of France?")
    press(page, "Save as a test")
    page.get_by_label("Expected answer").fill("Paris")
    press(page, "Save")
    visit(page, "Run a bakeoff")
    expect(page.get_by_label("Saved tests", exact=True)).to_contain_text("Capital of France?")
    expect(page.get_by_label("lab:dear")).to_be_checked()
    page.get_by_role("combobox", name="Suite").select_option("saved")
    press(page, "Start")
    expect(page.get_by_role("dialog")).to_contain_text("2 samples would cost about $")
    assert len(provider.requests) == 1
    press(page, "Start anyway")
    expect(page.locator(".figures dd")).to_have_text(["lab:m", "lab:m"])
    expect(page.get_by_role("img", name="Quality against")).to_have_count(2)
    page.reload()
    page.get_by_role("button", name="lab:dear on capital-of-france").click()
    expect(page.get_by_role("dialog")).to_contain_text("Lyon")
    page.keyboard.press("Escape")
    press(page, "Delete")
    expect(page.get_by_text("No bakeoffs yet")).to_be_visible()


def test_an_evaluation_of_an_uploaded_file_is_watched_cancelled_and_resumed(start_console, provider):
    page, _ = start_console("#/evaluations")
    held = threading.Event()
    provider.answer(lambda asked: ECHO(asked).after(held))
    attach(page, [("sums.csv", "text/csv", b"question,answer\nSay 1,1\nSay 2,7\n")])
    expect(page.get_by_label("Dataset", exact=True)).to_have_value("uploads/sums.csv")
    press(page, "Start")
    expect(page.get_by_text("0 of 2 done")).to_be_visible()
    press(page, "Cancel")
    press(page, "Resume")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    held.set()
    expect(page.locator(".figures")).to_contain_text("50.0%")
    page.get_by_label("Only the wrong ones").check()
    expect(page.locator("tbody tr")).to_contain_text(["Say 2"])
    with page.expect_download() as download:
        press(page, "JSON")
    assert json.loads(download.value.path().read_text())["correct"] == 1


def test_a_bakeoff_shows_why_it_failed_and_is_resumed_with_a_higher_limit(start_console, provider):
    page, agent = start_console()
    provider.answer(whole({"error": {"message": "It is gone"}}, 404))
    body = {"models": ["lab:dear"], "suite": [row | {"max_tokens": 1} for row in numbered(3)]}
    estimate = agent.http.post("/bakeoffs", json=body | {"dry_run": True}).json()["estimate"]["cost"]
    job = measure(agent.server, "/bakeoffs", **body, max_cost=estimate)
    page.goto(f"{page.url.partition('#')[0]}#/bakeoffs/{job['id']}")
    expect(page.get_by_text("Every sample failed.")).to_contain_text("It is gone")
    provider.answer(ECHO)
    press(page, "Resume")
    expect(page.get_by_text("There is no winner")).to_be_visible()
    page.get_by_label("New cost limit").fill("50")
    press(page, "Resume")
    expect(page.locator(".figures dd")).to_have_text(["lab:dear", "lab:dear"])


def test_a_run_survives_a_reload_and_waits_for_its_user(start_console):
    page, agent = start_console("#/agent")
    held = threading.Event()
    agent.script(
        call("read_code_file", path="uploads/my_notes.txt"),
        lambda asked: turn(call("write_file", path="out.txt", content="<b>plum</b>\n"))(asked).after(held),
        call("run_shell_command", command="rm -r uploads"),
        call("ask_user", question="Which colour?"),
        "All **done**",
    )
    attach(page, [("my notes.txt", "text/plain", b"The word is plum")])
    expect(page.get_by_text("uploads/my_notes.txt")).to_be_visible()
    send(page, "Copy the word", "Task")
    steps = page.get_by_label("Steps").get_by_role("listitem")
    expect(steps).to_contain_text(["read_code_file"])
    page.reload()
    steps.first.locator("summary").click()
    expect(steps.first.get_by_text("The word is plum")).to_be_visible()
    held.set()
    expect(page.get_by_label("Approval").locator(".added")).to_contain_text(["+<b>plum</b>"])
    assert not (agent.workspace / "out.txt").exists()
    press(page, "Approve")
    expect(page.get_by_label("Approval")).to_contain_text("rm -r uploads")
    press(page, "Deny")
    send(page, "Blue", "Your answer")
    expect(page.locator(".markdown strong")).to_have_text("done")
    expect(page.get_by_text("Recovery")).to_be_visible()
    assert (agent.workspace / "out.txt").read_text() == "<b>plum</b>\n" and (agent.workspace / "uploads").exists()
    visit(page, "New session")
    expect(page.get_by_text("Give the agent a task")).to_be_visible()
    page.get_by_role("link", name="Copy the word").click()
    expect(page.locator(".markdown strong")).to_have_text("done")


def test_chosen_tools_a_report_with_its_plot_and_a_cancel(start_console, provider):
    page, agent = start_console("#/agent")
    agent.script(sse(chunk(content="Thinking aloud"), HANG))
    press(page, "Tools: all")
    press(page, "None")
    page.get_by_label("do_date_math").check()
    press(page, "Close")
    send(page, "Take your time", "Task")
    eventually(lambda: provider.requests)
    assert [tool["function"]["name"] for tool in provider.sent["tools"]] == ["do_date_math"]
    (run,) = agent.http.get("/agent/runs").json()["data"]
    (folder := agent.server.home / "artifacts" / run["id"]).mkdir(parents=True, exist_ok=True)
    (folder / "plot.png").write_bytes(PNG)
    (folder / "report.md").write_text("# Findings\n![Errors](plot.png)")
    press(page, "Cancel")
    expect(page.get_by_role("article")).to_contain_text("cancelled")
    expect(page.get_by_alt_text("plot.png")).to_have_js_property("naturalWidth", 1)
    press(page, "Read report.md")
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 1)


def test_tools_are_called_directly_and_servers_and_skills_are_listed(start_console):
    page, agent = start_console("#/agent/tools", '[mcp.gone]\ncommand = "no-such-program"\n')
    expect(page.get_by_label("MCP servers")).to_contain_text("no-such-program")
    visit(page, "write_file")
    page.get_by_label("path").fill("notes.txt")
    page.get_by_label("content").fill("hunter2")
    press(page, "Call")
    press(page, "Approve")
    expect(page.get_by_label("Result")).to_contain_text("notes.txt")
    press(page, "Close")
    steps = call("search_files", query="hunter2"), call("read_code_file", path="notes.txt"), "Found."
    agent.run(*steps, task="Find the word hunter2 in notes.txt and explain its contents")
    visit(page, "Skills")
    page.get_by_role("region", name="Skills").get_by_role("link").click()
    expect(page.get_by_role("dialog")).to_contain_text("search_files")


def test_models_are_probed_and_pulled(start_console, provider, tmp_path):
    write_checkpoint(tmp_path / "hub")
    with serving(tmp_path / "hub") as hub:
        hub.flowing.clear()
        page, _ = start_console("#/models", env={"HF_ENDPOINT": hub.url, "OPENAI_API_KEY": "unused"})
        expect(page.get_by_role("banner")).to_contain_text("Gate shut")
        expect(page.get_by_role("row", name="HOBGATE_ALLOW_REMOTE=openai")).to_contain_text("remote")
        provider.answer(replying(lambda model, _: "OK" if model == "m" else whole({"error": "It is retired"}, 404)))
        press(page, "Probe all")
        expect(page.get_by_role("row", name="lab:dear")).to_contain_text("unusable")
        expect(page.get_by_role("row", name="lab:m local chat usable")).to_be_visible()
        page.get_by_label("Another, from Hugging Face").fill("Lab/Tiny")
        press(page, "Pull by name")
        expect(page.get_by_role("progressbar")).to_be_visible()
        hub.flowing.set()
        expect(page.get_by_label("Inventory")).to_contain_text("local:lab/tiny")


def test_activity_shows_what_left_the_machine(start_console, provider):
    far = f'[providers.far]\nbase_url = "{provider.url}/v1"\nremote = true\n'
    alias = 'either = ["lab:first", "lab:second"]\n'
    page, agent = start_console("#/activity", alias + far, {"HOBGATE_ALLOW_REMOTE": "far"})
    expect(page.get_by_text("No requests yet")).to_be_visible()
    expect(page.get_by_role("banner")).to_contain_text("Gate open for far")
    provider.answer(says("Hi"))
    for model in ("lab:dear", "lab:dear", "far:m", "<b>nothing</b>"):
        agent.server.chat(model)
    page.reload()
    expect(page.locator(".figures dd")).to_contain_text(["4", "1", "ms", "25.0%", "$0.013 / $0.013", "far 1"])
    page.get_by_label("Show").select_option("Errors")
    expect(page.get_by_role("region", name="Requests").locator("tbody tr")).to_contain_text(["<b>nothing</b>"])
    provider.answer(whole({"error": "It is <i>retired</i>"}, 404), says("Hi"))
    agent.server.chat("either", user="<u>ann</u>")
    page.reload()
    page.get_by_label("Show").select_option("With a failed attempt")
    row = page.get_by_role("region", name="Requests").locator("tbody tr").first
    expect(row.get_by_role("listitem")).to_contain_text(["lab:first unavailable model", "lab:second success"])
    expect(row).to_contain_text("<u>ann</u>")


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
