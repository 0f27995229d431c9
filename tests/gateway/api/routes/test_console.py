"""The routes that came with the console."""

import sys

import pytest

from tests.support.needs import eventually
from tests.support.openai_wire import error_of, message_of


def test_its_files_need_no_key_and_nothing_else_is_served(start_gateway):
    server = start_gateway(env={"HOBGATE_API_KEY": "secret"})
    assert "default-src 'none'" in server.http.get("/").headers["content-security-policy"]
    assert "==== dompurify@" in server.http.get("/console/vendor/LICENSES.txt").text
    assert error_of(server.http.get("/console/%2e%2e/app.py")) == (404, "file_not_found")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for a browser is a shell script")
def test_open_shows_it_in_the_browser(start_gateway, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$1$OPENAI_API_KEY" > part && mv part opened\n')
    browser.chmod(0o700)
    server = start_gateway("--open", env={"BROWSER": browser, "OPENAI_API_KEY": "sk-not-for-it"})
    eventually((tmp_path / "opened").exists)
    assert (tmp_path / "opened").read_text() == f"{server.url}/\n"


def test_an_upload_replaces_nothing_and_stays_in_the_workspace(start_gateway, tmp_path):
    (workspace := tmp_path / "work").mkdir()
    server = start_gateway("--workspace", workspace)

    def upload(name):
        return server.http.post("/agent/uploads", params={"name": name}, content=name.encode())

    names = ["a.csv", "../../a.csv", "C:\\Users\\me\\Büro plan.xlsx"]
    paths = [upload(name).json()["path"] for name in names]
    assert paths == ["uploads/a.csv", "uploads/a-2.csv", "uploads/Büro_plan.xlsx"]
    assert [(workspace / path).read_text("utf-8") for path in paths] == names
    assert [upload(name).status_code for name in ("..", "x" * 300, ".env")] == [400, 400, 403]


def test_a_test_that_cannot_run_is_not_saved(gateway):
    test = {"name": "t", "messages": [{"role": "user", "content": "Hi"}], "checks": [{"regex": "("}]}
    assert "the check 'regex' is wrong" in message_of(gateway.http.post("/tests", json=test))
    assert "No test is saved" in message_of(
        gateway.http.post("/bakeoffs", json={"models": ["lab:m"], "suite": "saved"})
    )
