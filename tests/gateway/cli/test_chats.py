"""`hobgate chats` reaches the chats that a change of keys has put out of every key's reach."""

import json

from typer.testing import CliRunner

from gateway.chats.chat import Content, Draft, Save
from gateway.chats.queries import ChatQueries
from gateway.chats.tables import SCHEMA
from gateway.cli.commands import app
from gateway.storage.sql.blocking import open_database


def test_chats_follow_a_first_key_its_replacement_and_its_removal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = open_database(tmp_path, None, SCHEMA)

    def run(*arguments, answer=""):
        return CliRunner().invoke(app, arguments, input=answer, env={"HOBGATE_HOME": str(tmp_path)})

    def save(owner, text):
        with database.transaction() as connection:
            own = ChatQueries(connection, owner)
            images = [own.add_image("image/png", data) for data in (b"shared", text.encode())]
            own.save_chat("same-id", Save(Content(draft=Draft(text, images)), "r1"))

    def list_owners():
        return [(owner["key"], owner["chats"]) for owner in json.loads(run("chats", "list", "--json").stdout)["data"]]

    save("", "Before any key")
    first = run("keys", "create", "ann", "--json")
    first_id = json.loads(first.stdout)["id"]
    assert f"hobgate chats move none {first_id}" in first.stderr
    save(first_id, "With the key")
    assert list_owners() == [("(no stored key)", 1), ("ann", 1)]
    run("chats", "move", "none", "ann")

    assert f"hobgate chats move {first_id}" in run("keys", "revoke", "ann").stderr
    assert "No key" in str(run("chats", "move", "none", "ann").exception)
    second_id = json.loads(run("keys", "create", "ann", "--json").stdout)["id"]
    assert "Several keys" in str(run("chats", "delete", "ann", "--yes").exception)
    run("chats", "move", "ann", "ann")
    run("keys", "revoke", "ann", "--forget")
    assert list_owners() == [("(removed)", 2)]

    run("chats", "move", second_id, "none")
    with database.transaction() as connection:
        own = ChatQueries(connection, "")
        listed = own.list_chats("", 10, 0)["data"]
        assert [chat["title"] for chat in listed] == ["With the key", "Before any key"]
        own.delete_chat(listed[0]["id"])
        draft = json.loads(bytes(own.read_chat(listed[1]["id"])["content"]))["draft"]
        assert [own.read_image(image)[1] for image in draft["images"]] == [b"shared", b"Before any key"]

    run("chats", "delete", "none", answer="n\n")
    assert list_owners() == [("(no stored key)", 1)]
    run("chats", "delete", "none", answer="y\n")
    assert list_owners() == []
