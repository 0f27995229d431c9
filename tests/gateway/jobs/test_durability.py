"""Runs and their database survive a server that is killed, and started again."""

import sqlite3
import time
from contextlib import closing

from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from gateway.storage.sql.database import Database, sqlite_engine
from gateway.storage.sql.tables import metadata
from tests.support.agent import call, modes, turn
from tests.support.needs import eventually
from tests.support.openai_wire import message_of
from tests.support.provider import HANG, Reply


def test_a_run_that_is_killed_at_each_step_finishes_and_repeats_nothing(start_agent, provider):
    agent = start_agent()
    notes = agent.write("notes.txt", "First")
    replies = [
        call("read_code_file", path="notes.txt"),
        call("run_shell_command", command="echo once >> log"),
        call("ask_user", question="More?"),
        "Done",
    ]
    # The model hangs the first time that it is asked for each step.
    agent.script(*(reply for said in replies for reply in (Reply([HANG]), turn(said))))
    run = agent.run(background=True)

    def crash_in_model_call(number):
        eventually(lambda: len(provider.requests) == number, 60)
        notes.write_text(f"Changed {number}" if number > 1 else "First")
        agent.crash_and_restart()

    crash_in_model_call(1)
    crash_in_model_call(3)
    waiting = agent.until(run, "waiting_approval")
    agent.crash_and_restart()
    assert agent.read(run) == waiting
    agent.act(run, "approve", approve=True)
    crash_in_model_call(5)
    agent.until(run, "needs_input")
    agent.server.stop()  # A clean stop loses nothing either.
    agent.start()
    agent.act(run, "reply", text="No")
    crash_in_model_call(7)
    run = agent.until(run, "succeeded", "failed")
    assert (modes(run), run["answer"], run["usage"]["total_tokens"]) == (
        ["TOOL", "CODE", "CLARIFY", "FINAL"],
        "Done",
        40,
    )
    assert (run["steps"][0]["observation"], provider.sent["messages"][3]["content"]) == ("First", "First")
    assert ((agent.workspace / "log").read_text(), len(provider.requests)) == ("once\n", 8)
    assert len(agent.http.get(f"/agent/sessions/{run['session_id']}").json()["messages"]) == 8


def test_a_side_effect_that_was_cut_off_is_reported_and_not_run_again(start_agent):
    agent = start_agent('[agent]\napproved_tools = ["run_shell_command"]')
    run = agent.run(call("run_shell_command", command="echo half >> log; sleep 60"), "Done", background=True)
    eventually((agent.workspace / "log").exists, 60)
    agent.crash_and_restart()
    assert "half done" in agent.until(run, "needs_input")["question"]
    assert agent.act(run, "reply", text="No", background=False)["status"] == "succeeded"
    assert (agent.workspace / "log").read_text() == "half\n"


def test_a_second_server_leaves_the_firsts_runs_alone(start_agent, provider):
    first = start_agent()
    run = first.run(call("ask_user", question="Which?"), "Done")
    second = start_agent()
    assert second.http.post(f"/agent/runs/{run['id']}/reply", json={"text": "This"}).status_code == 409
    assert (first.act(run, "reply", text="This")["answer"], len(provider.requests)) == ("Done", 2)


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path):
    Database(tmp_path / "state.db").close()
    engine = sqlite_engine(tmp_path / "state.db")
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_a_database_from_a_newer_release_is_named_and_left_alone(start_agent, tmp_path):
    (tmp_path / "home").mkdir()
    Database(tmp_path / "home" / "hobgate.db").close()
    with closing(sqlite3.connect(tmp_path / "home" / "hobgate.db", isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '999'")
    assert "newer Hobgate" in message_of(start_agent().http.get("/agent/runs"))


def test_a_database_of_the_first_format_opens_whole(start_agent, tmp_path):
    def first_format(connection):
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "gateway.storage.sql:migrations")
        command.upgrade(config, "1")

    (tmp_path / "home").mkdir()
    file = tmp_path / "home" / "hobgate.db"
    Database(file, first_format).close()
    row = (
        "run_old",
        "run",
        "e",
        "succeeded",
        str((tmp_path / "work").resolve()),
        "{}",
        '{"answer": "Kept"}',
        time.time(),
    )
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    agent = start_agent()
    assert agent.read({"id": "run_old"})["answer"] == "Kept"
    assert agent.http.post("/prompts", json={"name": "new", "text": "Hi"}).json()["version"] == 1
