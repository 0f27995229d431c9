"""Two processes have one workspace open, and the second dies."""

import threading

from tests.support.agent import call, modes, turn
from tests.support.measuring import ended, numbered, start
from tests.support.needs import eventually
from tests.support.provider import HANG, Reply


def start_two(start_agent):
    first = start_agent()
    first.http.get("/agent/runs")  # The first to use its jobs becomes executor 0.
    return first, start_agent()


def kill(agent):
    agent.server.process.kill()
    agent.server.stop()


def test_a_lone_server_goes_on_with_the_runs_of_a_dead_second_process(start_agent, provider):
    first, second = start_two(start_agent)
    cancelled = second.run(call("ask_user", question="Which?"))
    run = second.run(call("run_shell_command", command="echo once >> log"), call("ask_user", question="More?"), "Done")
    second.act(run, "approve", approve=True)
    kill(second)
    first.crash_and_restart()
    assert first.act(cancelled, "cancel")["status"] == "cancelled"
    first.crash_and_restart()  # The adopted steps must outlast the process that adopted them.
    run = first.act(run, "reply", text="No")
    assert (run["answer"], modes(run)) == ("Done", ["CODE", "CLARIFY", "FINAL"])
    assert (first.workspace / "log").read_text() == "once\n"
    assert len([asked for asked in provider.requests if len(asked.json["messages"]) > 2]) == 2


def test_a_running_server_adopts_a_run_unasked(start_agent, provider):
    first, second = start_two(start_agent)
    run = second.run(call("list_files"), Reply([HANG]), "Done", background=True)
    eventually(lambda: len(provider.requests) == 2, 60)
    kill(second)
    eventually(lambda: len(provider.requests) == 3, 60)
    assert modes(first.until(run, "succeeded")) == ["TOOL", "FINAL"]


def test_a_run_can_pass_back_to_its_first_executor_and_is_run_once(start_agent, provider):
    first, second = start_two(start_agent)
    run = second.run(call("ask_user", question="Which?"), call("ask_user", question="More?"), "Done")
    kill(second)
    assert first.act(run, "reply", text="This")["question"] == "More?"
    second.start()  # Its DBOS database still holds the run as it was before the adoption.
    assert second.http.post(f"/agent/runs/{run['id']}/reply", json={"text": "No"}).status_code == 409
    kill(first)
    run = second.act(run, "reply", text="No")
    assert (run["answer"], modes(run), len(provider.requests)) == ("Done", ["CLARIFY", "CLARIFY", "FINAL"], 3)


def test_an_adopted_evaluation_waits_for_the_run_that_it_had_started(start_agent, provider):
    first, second = start_two(start_agent)
    reached = threading.Event()
    provider.answer(turn(call("list_files")), lambda asked: reached.set() or Reply([HANG]), turn("0"))
    address = start(second.server, "/evaluations", model="lab:m", solver="agent", samples=numbered(1))
    assert reached.wait(60)
    kill(second)
    assert ended(first.server, address)["correct"] == 1
    assert (len(first.http.get("/agent/runs").json()["data"]), len(provider.requests)) == (1, 3)
