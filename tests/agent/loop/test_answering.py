"""A run checks its answer, tries again once, and says plainly what it could not confirm."""

import json

import pytest

from tests.support.agent import call, modes

READ = call("read_code_file", path="scores.txt")
SMALL = "[providers.tiny]\nbase_url = '{url}/v1'\nprofile = {{ most_tools = 3, constrained = true }}\n"
SMALL += "[profiles.coder]\nwrites_code = true\n"
SALES = "region,Total Sales,year\nNorth,10,2023\nNorth,15.5,2024\nSouth,30,2024\n"


@pytest.fixture(autouse=True)
def scores(agent):
    agent.write("scores.txt", "The correlation is -0.5512, says Marmalade.")


def last_message(provider):
    return provider.requests[-1].json["messages"][-1]["content"]


@pytest.mark.parametrize("answer", ["It is -0.55.", "Marmalade says so."])
def test_an_answer_that_a_tool_returned_is_checked(agent, answer):
    run = agent.run(READ, answer, task="What does scores.txt say?")
    assert (run["answer"], run["checked"], run["doubts"]) == (answer, True, [])


def test_an_invented_figure_goes_back_to_the_model_and_not_into_the_session(agent, provider):
    run = agent.run(READ, "It is 0.83.", "It is -0.55.", task="What does scores.txt say?", session_id="invented")
    assert (modes(run), run["answer"], run["checked"]) == (["TOOL", "REASON", "FINAL"], "It is -0.55.", True)
    assert last_message(provider).startswith("No tool returned 0.83.")
    again = agent.run("Still -0.55.", task="And in Spain?", session_id="invented")
    assert (again["answer"], again["doubts"]) == ("Still -0.55.", ["Only an earlier run's tools returned -0.55."])
    assert "0.83" not in json.dumps(provider.requests[-1].json)


@pytest.mark.parametrize(("max_steps", "requests"), [(30, 3), (2, 2)])
def test_a_figure_that_stays_invented_is_named_in_the_answer(agent, provider, max_steps, requests):
    run = agent.run(READ, "It is 0.83.", task="What does scores.txt say?", max_steps=max_steps)
    assert run["answer"] == "It is 0.83.\n\n(This answer failed its check. No tool returned 0.83.)"
    assert (run["status"], run["checked"], run["doubts"]) == ("succeeded", False, ["No tool returned 0.83."])
    assert len(provider.requests) == requests


def test_a_large_models_own_figure_beside_real_work_is_only_doubted(agent, provider):
    answer = "Marmalade's note is plain text, which Python 3.12 reads as UTF-8."
    run = agent.run(READ, answer, task="What does scores.txt say?")
    assert (run["answer"], run["doubts"], len(provider.requests)) == (answer, ["No tool returned 3.12, 8."], 2)


def test_an_invented_figure_is_not_excused_by_true_words_or_in_a_table_by_true_figures(agent):
    run = agent.run(READ, "The correlation is 0.83.", task="What does scores.txt say?")
    assert modes(run) == ["TOOL", "REASON", "FINAL"]
    agent.write("fares.csv", "fare\n17\n")
    run = agent.run(call("read_code_file", path="fares.csv"), "It is 17, or 0.83.", task="Describe fares.csv")
    assert modes(run) == ["TOOL", "REASON", "FINAL"]


def test_an_answer_with_no_tool_is_left_as_it_is_unless_the_task_names_a_file(agent, provider):
    run = agent.run("It is 1066.", task="When was the battle of Hastings?")
    assert (run["answer"], run["checked"], len(provider.requests)) == ("It is 1066.", False, 1)
    assert agent.run("It says hello.", task="What does scores.txt say?")["doubts"] == ["No tool has read scores.txt."]


def test_a_figure_from_made_up_data_is_not_checked(agent):
    agent.write("fares.csv", "fare\n1\n")
    run = agent.run(call("run_python", code="print(10 + 20)"), "It is 30.", task="Sum the fares in fares.csv")
    assert run["doubts"] == ["No tool has read fares.csv."]
    assert not agent.run(call("run_python", code="print(0.83)"), "0.83", task="Guess")["checked"]
    assert not agent.run(call("run_python", code="print(float('nan'))"), "It is nan.", task="Guess")["checked"]


def test_an_apology_that_repeats_an_error_is_not_checked(agent):
    run = agent.run(READ, call("read_code_file", path="absent.txt"), "Sorry, it does not exist.", task="Look")
    assert run["doubts"] == ["The answer states nothing that a tool returned."]


def test_a_file_that_was_asked_for_must_exist(agent):
    save = call("run_python", code="import os; open(os.environ['ARTIFACTS'] + '/out.md', 'w').close()")
    run = agent.run("Saved.", save, "Saved.", task="Write a greeting to out.md")
    assert (modes(run), run["checked"]) == (["REASON", "CODE", "FINAL"], True)
    assert agent.run("Here it is.", task="Plot y = x")["doubts"] == ["No plot was made."]


def test_an_asked_file_may_be_in_a_folder(agent):
    agent.write("src/notes.md", "Marmalade")
    run = agent.run(call("read_code_file", path="src/notes.md"), "It is there.", task="Create notes.md under src")
    assert (modes(run), run["checked"]) == (["TOOL", "FINAL"], True)


