"""This module tests the bodies, events and sessions of the routes under `/agent`."""

import json

import pytest

from tests.contract.test_contract import PNG
from tests.support.agent import call
from tests.support.openai_wire import error_of

READ = call("read_code_file", path="notes.txt")


def events_in(response):
    """Return the number and data of each server-sent event. An event that is not stored has the number 0."""
    events = []
    for frame in response.text.split("\n\n"):
        if frame:
            fields = dict(line.split(": ", 1) for line in frame.split("\n"))
            events.append((int(fields.get("id", 0)), json.loads(fields["data"])))
    return events


def test_events_stream_and_resume(agent):
    agent.script([call("meet", name="a"), call("meet", name="b")], "Done")
    live = events_in(agent.http.post("/agent/run", json={"task": "Go", "model": "lab:m", "stream": True}))
    assert "".join(event["text"] for _, event in live if event["type"] == "text") == "Done"
    kept = [(number, event) for number, event in live if number]
    path = f"/agent/runs/{live[0][1]['id']}/events"
    assert [number for number, _ in kept] == list(range(1, len(kept) + 1))
    assert (kept[-1][1]["status"], kept[-1][1]["answer"]) == ("succeeded", "Done")
    assert events_in(agent.http.get(path)) == kept
    assert events_in(agent.http.get(path, headers={"Last-Event-ID": "2"})) == kept[2:]


def test_a_session_keeps_its_history_with_images_until_it_is_deleted(agent, provider):
    image = f"data:image/png;base64,{PNG}"
    session = agent.run(READ, "A dot", task="What is this?", images=[image])["session_id"]
    agent.run("Blue", task="Its colour?", session_id=session)
    assert [m["role"] for m in provider.sent["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    assert provider.sent["messages"][1]["content"][1]["image_url"]["url"] == image
    assert len(agent.http.get(f"/agent/sessions/{session}").json()["messages"]) == 6
    assert [agent.http.delete(f"/agent/sessions/{session}").status_code for _ in range(2)] == [200, 404]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"task": " "}, (400, "invalid_input")),
        ({"tools": ["read_fle"]}, (400, "invalid_input")),
        ({"session_id": "../x"}, (400, "invalid_input")),
        ({"model": "nonesuch"}, (404, "unavailable_model")),
        ({"model": "openai:gpt-5.6"}, (403, "permission_denied")),
    ],
)
def test_a_bad_request_starts_no_run(agent, body, expected):
    before = agent.http.get("/agent/runs?limit=1").json()
    assert error_of(agent.http.post("/agent/run", json={"task": "Go"} | body)) == expected
    assert agent.http.get("/agent/runs?limit=1").json() == before


@pytest.mark.parametrize(
    "fields",
    [
        {"max_steps": 3.0, "max_tokens": 1e6, "max_seconds": 60},
        {"max_seconds": 59.5, "max_tokens": 2**63 - 1},
        dict.fromkeys(("images", "session_id", "tools", "max_steps", "max_seconds", "stream", "skills")),
        {"task": [{"type": "text", "text": "Go"}]},
        {"a_field_of_a_later_release": 1},
    ],
)
def test_whole_floats_nulls_parts_and_unknown_fields_are_accepted(agent, fields):
    assert agent.run("Done", **fields)["answer"] == "Done"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("task", None),
        ("task", 7),
        ("max_steps", 0),
        ("max_steps", 1.5),
        ("max_steps", True),
        ("max_seconds", 0),
        ("max_tokens", "9"),
        ("tools", "read_code_file"),
        ("session_id", ""),
        ("stream", 1),
    ],
)
def test_an_error_names_the_wrong_field(agent, field, value):
    response = agent.http.post("/agent/run", json={"task": "Go", "model": "lab:m", field: value})
    error = response.json()["error"]
    assert (response.status_code, error["param"]) == (400, field)
    assert f"`{field}`" in error["message"]


def test_an_answer_reaches_only_the_wait_that_it_names(agent):
    run = agent.run(call("ask_user", question="Which?"), "Done")
    assert agent.http.post(f"/agent/runs/{run['id']}/reply", json={"text": "This", "wait": 2}).status_code == 409
    assert agent.act(run, "reply", text="This", wait=1.0)["answer"] == "Done"


def test_a_tool_is_not_called_by_a_request_with_no_body(agent):
    assert error_of(agent.http.post("/agent/tools/list_files")) == (400, "invalid_input")
