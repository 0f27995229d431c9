"""This module tests the agent's sessions, tools and skills, in Chromium."""

import subprocess
import threading

from playwright.sync_api import expect

from tests.support.agent import call, turn
from tests.support.console import PNG, assert_accessible, attach, press, send, visit
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, stream
from tests.support.provider import HANG, sse

ANSWER_WITH_LINKS = (
    "The total is 4321. ![Sales](artifact:my%20plot.png) ![Flow](flow.svg) ![Lost](lost.png) "
    "See [the plot](<sandbox:/out/my plot.png>) and [the table](artifact:sales.xlsx)."
)


def write_repository(folder, skills):
    """Commit a SKILL.md with each of these texts, by its folder's name, and return the repository's address."""
    for name, text in skills.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "SKILL.md").write_text(text)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Add skills"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, timeout=60)
    return str(folder)


def test_a_run_survives_a_reload_and_waits_for_its_user(start_console):
    page, agent = start_console("#/agent")
    held = threading.Event()
    queued_calls = [
        call("write_file", path="out.txt", content="<b>plum</b>\n"),
        call("run_shell_command", command="rm -r uploads"),
    ]
    agent.script(
        call("read_code_file", path="uploads/my_notes.txt"),
        lambda asked: turn(*queued_calls)(asked).after(held),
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
    assert_accessible(page)

    # The page's clock stands still, so the second click of the double click comes as the next approval appears.
    approve = page.get_by_role("button", name="Approve", exact=True)
    expect(approve).to_be_enabled()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    approve.click()
    expect(page.get_by_label("Approval")).to_contain_text("rm -r uploads")
    approve.click(force=True)
    page.clock.resume()
    expect(approve).to_be_enabled()
    expect(page.get_by_label("Approval")).to_be_focused()
    approve.dispatch_event("click", {"detail": 2})
    press(page, "Deny")
    send(page, "Blue", "Your answer")
    expect(page.locator(".markdown strong")).to_have_text("done")
    expect(page.get_by_text("Recovery")).to_be_visible()
    answered = ["You approved write_file", "You denied run_shell_command", "You answered Blue"]
    expect(page.locator(".answered")).to_contain_text(answered)
    expect(page.locator(".answered").get_by_text("+<b>plum</b>")).to_be_visible()
    assert (agent.workspace / "out.txt").read_text() == "<b>plum</b>\n" and (agent.workspace / "uploads").exists()
    expect(page.get_by_role("group", name="Verdict")).to_contain_text("checked")
    for label, verdict in (("Right", "correct"), ("Wrong", "wrong")):
        press(page, label)
        expect(page.get_by_role("button", pressed=True)).to_have_text(label)
        assert agent.http.get("/agent/runs").json()["data"][0]["verdict"] == verdict
    visit(page, "New session")
    expect(page.get_by_text("Give the agent a task")).to_be_visible()
    for _ in range(20):
        agent.post("sessions")
    page.reload()
    sessions = page.get_by_role("navigation", name="Sessions").locator(".links a")
    expect(sessions).to_have_count(20)
    press(page, "Older")
    expect(sessions).to_contain_text(["Copy the word"])
    press(page, "Newer")
    page.get_by_label("Search the sessions").fill("the WORD")
    expect(sessions).to_have_count(1)
    sessions.click()
    expect(page.locator(".markdown strong")).to_have_text("done")
    assert_accessible(page)
    press(page, "Delete session")
    expect(page.get_by_text("No session has that text")).to_be_visible()


def test_chosen_tools_a_report_with_its_plot_and_a_cancel(start_console, provider):
    page, agent = start_console("#/agent", refusals=[503])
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
    page.route("**/report.md", lambda route: route.fulfill(status=503), times=1)
    press(page, "Read report.md")
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 1)


