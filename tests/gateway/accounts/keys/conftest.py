"""This module starts one server that the tests of keys' limits share, and makes keys for it."""

import time

import httpx
import pytest

from gateway.accounts.keys.key import Key, hash_secret, new_id, new_secret
from gateway.accounts.keys.store import KeyStore
from tests.support.gateway import TLS, Gateway
from tests.support.openai_wire import says

CONFIG = """
[server]
keep_alive_seconds = 0.05
[providers.lab]
base_url = "{url}/v1"
retries = 0
[providers.claude-lab]
protocol = "anthropic"
base_url = "{url}"
api_key_env = "SOME_KEY"
like = "claude"
retries = 0
[profiles."lab:paid"]
input_price = 0.0
output_price = 1000.0
[profiles."lab:reader"]
input_price = 10.0
output_price = 10.0
[profiles."claude-lab:*"]
input_price = 0.0
output_price = 1000.0
"""


@pytest.fixture(scope="package")
def limited_server(tmp_path_factory, session_provider):
    config = CONFIG.format(url=session_provider.url)
    server = Gateway(tmp_path_factory.mktemp("limits"), config=config, env={"SOME_KEY": "test-some-key"})
    yield server
    server.stop()


class KeyClient(httpx.Client):
    """This client sends a new key with the given rights. `name` is the key's name and its id."""

    def __init__(self, server, **rights):
        secret = new_secret()
        self.name = new_id()
        self.store = KeyStore(server.home)
        self.store.add(Key(id=self.name, name=self.name, created_at=0, **rights), hash_secret(secret.encode()))
        time.sleep(0.03)
        super().__init__(base_url=server.url, headers={"x-api-key": secret}, timeout=60, trust_env=False, verify=TLS)

    def chat(self, model="lab:m", content="Hello", **fields):
        body = {"model": model, "messages": [{"role": "user", "content": content}], **fields}
        return self.post("/v1/chat/completions", json=body)

    def read_key(self):
        """Return the stored key, once the server has saved what it has spent."""
        self.get("/usage")
        return next(key for key in self.store.all() if key.id == self.name)


@pytest.fixture
def new_key(limited_server, provider):
    provider.answer(says("Hi"))
    return lambda **rights: KeyClient(limited_server, **rights)
