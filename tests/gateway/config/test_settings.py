"""These tests cover how flags, variables and files become settings."""

import inspect
import re
import stat
import sys

import pytest

from gateway.cli.serve import serve
from gateway.config.files import ConfigError
from gateway.config.settings import ServerSettings, load_settings
from gateway.providers.provider import UNNUMBERED
from gateway.service import Service
from tests.support.gateway import run_command, write_config
from tests.support.needs import ROOT


@pytest.fixture
def load(tmp_path):
    def load(config="", env_file="", flags=None, **environ):
        home = tmp_path / "home"
        home.mkdir(exist_ok=True)
        for name, content in (("hobgate.toml", config), (".env", env_file)):
            (home / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Service(load_settings(flags, environ={"HOBGATE_HOME": str(home), **environ}))

    return load


def test_flags_beat_variables_beat_the_env_file_beats_the_configuration(load):
    files = {"config": "server.port = 1", "env_file": "HOBGATE_PORT=2"}
    services = [
        load(),
        load(files["config"]),
        load(**files, HOBGATE_PORT=""),
        load(**files, HOBGATE_PORT="3"),
        load(**files, HOBGATE_PORT="3", flags={"port": 4}),
    ]
    assert [service.settings.server.port for service in services] == [8484, 1, 2, 3, 4]


def test_the_environment_can_shut_a_gate_that_a_file_opens(load):
    assert (
        str(load("server.allow_remote = true", "PROMPTEVAL_ALLOW_REMOTE=1", HOBGATE_ALLOW_REMOTE="0").models.gate)
        == "shut"
    )


def test_nothing_is_read_from_the_working_directory(tmp_path, start_gateway):
    (tmp_path / ".env").write_text("HOBGATE_ALLOW_REMOTE=1")
    (tmp_path / "hobgate.toml").write_text("server.allow_remote = true")
    (tmp_path / "gateway.py").write_text("raise SystemExit('shadowed')")
    servers = [
        start_gateway(),
        start_gateway("--env-file", ".env"),
        start_gateway(env={"HOBGATE_CONFIG": "hobgate.toml"}),
    ]
    assert [server.http.get("/health").json()["gate"] for server in servers] == ["shut", "open", "open"]
    assert sys.platform == "win32" or stat.S_IMODE(servers[0].home.stat().st_mode) == 0o700


def test_the_sdks_own_base_url_variable_is_not_an_upstream(load):
    service = load(OPENAI_BASE_URL="http://127.0.0.1:8484/v1")
    assert service.models.names.providers["openai"].endpoints[UNNUMBERED].base_url == "https://api.openai.com/v1"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(load, encoding, newline):
    config = '# café\n[aliases]\n"café" = "vllm:m"\n'
    env_file = 'export OPENAI_API_KEY = "a$b${c}" # café\n\n'
    service = load(*(text.replace("\n", newline).encode(encoding) for text in (config, env_file)))
    assert [str(target) for target in service.models.names.resolve("café")] == ["vllm:m"]
    assert service.models.names.providers["openai"].endpoints[UNNUMBERED].api_key == "a$b${c}"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("[cach]", "cach: Unknown key. Did you mean 'cache'?"),
        ("cache = 1", "cache: Expected a table"),
        ("cache.max_mb = 'big'", "cache.max_mb: Expected"),
        ("cache.ttl_seconds = -1", "cache.ttl_seconds: Expected"),
        ("[providers.lab]\nbaseurl = 'http://box'", "providers.lab.baseurl: Unknown key. Did you mean 'base_url'"),
        ("[providers.lab]\nremote = false", "providers.lab.base_url: A new provider needs one"),
        ("[providers.lab]\nbase_url = 'box:9000'", "providers.lab.base_url: Expected an address"),
        ("[providers.vllm]\nprotocol = 'opnai'", "providers.vllm.protocol: Unknown protocol. Did you mean 'openai'"),
        ("[providers.vllm]\napi_key_env = 'sk-secret'", "providers.vllm.api_key_env: Expected"),
        ("[providers.vllm]\napi_key = 'sk-secret'", "providers.vllm.api_key: Unknown key"),
        ("[providers.'a:b']", "providers.a:b: A prefix"),
        ("[profiles.'vllm:*']\ndrop = 'seed'", "profiles.vllm:*.drop: Expected"),
        (
            "aliases.a = ['olama:m']",
            "aliases.a: 'olama:m' is neither an alias nor prefix:model. Did you mean 'ollama:m'",
        ),
        ("aliases = { a = 'b', b = 'a' }", "aliases.a: It leads back to itself: a -> b -> a"),
        ("aliases.a = []", "aliases.a: An alias needs"),
        ("\n[cache", "line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(load, config, expected):
    with pytest.raises(ConfigError) as caught:
        load(config + "\n")
    assert "hobgate.toml" in str(caught.value)
    assert expected in str(caught.value)
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("env_file", "expected"),
    [
        ("A=1\n\nsk-secret\n", r"\.env, line 3"),
        ("HOBGATE_PORT=http", r"HOBGATE_PORT in .*\.env"),
        ("PROMPTS_CACHE_ENABLED=maybe", "PROMPTS_CACHE_ENABLED .* Expected 1 or 0"),
        ("OLLAMA_HOST=box:port", "OLLAMA_HOST .* Expected an address"),
        ("OLLAMA_TIMEOUT_SECONDS=soon", "OLLAMA_TIMEOUT_SECONDS"),
        ("HOBGATE_CONFIG=/no/such.toml", "such.toml cannot be read"),
        ("HOBGATE_WORKSPACE=/no/such", "not a folder"),
    ],
)
def test_a_bad_variable_is_named(load, env_file, expected):
    with pytest.raises(ConfigError, match=expected):
        load(env_file=env_file)


def test_the_command_prints_a_mistake_without_a_traceback(tmp_path):
    write_config(tmp_path, "[cach]")
    result = run_command(tmp_path, "serve", "--port", "0", "--no-pull")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_every_configuration_in_the_docs_loads(load):
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    blocks = [block for page in pages for block in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.S)]
    examples = [block for block in blocks if "[project" not in block]
    assert examples
    for example in examples:
        assert load(example).models.names.resolve("default")


def test_every_flag_of_serve_has_a_variable():
    """A service container takes no flags."""
    flags = set(inspect.signature(serve).parameters) - {"config", "env_file"}  # Those two are tested above.
    assert flags <= {*ServerSettings.__struct_fields__, "hide"}  # HOBGATE_HIDE belongs to [privacy].