def test_a_rejected_answer_is_folded_away_and_the_next_one_shows_its_plot(start_console, provider):
    page, agent = start_console("#/agent", refusals=[503])
    agent.write("sales.txt", "The total is 4321.")
    first_begins = threading.Event()
    first_ends = threading.Event()
    second_begins = threading.Event()
    agent.script(
        call("read_code_file", path="sales.txt"),
        stream(first_begins, chunk(content="It is 98765."), first_ends),
        lambda asked: turn(ANSWER_WITH_LINKS)(asked).after(second_begins),
    )
    with page.expect_response("**/events"):
        send(page, "What is the total in sales.txt?", "Task")
    expect(page.get_by_label("Steps")).to_contain_text("read_code_file")
    first_begins.set()
    expect(page.locator(".markdown")).to_have_text("It is 98765.")
    first_ends.set()
    expect(page.get_by_text("Answer rejected")).to_be_visible()
    expect(page.get_by_text("98765").filter(visible=True)).to_have_count(0)

    (run,) = agent.http.get("/agent/runs").json()["data"]
    folder = agent.server.home / "artifacts" / run["id"]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "my plot.png").write_bytes(PNG)
    (folder / "flow.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>')
    (folder / "sales.xlsx").write_bytes(b"Cells")
    page.route("**/flow.svg", lambda route: route.fulfill(status=503), times=1)
    second_begins.set()
    answer = page.locator(".markdown")
    expect(answer.get_by_alt_text("Sales")).to_have_js_property("naturalWidth", 1)
    expect(answer.get_by_alt_text("Flow")).to_have_js_property("naturalWidth", 7)
    expect(answer).to_contain_text("Lost (not among this run's files)")
    with page.expect_download() as download:
        press(answer, "the table")
    assert download.value.path().read_bytes() == b"Cells"
    press(answer, "the plot")
    expect(page.get_by_role("dialog").get_by_role("img")).to_have_js_property("naturalWidth", 1)
    press(page, "Close")
    page.get_by_text("Answer rejected").click()
    expect(page.get_by_text("It is 98765.")).to_be_visible()
    assert_accessible(page)


def test_tools_are_called_directly_and_servers_and_skills_are_listed(start_console, tmp_path):
    page, agent = start_console("#/agent/tools", '[mcp.gone]\ncommand = "no-such-program"\n', refusals=[409])
    expect(page.get_by_label("MCP servers")).to_contain_text("no-such-program")
    visit(page, "write_file")
    page.get_by_label("path").fill("notes.txt")
    page.get_by_label("content").fill("hunter2")
    press(page, "Call")
    expect(page.get_by_label("Approval")).to_be_visible()
    file = agent.write("notes.txt", "Typed meanwhile")
    press(page, "Approve")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("has changed")
    expect(page.get_by_label("Approval")).to_contain_text("-Typed meanwhile")
    assert file.read_text() == "Typed meanwhile"
    assert_accessible(page)
    press(page, "Approve")
    expect(page.get_by_label("Result")).to_contain_text("notes.txt")
    press(page, "Close")
    steps = call("search_files", query="hunter2"), call("read_code_file", path="notes.txt"), "Found."
    run = agent.run(*steps, task="Find the word hunter2 in notes.txt and explain its contents")
    agent.act(run, "verdict", correct=True)
    visit(page, "Skills")
    page.get_by_role("region", name="Skills").get_by_role("link").click()
    expect(page.get_by_role("dialog")).to_contain_text("search_files")
    press(page, "Close")

    skill = "---\nname: tidy\ndescription: Tidy a folder.\n---\nSort the files.\n"
    send(page, write_repository(tmp_path / "one", {"tidy": skill, "broken": "No heading"}), "Git repository")
    expect(page.get_by_text("Installed: tidy.")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("SKILL.md was left out")
    assert_accessible(page)
    send(page, write_repository(tmp_path / "two", {"tidy": skill}), "Git repository")
    expect(page.get_by_role("alert")).to_contain_text("Give an alias")
    send(page, "neat", "Alias (optional)")
    expect(page.get_by_role("link", name="neat")).to_be_visible()
