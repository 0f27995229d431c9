"""This module tests the pages of saved tests, bakeoffs and evaluations, in Chromium."""

import json
import threading

from playwright.sync_api import expect

from tests.support.console import assert_accessible, attach, press, send, visit
from tests.support.measuring import ECHO, measure, numbered, replying
from tests.support.provider import whole


def test_a_saved_test_runs_in_an_evaluation_and_a_bakeoff(start_console, provider):
    page, _ = start_console()
    provider.answer(replying(lambda model, question: "It is Paris." if model == "m" else "Lyon"))
    send(page, "Capital of France?")
    press(page, "Save as a test")
    page.get_by_label("Expected answer").fill("Paris")
    press(page, "Save")
    visit(page, "your saved tests")
    expect(page.get_by_label("Saved tests", exact=True)).to_contain_text("Capital of France?")
    assert_accessible(page)
    visit(page, "Evaluate a model")
    press(page, "Start")
    expect(page.locator(".figures")).to_contain_text("100.0%")
    visit(page, "Tests")
    visit(page, "Compare models")
    expect(page.get_by_label("lab:dear")).to_be_checked()
    expect(page.get_by_role("combobox", name="Suite")).to_have_value("saved")
    press(page, "Start")
    expect(page.get_by_role("dialog")).to_contain_text("2 samples would cost about $")
    assert len(provider.requests) == 2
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
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    provider.answer(whole({"error": {"message": "It is gone"}}, 404))
    press(page, "Resume")
    expect(page.get_by_text("Every sample failed.")).to_contain_text("It is gone")
    expect(page.locator(".figures dt")).to_have_text(["Model", "Spent so far"])
    assert_accessible(page)
    provider.answer(lambda asked: ECHO(asked).after(held))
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
    assert_accessible(page)
    page.get_by_label("New cost limit").fill("50")
    press(page, "Resume")
    expect(page.locator(".figures dd")).to_have_text(["lab:dear", "lab:dear"])