def test_a_model_that_was_denied_is_not_urged_to_try_again(agent, provider):
    write = call("write_file", path="new.md", content="Hello")
    run = agent.run(write, "Saved.", task="Write a greeting to new.md", unattended=True)
    assert (run["doubts"], len(provider.requests)) == (["The file new.md was not made."], 2)


def test_a_small_model_must_compute_and_then_fills_in_the_format(start_agent, provider):
    agent = start_agent(SMALL.format(url=provider.url))
    agent.write("my sales.csv", SALES)
    arguments = {"columns": ["Total Sales"], "statistics": ["mean"], "where": ["year = 2024"], "decimals": 1}
    task = "What is the mean of total sales in my sales.csv in 2024? Use one decimal. Answer as mean: <value>"
    describe = call("describe_columns", path="my sales.csv", **arguments)
    run = agent.run(describe, '{"mean": 22.8}', task=task, model="tiny:m")
    first, second = (request.json for request in provider.requests)
    schema = first["tools"][0]["function"]["parameters"]["properties"]
    assert (first["tool_choice"], schema["where"]) == ("required", {"const": ["year = 2024"]})
    assert list(second["response_format"]["json_schema"]["schema"]["properties"]) == ["mean"]
    assert (run["answer"], run["checked"]) == ("mean: 22.8", True)

    assert [tool["function"]["name"] for tool in second["tools"]] == ["describe_columns"]

    # Code is offered once an answer has failed.
    leaves_out_the_year = call("analyze_tabular_with_python", path="my sales.csv", code="df['Total Sales'].mean()")
    run = agent.run(describe, '{"mean": 99}', leaves_out_the_year, '{"mean": 18.5}', task=task, model="tiny:m")
    assert run["answer"] == "mean: 18.5"
    run = agent.run(leaves_out_the_year, '{"mean": 18.5}', task=f"With pandas: {task}", model="tiny:m")
    assert (run["answer"], run["checked"]) == ("mean: 18.5", False)
    assert run["doubts"] == ["No call used the column 'year'.", "No call used the question's number 2024."]

    agent.write("debts.csv", "debt\n-51032080.714\n")
    describe = call("describe_columns", path="debts.csv", columns=["debt"], statistics=["sum"])
    run = agent.run(describe, "It is -510320.81.", task="What is the sum of debt in debts.csv?", model="tiny:m")
    assert (run["answer"], run["checked"]) == ("It is -51032080.71.", False)
    assert run["doubts"] == ["The model wrote -510320.81, which is corrected to -51032080.71."]
    agent.write("debts.csv", "debt\n-0.051\n")
    task = "Is the sum of debt in debts.csv within 0.05 of zero?"
    assert agent.run(describe, "Not within 0.05.", task=task, model="tiny:m")["answer"] == "Not within 0.05."

    # A model that writes code must try that after a doubted answer, which stands if the next one is worse.
    task = "What is the mean of total sales in my sales.csv, once refunds are deducted?"
    describe = call("describe_columns", path="my sales.csv", columns=["Total Sales"], statistics=["mean"])
    code = call("analyze_tabular_with_python", path="my sales.csv", code="df['Total Sales'].mean() - 1")
    for second_answer, kept in [("It is 17.5.", "It is 17.5."), ("It is 99.", "It is 18.5.")]:
        run = agent.run(describe, "It is 18.5.", code, second_answer, task=task, model="tiny:coder")
        assert (run["answer"], run["checked"]) == (kept, False)
        retry = provider.requests[-2].json
        assert (retry["tool_choice"], len(retry["tools"])) == ("required", 1)
    broken = [call("analyze_tabular_with_python", path="my sales.csv", code=text) for text in ("df[", "df(", "df{")]
    turns = [describe, "It is 18.5.", *broken, "Sorry, I could not run it."]
    assert agent.run(*turns, task=task, model="tiny:coder")["answer"] == "It is 18.5."
    # An answer after that retry is never checked, even if nothing else is wrong with it.
    task = "What is the mean of total sales in my sales.csv in 2024?"
    code = call("analyze_tabular_with_python", path="my sales.csv", code="df[df.year == 2024]['Total Sales'].mean()")
    describe = call(
        "describe_columns", path="my sales.csv", columns=["Total Sales"], statistics=["mean"], where=["year = 2024"]
    )
    run = agent.run(describe, "It is 99.", code, "It is 22.75.", task=task, model="tiny:coder")
    assert run["doubts"] == ["The model answered again with its own code, after a doubted answer."]

    agent.write("links.csv", "link,hits\nftp://ann:hunter2hunter2hunter2@example.com,1\n")
    plot = call("make_plot", path="links.csv", y="hits", file_name="hits.png")
    run = agent.run(plot, "Saved.", task="Plot hits in links.csv and save it as hits.png", model="tiny:m")
    assert ([artifact["name"] for artifact in run["artifacts"]], run["checked"]) == (["hits.png"], True)
    agent.run("It is 1.", task="With code, find the mean of hits in links.csv", model="tiny:m", max_steps=1)
    offered = json.dumps(provider.requests[-1].json["tools"])
    assert "ftp://" in offered
    assert "hunter2" not in offered
