"""This test checks that a cluster's nodes share the console's chats, and the keys that are made in it."""

from tests.support.chats import add_image, save_chat, turn_of
from tests.support.gateway import run_command
from tests.support.openai_wire import says


def test_chats_are_migrated_and_nodes_share_them_and_their_keys(cluster, start_node, tmp_path, provider):
    alone = start_node({}, home="alone")
    image = add_image(alone.http, b"\0\xff")
    save_chat(alone.http, "one", turns=[turn_of("Über\0all", "Ja", [image])])
    alone.server.stop()
    assert "chats (1)" in run_command(tmp_path / "alone", "migrate", env=cluster).stdout
    first, second = start_node(cluster), start_node(cluster)
    assert [chat["id"] for chat in second.http.get("/chats?search=ÜBER").json()["data"]] == ["one"]
    assert second.http.get(f"/chats/images/{image}").content == b"\0\xff"
    content = second.http.get("/chats/one").json()["content"]
    assert content["turns"][0]["text"] == "Über\0all"
    assert save_chat(second.http, "one", "r2", ["r1"], **content).status_code == 200
    assert save_chat(first.http, "one", "r3", ["r1"]).status_code == 409
    second.http.delete("/chats/one")
    assert first.http.get(f"/chats/images/{image}").status_code == 404
    assert not list(first.server.home.glob("chats.db*"))

    save_chat(first.http, "early", turns=[turn_of("Before any key", "Yes")])
    assert second.http.get("/keys").json() == {"data": [], "own_id": None}
    owner = first.http.post("/keys", json={"name": "owner", "scopes": ["admin"]}).json()
    assert second.http.post("/keys", json={"scopes": ["admin"]}).status_code == 401
    for node in (first, second):
        node.http.headers["x-api-key"] = owner["key"]
    assert [chat["id"] for chat in second.http.get("/chats").json()["data"]] == ["early"]
    made = second.http.post("/keys", json={"name": "ci", "budget": 5, "period": "week"}).json()
    as_made = {"x-api-key": made["key"]}
    provider.answer(says("Hi"))
    assert first.server.chat("lab:paid", max_tokens=20, headers=as_made).is_success
    assert first.http.patch("/keys/ci", json={"budget": 0}).json()["period_spent"] == 0.003
    assert second.server.chat("lab:paid", "Again", headers=as_made).status_code == 403
    assert second.http.delete("/keys/%00").status_code == 404
    assert second.http.delete("/keys/ci").is_success
    assert first.server.chat("lab:m", headers=as_made).status_code == 401
    listed = [(key["name"], key["revoked"], key["spent"]) for key in first.http.get("/keys").json()["data"]]
    assert listed == [("owner", False, 0), ("ci", True, 0.003)]
