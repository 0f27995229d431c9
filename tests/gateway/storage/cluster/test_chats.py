"""This test checks that a cluster's nodes share the console's chats."""

from tests.support.chats import add_image, save_chat, turn_of
from tests.support.gateway import run_command


def test_chats_are_migrated_and_nodes_share_them_without_overwriting(cluster, start_node, tmp_path):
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
