"""`POST /privacy/scan` and `hobgate scan`."""

import json
from random import Random

import pytest

from tests.gateway.privacy.values import EMAIL, KEY, PLACEHOLDER, REMOTE, echo
from tests.support.gateway import run_command
from tests.support.made_up_keys import make_private_key
from tests.support.openai_wire import error_of

TEXT = f"🌊 Voilà\nTOKEN={KEY}\n\nto {EMAIL}\n"


def test_a_scan_gives_what_would_be_sent_and_offsets_in_characters(hiding, provider):
    result = hiding.http.post("/privacy/scan", json={"text": TEXT}).json()
    found = [(item["kind"], TEXT[item["start"] : item["end"]]) for item in result["found"]]
    assert found == [("secrets", KEY), ("email", EMAIL)]
    provider.answer(echo)
    hiding.chat(REMOTE, TEXT)
    assert result["text"] == provider.sent["messages"][0]["content"]


def test_a_private_key_is_listed_once(hiding):
    lines, secret_lines = make_private_key(Random(3))
    text = "\n".join(lines)
    (found,) = hiding.http.post("/privacy/scan", json={"text": text}).json()["found"]
    assert text[found["start"] : found["end"]] == "\n".join(secret_lines)


def test_a_scan_takes_its_own_kinds_and_works_while_hiding_is_off(gateway, hiding):
    assert gateway.http.get("/privacy").json() == {"hide": [], "terms": 0, "allow": 0, "action": "replace"}
    assert len(gateway.http.post("/privacy/scan", json={"text": TEXT}).json()["found"]) == 2
    assert KEY in hiding.http.post("/privacy/scan", json={"text": TEXT, "hide": ["email"]}).json()["text"]
    for body in ({}, {"text": 5}, {"text": "", "hide": ["everything"]}):
        assert error_of(hiding.http.post("/privacy/scan", json=body)) == (400, "invalid_input")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_command_prints_the_text_and_lists_the_lines(hiding, tmp_path, encoding, newline):
    (tmp_path / ".env").write_text(TEXT, encoding, newline=newline)
    result = run_command(tmp_path, "scan", ".env", env={"HOBGATE_URL": hiding.url})
    assert PLACEHOLDER.sub("*", result.stdout) == "🌊 Voilà\nTOKEN=*\n\nto *\n"
    assert (result.returncode, result.stderr) == (0, "line 2: secrets\nline 4: email\n")


def test_the_command_needs_no_server(tmp_path):
    result = run_command(tmp_path, "scan", "-", "--json", "--hide", "email", input=TEXT)
    assert [found["kind"] for found in json.loads(result.stdout)["found"]] == ["email"]
    assert "Hiding is off" in run_command(tmp_path, "scan", "-", input=TEXT).stderr
    result = run_command(tmp_path, "scan", "absent.txt")
    assert result.returncode == 1 and "absent.txt cannot be read" in result.stderr


def test_ask_hides_through_a_server_that_does_not(gateway, provider, tmp_path):
    provider.answer(echo)
    result = run_command(tmp_path, "ask", KEY, "-m", REMOTE, "--hide", "secrets", env={"HOBGATE_URL": gateway.url})
    assert result.stdout == f"{KEY}\n" and KEY.encode() not in provider.requests[-1].body
