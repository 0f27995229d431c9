"""Redaction removes secrets, and changes nothing else."""

import json

import pytest

from gateway.config.redaction import Redactor
from tests.support.openai_wire import says

WITHOUT_SECRETS = [
    '{"site":"https://acme.com","email":"bob@acme.com"}',
    '{"sites":["https://acme.com"],"email":"bob@acme.com"}',
    "{'site':'https://acme.com','email':'bob@acme.com'}",
    r"https://acme.com\nmailto:bob@acme.com",
    "https://acme.com\nbob@acme.com",
    "https://acme.com,bob@acme.com",
    "https://acme.com:8443,bob@acme.com",
    "https://acme.com;mailto:bob@acme.com",
    "|https://acme.com:8443|bob@acme.com|",
    "https://acme.com?to=mailto:bob@acme.com",
    "https://acme.com#mailto:bob@acme.com",
    "https://acme.com<br>Email:bob@acme.com",
    "[Acme](https://acme.com):bob@acme.com",
    "https://registry.example/@scope/package@1.0",
    "ssh://git@code.example/acme/site.git",
    "https://firstname.lastname@code.example/site.git",
    'f"postgresql://{user}:{password}@{host}/shop"',
    "postgresql://${DB_USER}:${DB_PASSWORD}@db/shop",
    "https://oauth2:$CI_TOKEN@code.example",
    "amqp://%s:%s@%s",
    "{'https://acme.com':'bob@acme.com'}",
    "['http://localhost:8080','bob@acme.com']",
    "http://localhost:8080?to=bob@acme.com",
]


@pytest.mark.parametrize("text", WITHOUT_SECRETS)
def test_text_without_a_secret_is_unchanged(text):
    assert Redactor(["lab-0123456789"])(text) == text


@pytest.mark.parametrize(
    "login",
    [
        "bob:hunter2",
        ":hunter2",
        "bob:123456",
        "bob:p%40ss,w;o(r)d!$",
        "bob:p@ssword",
        "bob@acme.com:hunter2",
        "${DB_USER}:hunter2",
        "0123456789abcdef0123",
        "0123456789abcdef0123:",
        "glpat-AbCdEfGhIjKlMnOpQrSt",
        "app:Winter#2026",
        "app:Wh?tever9",
        "app:it's|<mine>",
        "CORP\\bob:hunter22",
        "o'brien:hunter22",
        ":2026;Winter",
    ],
)
def test_a_login_in_a_url_is_redacted_and_its_neighbours_are_kept(login):
    assert Redactor([])(f"redis://{login}@db:6379,bob@acme.com") == "redis://[redacted]@db:6379,bob@acme.com"


@pytest.mark.parametrize("piece", ["a", "://", "://a:", "a@", "a:", "{", "1"])
def test_a_long_text_is_scanned_to_its_end(piece):
    """A pattern that took quadratic time would need hours for these."""
    text = f"https://{piece * 500_000}@ https://bob:hunter2@db"
    assert Redactor([])(text).endswith(" https://[redacted]@db")


def test_a_short_token_in_a_providers_address_is_not_shown(start_gateway, provider):
    address = provider.url.replace("://", "://opensesame@")
    config = f'[providers.lab]\nbase_url = "{address}/v1"\n[log]\nprompts = true\n'
    server = start_gateway(config=config)
    provider.answer(says("Hi"))
    server.chat("lab:m", f"Is {address} up? Say opensesame.")
    logged = server.http.get("/usage/requests").text
    assert "Is http://[redacted]@" in logged
    assert "Say opensesame." in logged


def test_a_recording_keeps_json_in_a_reply_whole(start_gateway, lab, provider, tmp_path):
    provider.answer(says(WITHOUT_SECRETS[1]))
    start_gateway("--record", tmp_path / "tape", config=lab).chat("lab:m")
    reply = start_gateway("--replay", tmp_path / "tape").chat("lab:m").json()
    assert reply["choices"][0]["message"]["content"] == WITHOUT_SECRETS[1]


def test_a_recording_whose_prompt_lost_too_much_to_redaction_still_replays(start_gateway, lab, provider, tmp_path):
    provider.answer(says("Kept"))
    start_gateway("--record", tmp_path / "tape", config=lab).chat("lab:m", WITHOUT_SECRETS[0])
    (file,) = (tmp_path / "tape").iterdir()
    exchange = json.loads(file.read_bytes())
    exchange["request"]["messages"][0]["content"] = '{"site":"https://[redacted]@acme.com"}'  # As 0.1.0 wrote it.
    file.write_text(json.dumps(exchange))
    reply = start_gateway("--replay", tmp_path / "tape").chat("lab:m", WITHOUT_SECRETS[0]).json()
    assert reply["choices"][0]["message"]["content"] == "Kept"
