"""Modes, failures, recoveries and budgets, with scripted models over HTTP."""

import pytest

from tests.support.agent import call, modes
from tests.support.provider import whole

READ = call("read_code_file", path="notes.txt")


def test_every_mode_and_one_model_call_for_each_step(agent, provider):
    run = agent.run(
        ["Let me look.", READ], call("run_python", code="print(6 * 7)"), call("ask_user", question="Which?"), "Done"
    )
    assert (run["status"], run["question"]) == ("needs_input", "Which?")
    run = agent.act(run, "reply", text="The first")
    assert (run["status"], run["answer"], run["question"]) == ("succeeded", "Done", None)
    assert modes(run) == ["REASON", "TOOL", "CODE", "CLARIFY", "FINAL"]
    assert (len(provider.requests), run["usage"]["total_tokens"]) == (4, 40)
    results = [message["content"] for message in provider.sent["messages"] if message["role"] == "tool"]
    assert [word in text for word, text in zip(("marmalade", "42", "The first"), results, strict=True)] == [True] * 3


def test_independent_calls_run_together(agent):
    run = agent.run([call("meet", name="a"), call("meet", name="b")], "Done")
    assert [step["observation"] for step in run["steps"]] == ["a", "b", "Done"]


@pytest.mark.parametrize(
    ("wrong", "failure", "action"),
    [
        (call("read_code_file", path="note.txt"), "missing_input", "insert_step"),
        (call("do_date_math", date="03/04/2024"), "parse_error", "retry"),
        (call("slow"), "timeout", "replan"),
        (call("read_code_file", path="../outside"), "policy_block", "replan"),
        (call("run_python", code="import absent"), "command_missing", "replan"),
        (call("run_python", code="import json; json.loads('{')"), "json_error", "retry"),
        (call("echo_even", number=3), "tool_error", "replan"),
    ],
)
def test_each_failure_has_its_class_and_recovery(agent, provider, wrong, failure, action):
    run = agent.run(wrong, "Done")
    step = run["steps"][0]
    assert (run["status"], step["failure"], step["recovery"]["action"]) == ("succeeded", failure, action)
    assert all(step["recovery"][key] for key in ("reason", "root_cause", "decision_quality", "fix_applied", "outcome"))
    told = provider.sent["messages"][-1]["content"]
    assert step["verdict"]["message"] in told and step["verdict"]["suggested_fix"] in told
    assert (run["steps"][1]["tool"] == "list_files") == ("notes.txt" in told) == (action == "insert_step")


def test_a_tool_with_retries_is_run_again_without_the_model(agent):
    step = agent.run(call("flaky"), "Done")["steps"][0]
    assert (step["observation"], step["failure"], step["recovery"]["action"]) == ("1", None, "retry")


def test_a_call_that_the_gateway_cannot_repair_is_a_step_that_fails(agent):
    assert modes(agent.run(call("invented"), call("invented"), "Done")) == [("REASON", "parse_error"), "FINAL"]


def test_the_same_failing_call_is_stopped_at_its_third_try(agent):
    run = agent.run(*[call("run_python", code="import time; print(time.time()); 1 / 0")] * 3, READ, "Done")
    first, second, third = (step["observation"].rpartition("\n")[2] for step in run["steps"])
    assert (run["status"], "keep failing" in run["question"], first != second == third) == ("needs_input", True, True)
    assert modes(agent.act(run, "reply", text="Read the notes"))[3:] == ["CLARIFY", "TOOL", "FINAL"]


@pytest.mark.parametrize("unattended", [False, True])
def test_four_failures_in_a_row_end_in_one_question(agent, unattended):
    wrong = [call("echo_even", number=number) for number in range(1, 15, 2)]
    run = agent.run(*wrong[:3], READ, *wrong[3:], "Never", unattended=unattended)
    assert (run["steps"][7]["recovery"]["action"], run["status"]) == ("ask", "failed" if unattended else "needs_input")
    assert "4 tries in a row" in (run["error"]["message"] if unattended else run["question"])


@pytest.mark.parametrize(("budget", "size"), [("max_steps", 3), ("max_tokens", 25), ("max_seconds", 0.2)])
def test_a_budget_ends_the_run(agent, provider, budget, size):
    run = agent.run(call("run_python", code="import time; time.sleep(0.2)"), **{budget: size})
    assert (run["status"], run["stop_reason"]) == ("failed", budget)
    assert len(provider.requests) <= 3


def test_long_results_and_histories_are_fitted_and_the_trace_keeps_them_whole(agent, provider):
    agent.write("notes.txt", "Start " + "x" * 150_000 + " end")
    too_long = whole({"error": {"message": "prompt is too long"}}, 400)
    run = agent.run(*[READ] * 8, too_long, "Done", task="The task itself")
    sizes = [len(asked.body) for asked in provider.requests]
    assert (run["answer"], len(run["steps"][0]["observation"])) == ("Done", 150_010)
    assert max(sizes) < 130_000 and sizes[-1] < sizes[-2]
    said = provider.sent["messages"]
    assert (said[1]["content"], said[2]["role"], said[-1]["content"][-3:]) == ("The task itself", "assistant", "end")


def test_a_small_model_is_offered_only_the_tools_that_fit(start_agent, provider):
    agent = start_agent('[profiles."lab:m"]\nmost_tools = 2')
    for task, expected in [
        ("What does notes.txt say?", "read_code_file"),
        ("The date 9 days after today", "do_date_math"),
    ]:
        agent.run("Done", task=task)
        offered = [tool["function"]["name"] for tool in provider.sent["tools"]]
        assert expected in offered and len(offered) <= 2


@pytest.mark.parametrize(
    ("task", "words"),
    [
        ("Walk through this workspace", "data.csv"),
        ("summarize notes.txt", "marmalade"),
        ("analyze data.csv", "mean 2.25"),
        ("Is the key 'port' in config.json?", "config.json:1"),
        ("find the string MARMALADE", "notes.txt:1"),
        ("Is the key retries in config.json?", "No, 'retries' was not found"),
    ],
)
@pytest.mark.parametrize("model", ["none", "aitk:down"])
def test_with_no_model_the_planner_does_common_tasks_and_says_so(agent, model, task, words):
    agent.write("data.csv", "\ufeffname;price\r\ntea;1,5\r\njam;3,0\r\n")
    agent.write("config.json", '{"port": 1}')
    run = agent.run(task=task, model=model)
    assert (run["status"], run["planner"]) == ("succeeded", True)
    assert words in run["answer"] and "planner" in run["answer"]


def test_a_task_beyond_the_planner_fails_with_the_cause(agent):
    assert "can only" in agent.run(task="Write a poem", model="none")["error"]["message"]
    assert agent.run(task="Write a poem", model="aitk:down")["error"]["code"] == "network_error"


def test_a_real_local_model_reads_a_file_and_computes_from_a_table(start_agent, models_dir):
    agent = start_agent(env={"HOBGATE_MODELS_DIR": models_dir})
    agent.write("notes.txt", "Buy eggs.\nThe secret word is marmalade.\n")
    run = agent.run(task="Read notes.txt and tell me the secret word.", model="default")
    assert (modes(run), run["planner"], "marmalade" in run["answer"]) == (["TOOL", "FINAL"], False, True)
    agent.write("pets.csv", "pet,weight\ncat,4\ndog,21.5\ndog,30\n")
    run = agent.run(task="What is the mean weight of the dogs in pets.csv?", model="default")
    assert ("25.75" in run["answer"], run["checked"]) == (True, True)
