import itertools

import pytest

from tests.support.gateway import NOWHERE, Gateway
from tests.support.pools import KEYS, NO_CACHE

ALIASES = """
[aliases]
weighted = { models = ["lab:a", "lab:b"], weights = [3, 1] }
"even*" = { models = ["lab:a", "lab:b", "lab:c"], strategy = "round-robin" }
pair = { models = ["lab:a", "lab:b"] }
obstructed = { models = ["shut:m", "lab:a", "unset:m", "lab:limited", "lab:b"] }
patient = { models = ["patient:limited", "patient:a"] }
busy = { models = ["lab:a", "lab:b"], strategy = "least-busy" }
lacking = { models = ["lab:missing", "lab:a"], strategy = "least-busy" }
fast = { models = ["lab:slow", "lab:quick"], strategy = "fastest" }
cheap = { models = ["far:unknown", "far:gpt-4o", "far:penny", "lab:free"], strategy = "cheapest" }
growing = ["lab:small", "lab:large"]
outgrown = ["lab:small", "unset:m"]
plain = ["lab:first", "lab:second"]
sticky = { models = ["lab:first", "lab:second"], strategy = "ordered" }
failing = { models = ["lab:frail", "lab:sturdy"] }
limited = { models = ["lab:short-wait", "lab:long-wait"] }
thinking = { models = ["east:claude-haiku-4-5", "west:claude-sonnet-4-5"], strategy = "ordered" }
keyed = { models = ["keys0:a", "keys0:b"] }

[profiles."far:penny"]
input_price = 0.01
output_price = 0.01
"""
KEYED_ROWS = 16


@pytest.fixture(scope="session")
def pools(tmp_path_factory, session_provider):
    """One server for all the tests of pools. A test that makes a model or a key fail has that one to itself."""
    address = f'base_url = "{session_provider.url}/v1"\nserver = "other"\n'
    key_pool = f"key_pool = {list(KEYS)}\n"
    claude = f'protocol = "anthropic"\nbase_url = "{session_provider.url}"\nretries = 0\n{key_pool}'
    rows = {
        "lab": f"{address}retries = 0\n",
        "patient": address,
        "far": f"{address}remote = true\nretries = 0\n",
        "shut": f"{address}remote = true\n",
        "unset": f'{address}api_key_env = "UNSET_KEY"\n',
        "down": f'base_url = "{NOWHERE}/v1"\nserver = "other"\nretries = 0\n{key_pool}',
        "east": claude,
        "west": claude,
        "brief": f"{address}retries = 0\nset_aside_seconds = 0.2\n{key_pool}",
        **{f"keys{number}": f"{address}retries = 0\n{key_pool}" for number in range(KEYED_ROWS)},
    }
    config = "".join(f"[providers.{prefix}]\n{row}" for prefix, row in rows.items())
    env = KEYS | {"HOBGATE_ALLOW_REMOTE": "far"}
    server = Gateway(tmp_path_factory.mktemp("pools"), config=config + NO_CACHE + ALIASES, env=env)
    yield server
    server.stop()


@pytest.fixture(scope="session")
def unused_rows():
    return (f"keys{number}" for number in itertools.count(1))


@pytest.fixture
def keyed(unused_rows):
    """The prefix of a row of `pools` that has three keys, none of which has been used."""
    return next(unused_rows)
