"""A server reads what another has stored, on each backend and after `hobgate migrate`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent import call
from tests.support.gateway import run_command
from tests.support.measuring import ECHO, measure, numbered
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, completion, error_of, message_of, says, tool
from tests.support.provider import HANG, sse, whole
from tests.support.state import assert_holds, fill


def use_key(nodes, env, *flags):
    key = run_command(nodes[0].server.folder, "keys", "create", *flags, env=env).stdout.strip()
    for node in nodes:
        node.http.headers["x-api-key"] = key


@pytest.mark.parametrize("backend", ["sqlite", "postgres", "migrated"])
def test_what_one_server_stores_the_next_one_has(request, start_node, backend):
    shared = {} if backend == "sqlite" else request.getfixturevalue("cluster")
    first = start_node(shared if backend == "postgres" else {}, "first")
    stored = fill(first, shared if backend == "postgres" else {})
    if backend == "migrated":
        assert "Stop it first" in run_command(first.server.folder, "migrate", env=shared).stderr
    first.server.stop()
    if backend == "migrated":
        copied = json.loads(run_command(first.server.folder, "migrate", "--json", env=shared).stdout)
        assert (copied["keys"], copied["interrupted"], copied["passages"]) == (1, 1, 2)
        assert "Use an empty one" in run_command(first.server.folder, "migrate", env=shared).stderr
    assert_holds(start_node(shared, "second" if shared else "first"), stored, runs_go_on=backend != "migrated")


def test_two_nodes_share_caches_reasoning_and_limits(cluster, start_node, provider):
    nodes = [start_node(cluster, config='[profiles."lab:deep"]\nreasoning_history = "required"\n') for _ in "ab"]
    a, b = nodes
    provider.answer(says("Hi"))
    a.server.chat("lab:m")
    a.http.get("/probes/lab:m")
    eventually(lambda: b.http.get("/probes").json()["data"] and b.http.get("/cache").json()["entries"])
    assert b.server.chat("lab:m").headers["x-hobgate-cache"] == "hit"
    assert b.http.delete("/cache").json() == {"removed": 1}

    calls = [{"id": "theirs", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
    provider.answer(whole(completion(None, reasoning_content="Because", tool_calls=calls)))
    (tool_call,) = a.server.chat("lab:deep", tools=[tool("f")]).json()["choices"][0]["message"]["tool_calls"]
    turns = [
        {"role": "assistant", "tool_calls": [tool_call]},
        {"role": "tool", "tool_call_id": tool_call["id"], "content": "1"},
    ]
    b.server.chat("lab:deep", messages=turns, tools=[tool("f")])
    assert provider.sent["messages"][0]["reasoning_content"] == "Because"

    use_key(nodes, cluster, "--rate-limit", "3")
    assert [node.http.get("/v1/models").status_code for node in nodes * 2] == [200, 200, 200, 429]

    def uses_its_limit(request):
        return whole(completion() | {"usage": {"prompt_tokens": 5, "completion_tokens": request.json["max_tokens"]}})

    provider.answer(uses_its_limit)
    use_key(nodes, cluster, "--budget", "0.35", "--period", "month")
    with ThreadPoolExecutor(20) as threads:
        replies = threads.map(lambda n: nodes[n % 2].server.chat("lab:paid", f"q{n}", max_tokens=100), range(20))
        assert sorted(reply.status_code for reply in replies) == [200] * 4 + [403] * 16

    use_key(nodes, cluster, "team", "--token-limit", "1000")
    with ThreadPoolExecutor(10) as threads:
        replies = threads.map(
            lambda n: nodes[n % 2].server.chat("lab:m", f"q{n}", max_tokens=295, user="ann"), range(10)
        )
        assert sorted(reply.status_code for reply in replies) == [200] * 3 + [429] * 7
    refused = a.server.chat("lab:m", max_tokens=295)
    assert "900 are used, 0 are set aside" in message_of(refused)
    assert 30 < int(refused.headers["retry-after"]) <= 60
    b.http.get("/usage")
    (row,) = a.http.get("/usage?group_by=key,user&user=ann").json()["data"]
    assert (row["key"], row["requests"], row["completion_tokens"]) == ("team", 10, 885)
    assert "ann" in [row["user"] for row in a.http.get("/usage/requests").json()["data"]]
    run_command(a.server.folder, "keys", "update", "team", "--expires", "2020-01-01", env=cluster)
    assert all("expired" in message_of(node.server.chat("lab:m")) for node in nodes)
    assert error_of(a.http.get("/v1/models", headers={"x-api-key": "wrong"})) == (401, "permission_denied")


def test_any_node_serves_any_run(cluster, start_node, provider):
    nodes = [start_node(cluster) for _ in "ab"]
    for starter, other in (nodes, nodes[::-1]):
        starter.script(call("ask_user", question="Which?"), call("run_shell_command", command="echo hi"), "Done")
        run = starter.run()
        with other.http.stream("GET", f"/agent/runs/{run['id']}/events") as events:
            assert other.act(run, "reply", text="That")["status"] == "waiting_approval"
            assert starter.act(run, "approve", approve=True)["answer"] == "Done"
            assert '"succeeded"' in [line for line in events.iter_lines() if line.startswith("data:")][-1]
        provider.reset()
        provider.answer(sse(chunk(content="Hm"), HANG))
        run = starter.run(background=True, stream=True)
        eventually(lambda: provider.requests)
        assert other.act(run, "cancel")["status"] == "cancelled"
        assert provider.caller_left.wait(15)
    provider.answer(ECHO)
    models = (f"lab:try-{number}" for number in range(100))

    def is_shared():  # A sample goes to whichever node looks first.
        model = next(models)
        job = measure(nodes[0].server, "/evaluations", model=model, samples=numbered(12))
        assert job["correct"] == 12
        return all(f'"{model}"' in node.http.get("/metrics").text for node in nodes)

    eventually(is_shared, 120)
    assert error_of(nodes[0].http.get("/agent/runs/%00"))[0] in (400, 404)
