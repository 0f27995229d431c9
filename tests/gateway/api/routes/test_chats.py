"""These tests check who can read `/chats`, its guard against overwriting, and its limits."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from adapters.errors import GatewayError
from gateway.chats import queries
from gateway.chats.chat import Content, Draft, Save
from gateway.chats.tables import SCHEMA
from gateway.storage.sql.blocking import open_database
from tests.support.chats import add_image, save_chat, turn_of
from tests.support.gateway import TLS, Gateway, run_command


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    """Return a client for each of four keys of one server."""
    folder = tmp_path_factory.mktemp("chats")
    flags = {"ann": ["--rate-limit", "1"], "bob": [], "agent": ["--scope", "agent"]}
    keys = {name: run_command(folder, "keys", "create", name, *flags[name]).stdout.strip() for name in flags}
    server = Gateway(folder, env={"HOBGATE_API_KEY": "open-sesame"})
    options = {"base_url": server.url, "timeout": 60, "trust_env": False, "verify": TLS}
    keys["server"] = "open-sesame"
    made = {name: httpx.Client(headers={"authorization": f"Bearer {key}"}, **options) for name, key in keys.items()}
    yield made
    for client in made.values():
        client.close()
    server.stop()


def list_titles(client, **query):
    return [chat["title"] for chat in client.get("/chats", params=query).json()["data"]]


def test_chats_are_listed_searched_renamed_and_deleted_by_their_key_alone(clients):
    ann = clients["ann"]
    image = add_image(ann, b"a picture")
    save_chat(ann, "one", turns=[turn_of("Die  Straße\nist 100% naß", "It is\0 wet", [image])])
    save_chat(ann, "two", draft={"text": "Half a thought", "images": [image]})
    save_chat(ann, "empty")
    assert list_titles(ann) == ["Half a thought", "Die Straße ist 100% naß"]
    assert list_titles(ann, search="WET strasse") == list_titles(ann, search="%") == list_titles(ann, offset=1)
    assert list_titles(ann, search="_") == []
    assert ann.get("/chats?limit=1").json()["has_more"] is True

    for other in (clients["bob"], clients["server"]):
        assert list_titles(other, search="wet") == []
        tries = [other.get("/chats/one"), other.delete("/chats/one"), other.patch("/chats/one", json={"title": "x"})]
        assert {reply.status_code for reply in [*tries, other.get(f"/chats/images/{image}")]} == {404}
        assert save_chat(other, "one", draft={"images": [image]}).json()["missing_images"] == [image]
        other.delete("/chats/one")
    assert clients["agent"].get("/chats").status_code == 403

    ann.patch("/chats/one", json={"title": "Weather"})
    content = ann.get("/chats/one").json()["content"]
    assert content["turns"][0]["replies"][0]["text"] == "It is\0 wet"
    assert save_chat(ann, "one", "r2", ["r1"], **content).json()["title"] == "Weather"
    assert list_titles(ann, search="weather") == ["Weather"]

    ann.delete("/chats/one")
    served = ann.get(f"/chats/images/{image}")
    assert served.content == b"a picture"
    assert served.headers["content-security-policy"].startswith("sandbox")
    save_chat(ann, "two", "r2", ["r1"], draft={"text": "No image now"})
    assert ann.get(f"/chats/images/{image}").status_code == 404
    # None of that counted towards the key's one request a minute.
    assert [ann.get("/usage").status_code for _ in range(2)] == [200, 429]


def test_a_save_replaces_only_a_revision_that_its_sender_names(clients):
    bob = clients["bob"]
    save_chat(bob, "raced", draft={"text": "First"})
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda n: save_chat(bob, "raced", f"tab{n}", ["r1"], draft={"text": f"tab{n}"}), range(6))
        )
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409, 409, 409]
    stored = bob.get("/chats/raced").json()
    assert stored["content"]["draft"]["text"] == stored["revision"]
    assert save_chat(bob, "raced", "again").status_code == 409
    # A sender whose answer was lost names both the revisions that the server may hold.
    assert save_chat(bob, "raced", "next", ["r1", stored["revision"]]).status_code == 200
    bob.delete("/chats/raced")
    assert save_chat(bob, "raced", "late", ["next"]).status_code == 409


def test_a_long_first_message_is_cut_between_words_for_its_title(clients):
    for text, title in (("lighthouse " * 9, " ".join(["lighthouse"] * 5) + "…"), ("灯" * 99, "灯" * 59 + "…")):
        assert save_chat(clients["bob"], "long", draft={"text": text}).json()["title"] == title


def test_bad_input_is_refused_with_its_cause(clients):
    bob = clients["bob"]
    png = {"content-type": "image/png"}
    cases = [
        (save_chat(bob, "a.b"), 400, "id"),
        (save_chat(bob, "bad", draft={"images": ["../x"]}), 400, "content.draft.images"),
        (save_chat(bob, "bad", turns=[{"text": ""}] * 1001), 400, "content.turns"),
        (save_chat(bob, "bad", draft={"text": "x" * 8_000_001}), 413, "8 MB"),
        (bob.patch("/chats/bad", json={"title": " "}), 400, "blank"),
        (bob.post("/chats/images", content=b"<p>", headers={"content-type": "text/html"}), 415, "image/png"),
        (bob.post("/chats/images", content=b"", headers=png), 400, "empty"),
        (bob.post("/chats/images", content=bytes(20_000_001), headers=png), 413, "20 MB"),
    ]
    for reply, status, cause in cases:
        assert reply.status_code == status
        assert cause in reply.json()["error"]["message"]
    half_pair = b'{"revision": "r1", "content": {"draft": {"text": "Cut \\ud83d"}}}'
    assert bob.put("/chats/cut", content=half_pair).json()["title"] == "Cut \ufffd"


def test_an_owner_has_limited_room_and_leftovers_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(queries, "MAX_CHATS_PER_OWNER", 2)
    monkeypatch.setattr(queries, "MAX_BYTES_PER_OWNER", 1000)
    with open_database(tmp_path, None, SCHEMA).transaction() as connection:
        own = queries.ChatQueries(connection, "ann")
        used = own.add_image("image/png", b"used")
        own.add_image("image/png", b"unused")
        own.save_chat("kept", Save(Content(draft=Draft(images=[used])), "r1"))
        own.save_chat("empty", Save(Content(), "r1"))
        with pytest.raises(GatewayError, match="2 chats"):
            own.save_chat("third", Save(Content(), "r1"))
        with pytest.raises(GatewayError, match="would pass"):
            own.add_image("image/png", bytes(900))
        queries.ChatQueries(connection, "bob").add_image("image/png", bytes(900))

        monkeypatch.setattr(queries, "MAX_UNUSED_SECONDS", -1)
        own.save_chat("third", Save(Content(), "r1"))
        assert own.read_image(used) == ("image/png", b"used")
        with pytest.raises(GatewayError, match="no image"):
            own.read_image(hashlib.sha256(b"unused").hexdigest())
