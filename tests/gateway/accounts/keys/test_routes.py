"""Keys are managed over HTTP, and nobody escapes a limit or is locked out that way."""

import pytest

from tests.support.chats import save_chat, turn_of
from tests.support.openai_wire import says


def as_key(secret):
    return {"authorization": f"Bearer {secret}"}


def test_the_first_key_can_manage_the_others_and_cannot_lock_itself_out(start_gateway, lab, provider):
    provider.answer(says("Hi"))
    config = f'{lab}[profiles."lab:paid"]\ninput_price = 0.0\noutput_price = 1000.0\n'
    server = start_gateway(config=config, env={"HOBGATE_ALLOWED_ORIGINS": "*"})
    http = server.http
    assert http.get("/keys").json() == {"data": [], "own_id": None}
    for limited in ({}, {"scopes": ["admin"], "expires_at": 4e9}):
        assert http.post("/keys", json=limited).status_code == 409
    assert http.post("/keys", json={"scopes": ["admin"]}, headers={"origin": "https://app.example"}).status_code == 403
    save_chat(http, "early", turns=[turn_of("Before any key", "Yes")])
    answers = []

    def send_body_after_another_key_is_made():
        yield b'{"scopes": '
        answers.append(http.post("/keys", json={"name": "owner", "scopes": ["admin"]}, headers={"origin": server.url}))
        yield b'["admin"]}'

    assert http.post("/keys", content=send_body_after_another_key_is_made()).status_code == 401
    (first,) = answers
    assert (first.status_code, first.headers["cache-control"]) == (201, "no-store")
    assert http.get("/keys").status_code == 401
    http.headers.update(as_key(first.json()["key"]))
    assert [chat["title"] for chat in http.get("/chats").json()["data"]] == ["Before any key"]

    rights = {"name": "ci", "models": ["lab:*"], "budget": 5, "period": "week", "tokens_per_minute": 9000}
    made = http.post("/keys", json=rights | {"expires_at": 4e9}).json()
    assert server.chat("lab:paid", max_tokens=20, headers=as_key(made["key"])).is_success
    listing = http.get("/keys")
    owner, listed = listing.json()["data"]
    assert listed.items() >= (rights | {"scopes": ["chat"], "period_spent": pytest.approx(0.003)}).items()
    assert listing.json()["own_id"] == owner["id"]

    changed = http.patch(f"/keys/{made['id']}", json={"budget": None, "models": ["other:*"]}).json()
    assert (changed["budget"], changed["period"], changed["expires_at"]) == (None, None, 4e9)
    assert server.chat("lab:paid", headers=as_key(made["key"])).status_code == 403
    assert http.delete(f"/keys/{made['id']}").is_success
    assert server.chat("lab:paid", headers=as_key(made["key"])).status_code == 401
    assert http.delete("/keys/ci?forget=true").is_success
    assert http.delete("/keys/ci").status_code == 404

    assert http.delete("/keys/owner").status_code == http.delete(f"/keys/{owner['id']}").status_code == 409
    for change in ({"scopes": ["chat"]}, {"budget": 1}, {"remote": True}):
        assert http.patch("/keys/owner", json=change).status_code == 409
    assert http.patch("/keys/owner", json={"name": "me"}).is_success
    assert [key["name"] for key in http.get("/keys").json()["data"]] == ["me"]
    stored = [file.read_bytes() for file in server.home.rglob("*") if file.is_file()]
    assert not any(made["key"].encode() in data for data in [*stored, listing.content, server.log.encode()])


@pytest.mark.parametrize(
    "rights",
    [
        {"scopes": ("chat", "agent")},
        {"scopes": ("admin",), "budget": 0},
        {"scopes": ("admin",), "models": ("lab:*",)},
        {"scopes": ("admin",), "requests_per_minute": 100},
        {"scopes": ("admin",), "tokens_per_minute": 100},
        {"scopes": ("admin",), "expires_at": 4e9},
    ],
)
def test_a_key_with_a_limit_cannot_manage_keys(new_key, rights):
    client = new_key(**rights)
    own = f"/keys/{client.name}"
    replies = [client.get("/keys"), client.post("/keys"), client.patch(own, json={"budget": None}), client.delete(own)]
    assert [reply.status_code for reply in replies] == [403] * 4


def test_only_a_key_with_remote_models_can_allow_them(new_key):
    local, remote = new_key(scopes=("admin",)), new_key(scopes=("admin",), remote=True)
    assert local.post("/keys", json={"remote": True}).status_code == 403
    path = f"/keys/{local.post('/keys').json()['id']}"
    assert local.patch(path, json={"remote": True}).status_code == 403
    assert remote.patch(path, json={"remote": True}).json()["remote"]
    assert local.patch(path, json={"budget": 2}).json()["remote"]


def test_a_wrong_field_is_named(new_key):
    client = new_key(scopes=("admin",))
    wrong = {"name": " ", "budget": -1, "period": "day", "scopes": [], "models": ["\n"], "expires_at": 1e99, "budge": 1}
    for field, value in wrong.items():
        reply = client.post("/keys", json={field: value})
        assert (reply.status_code, reply.json()["error"]["param"]) == (400, field)
    assert "already" in client.post("/keys", json={"name": client.name}).json()["error"]["message"]
