"""Rows with a `command`, whose server Hobgate starts and stops. test_llamacpp.py has a real one."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import openai
import psutil
import pytest

from gateway.config.files import ConfigError
from gateway.config.settings import load_settings
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers
from tests.support.gateway import TLS, Gateway, run_command, write_config
from tests.support.needs import eventually

SCRIPT = Path(__file__).with_name("scripted_server.py")
ADDRESS = 'base_url = "http://127.0.0.1:{port}/v1"'
LLAMA = 'command = ["llama-server", "-m", "models/small.gguf", "--port", "{port}"]'
KEY_OPTIONS = ["--api-key", "first-key,second-key", "--hf-token=third-key"]
IDLE_SECONDS = 0.2
ENV = {"OPENAI_API_KEY": "sk-test-openai-key", "HF_TOKEN": "hf-test-token", "CUDA_VISIBLE_DEVICES": "", "OTHER": "x"}
ROWS = {
    "unused": 'models = ["big"]',
    "plain": 'env = { HF_TOKEN = "${HF_TOKEN}", CACHE = "~/cache" }',
    "slow": "",
    "idle": f"stop_after_idle = {IDLE_SECONDS}",
    "broken": 'env = { HF_TOKEN = "${HF_TOKEN}" }',
    "dying": "",
    "stuck": 'start_timeout = 0.3\nready_path = "/health"',
    "impatient": "first_token_timeout = 0.2\nretries = 0",
    "proxy": "",
    "warming": 'ready_path = "/warm?deep=1"',
    "unset": 'env = { TOKEN = "${NO_SUCH_TOKEN}" }',
}


class Script:
    """The folder through which a test steers one row's server, and learns of its starts."""

    def __init__(self, home, name):
        self.folder = home / name
        self.folder.mkdir(parents=True, exist_ok=True)

    def turn_on(self, behaviour):
        (self.folder / behaviour).touch()

    def turn_off(self, behaviour):
        (self.folder / behaviour).unlink()

    @property
    def starts(self):
        file = self.folder / "starts"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def row(name, more=""):
    """The script's folder is given as a relative path, which must count from the configuration file."""
    command = json.dumps([sys.executable, "-S", str(SCRIPT), name, "{port}", *KEY_OPTIONS])
    return f"[providers.{name}]\ncommand = {command}\n{ADDRESS}\n{more}\n"


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def state_of(server, prefix):
    return next(row for row in server.http.get("/providers").json()["data"] if row["prefix"] == prefix)["server_state"]


def pid_in(reply):
    assert reply.status_code == 200, reply.text
    return int(reply.json()["choices"][0]["message"]["content"])


def stream(server, model, text):
    return server.sdk.chat.completions.create(model=model, messages=[{"role": "user", "content": text}], stream=True)


@pytest.fixture(scope="module")
def server(tmp_path_factory, session_provider):
    folder = tmp_path_factory.mktemp("commands")
    config = "".join(row(name, more) for name, more in ROWS.items())
    config += f'[providers.missing]\ncommand = ["./no-such-server", "{{port}}"]\n{ADDRESS}\n'
    config += f'[providers.taken]\ncommand = [{json.dumps(sys.executable)}]\nbase_url = "{session_provider.url}/v1"\n'
    config += '[aliases]\nsoon = ["impatient:tiny", "plain:tiny"]\n'
    for name in ROWS:
        Script(folder / "home", name)
    gateway = Gateway(folder, config=config, env=ENV | {"PROMPTS_CACHE_ENABLED": "0"})
    yield gateway
    gateway.stop()


def test_listings_probes_and_doctor_start_nothing(server):
    assert "unused:big" in [model.id for model in server.sdk.models.list()]
    for path in ("/health", "/v1/models/unused:big", "/api/tags", "/inventory?active=true"):
        assert server.http.get(path).status_code == 200
    assert server.http.post("/api/show", json={"model": "unused:big"}).status_code == 200
    assert server.http.post("/probes", json={}).status_code == 200
    report = json.loads(run_command(server.folder, "doctor", "--json", env=ENV).stdout)
    states = {finding["name"]: finding["state"] for finding in report["providers"]}
    assert (states["unused"], states["missing"], states["unset"]) == ("ok", "not set up", "not set up")
    assert Script(server.home, "unused").starts == []
    assert state_of(server, "unused") == "stopped"


@pytest.mark.filterwarnings("ignore:deprecated")
def test_every_kind_of_request_reaches_one_server_whose_models_are_then_listed(server):
    assert server.sdk.embeddings.create(model="plain:tiny", input="Hi").data[0].embedding == [0.5, 0.25]
    assert server.sdk.completions.create(model="plain:tiny", prompt="Hi").choices[0].text == "continued"
    assert server.sdk.audio.speech.create(model="plain:tiny", input="Hi", voice="ash").content == b"sound"
    ranking = server.http.post("/v2/rerank", json={"model": "plain:tiny", "query": "Who?", "documents": ["Me"]})
    assert ranking.json()["results"] == [{"index": 0, "relevance_score": 0.5}]
    assert [pid_in(server.chat("plain:tiny"))] == [start["pid"] for start in Script(server.home, "plain").starts]
    assert server.http.get("/v1/models/plain:tiny").json()["context_length"] == 777


def test_the_server_gets_only_the_variables_that_are_meant_for_it(server):
    pid_in(server.chat("plain:tiny"))
    [start] = Script(server.home, "plain").starts
    variables = start["environment"]
    assert {name: variables[name] for name in ENV if name in variables} == {
        "HF_TOKEN": ENV["HF_TOKEN"],
        "CUDA_VISIBLE_DEVICES": "",
    }
    assert Path(variables["CACHE"]) == server.folder / "cache"
    assert Path(start["cwd"]).samefile(server.home)


def test_first_requests_share_one_start_which_outlasts_a_client_that_leaves(server):
    script = Script(server.home, "slow")
    script.turn_on("loading")
    with pytest.raises(httpx.ReadTimeout):
        server.http.post("/v1/embeddings", json={"model": "slow:tiny", "input": "Hi"}, timeout=0.2)
    eventually(lambda: script.starts)
    with ThreadPoolExecutor() as threads:
        replies = [threads.submit(server.chat, "slow:tiny", str(number)) for number in range(4)]
        time.sleep(0.2)
        assert state_of(server, "slow") == "starting"
        assert not (script.folder / "prompted").exists()
        script.turn_off("loading")
    [start] = script.starts
    assert {pid_in(reply.result()) for reply in replies} == {start["pid"]}


def test_a_ready_path_holds_requests_until_it_succeeds(server):
    script = Script(server.home, "warming")
    script.turn_on("cold")
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(server.chat, "warming:tiny")
        eventually(lambda: (script.folder / "asked-if-warm").exists())
        time.sleep(0.1)
        state = state_of(server, "warming")
        script.turn_off("cold")
    assert state == "starting"
    assert pid_in(reply.result()) == script.starts[0]["pid"]


def test_an_idle_server_stops_but_never_during_a_stream(server):
    script = Script(server.home, "idle")
    script.turn_on("held")
    chunks = stream(server, "idle:tiny", "Hi")
    time.sleep(2 * IDLE_SECONDS)
    script.turn_off("held")
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hello"
    [start] = script.starts
    eventually(lambda: not is_running(start["pid"]))
    assert pid_in(server.chat("idle:tiny")) != start["pid"]


def test_a_failed_start_gives_the_last_output_and_the_next_request_tries_again(server):
    script = Script(server.home, "broken")
    script.turn_on("broken")
    reply = server.chat("broken:tiny")
    message = reply.json()["error"]["message"]
    assert reply.status_code == 502
    assert "ended with exit status 1 before it was ready" in message
    options = ["--api-key", "[redacted],[redacted]", "--hf-token=[redacted]"]
    assert message.endswith(f"loading a tensor\ncannot open model.gguf with [redacted] and {options}.")
    assert len(message) < 1000
    assert len(script.starts) == 1
    script.turn_off("broken")
    assert pid_in(server.chat("broken:tiny")) == script.starts[1]["pid"]


def test_a_server_that_dies_gives_its_last_output_leaves_no_child_and_starts_again(server):
    script = Script(server.home, "dying")
    script.turn_on("stubborn")
    with pytest.raises(openai.APIError, match=r"(?s)exit status 9.*CUDA error: out of memory"):
        list(stream(server, "dying:tiny", "crash"))
    assert not is_running(script.starts[0]["child"])
    script.turn_off("stubborn")
    assert pid_in(server.chat("dying:tiny")) == script.starts[1]["pid"]


def test_a_server_that_is_not_ready_in_time_is_stopped(server):
    script = Script(server.home, "stuck")
    script.turn_on("loading")
    reply = server.chat("stuck:tiny")
    assert reply.status_code == 504
    assert "`ready_path`, /health, after 0.3 s. If it needs longer, raise `start_timeout`" in reply.text
    assert not any(is_running(start["pid"]) for start in script.starts)
    assert state_of(server, "stuck") == "stopped"


def test_an_alias_moves_on_while_the_server_goes_on_loading(server):
    script = Script(server.home, "impatient")
    script.turn_on("loading")
    assert pid_in(server.chat("soon")) == Script(server.home, "plain").starts[0]["pid"]
    script.turn_off("loading")
    eventually(lambda: state_of(server, "impatient") == "ready")
    assert len(script.starts) == 1


def test_the_gate_holds_for_a_started_server_that_passes_prompts_on(server):
    script = Script(server.home, "proxy")
    script.turn_on("litellm")
    reply = server.chat("proxy:tiny")
    assert reply.status_code == 403
    assert "the gate is shut" in reply.text
    assert not (script.folder / "prompted").exists()


def test_the_gate_holds_for_a_cloud_tag_at_a_started_server_that_reports_nothing(server):
    pid_in(server.chat("plain:tiny"))
    assert "the gate is shut" in server.chat("plain:gpt-oss:120b-cloud").text


def test_values_are_hidden_from_a_started_server_that_passes_prompts_on(start_gateway, tmp_path):
    Script(tmp_path / "home", "paid").turn_on("litellm")
    server = start_gateway("--allow-remote", "--hide", "email", config=row("paid"))
    assert server.chat("paid:tiny", "ada@example.org").headers["x-hobgate-hidden"] == "email=1"


def test_a_budget_holds_for_a_started_server_that_passes_prompts_on(start_gateway, tmp_path):
    script = Script(tmp_path / "home", "paid")
    script.turn_on("litellm")
    server = start_gateway("--allow-remote", config=row("paid"))
    pid_in(server.chat("paid:tiny"))
    script.turn_off("prompted")
    key = run_command(server.folder, "keys", "create", "--remote", "--budget", "1").stdout.strip()
    eventually(lambda: server.http.get("/usage").status_code == 401)
    body = {"model": "paid:tiny", "messages": [{"role": "user", "content": "Hi"}]}
    reply = server.http.post("/v1/chat/completions", json=body, headers={"authorization": f"Bearer {key}"})
    assert reply.status_code == 403
    assert "Name the model in `remote_models`" in reply.text
    assert not (script.folder / "prompted").exists()


@pytest.mark.parametrize(
    ("prefix", "cause"),
    [
        ("missing", "no-such-server is not a program that can be run"),
        ("unset", "the variable NO_SUCH_TOKEN is not set"),
        ("taken", "another program listens at its address"),
    ],
)
def test_a_server_that_cannot_be_started_names_the_cause(server, provider, prefix, cause):
    assert cause in server.chat(f"{prefix}:tiny").json()["error"]["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs --workers")
def test_workers_share_one_server_which_does_not_outlive_a_killed_hobgate(start_gateway, tmp_path):
    script = Script(tmp_path / "home", "shared")
    script.turn_on("stubborn")
    server = start_gateway("--workers", 2, config=row("shared"), env={"PROMPTS_CACHE_ENABLED": "0"})
    first_process = psutil.Process(server.process.pid)
    [worker] = eventually(first_process.children)
    eventually(lambda: worker.num_threads() > 1, 60)  # The worker has then read its settings from the first process.
    # While the first process is paused, only the other worker can accept a connection. It refuses a bad request itself.
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False, verify=TLS) as client:
        body = {"model": "vllm:none", "messages": "not a list"}
        first_process.suspend()
        try:
            assert client.post("/v1/chat/completions", json=body).status_code == 400
        finally:
            first_process.resume()
        body = {"model": "shared:tiny", "messages": [{"role": "user", "content": "Hi"}]}
        pid = pid_in(client.post("/v1/chat/completions", json=body))
    assert worker.children() == []
    [start] = script.starts
    server.process.kill()
    eventually(lambda: not is_running(pid) and not is_running(start["child"]))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Reads one row, with no server."""
    folder = tmp_path_factory.mktemp("rows")
    plugins = Plugins()

    def load_row(text, prefix="gguf", **variables):
        write_config(folder, f"[providers.{prefix}]\n{text}\n")
        settings = load_settings(environ={"HOBGATE_HOME": str(folder / "home"), **variables})
        return load_providers(settings, plugins)[prefix]

    return load_row


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f'command = "llama-server --port {{port}}"\n{ADDRESS}', "command: Expected a list"),
        (f"command = []\n{ADDRESS}", "command: Expected a program"),
        (f'command = ["llama-server"]\n{ADDRESS}', "command: The server is not told which port"),
        (LLAMA, "base_url: Expected the address of the command's server"),
        (f'{LLAMA}\nbase_url = "http://127.0.0.1:8080/v1"', "base_url: It lacks the command's {port}"),
        (ADDRESS, "base_url: Only a row with a `command`"),
        ('base_url = "http://127.0.0.1:1/v1"\nstop_after_idle = 5', "stop_after_idle: Only a row with a `command`"),
        (
            f'{LLAMA}\nbase_url = "http://gpu-box:{{port}}/v1"\nremote = false',
            "remote: A row with a `command` is local",
        ),
        (f'{LLAMA}\n{ADDRESS}\nbase_url_env = "URL"', "base_url_env: A row with a `command`"),
        (f'{LLAMA}\n{ADDRESS}\nprotocol = "local"', "command: The protocol 'local' speaks to no server"),
        (f'{LLAMA}\n{ADDRESS}\nlike = "llamacp"', "like: Expected a built-in prefix"),
    ],
)
def test_a_mistake_in_the_row_is_named(load, text, problem):
    with pytest.raises(ConfigError) as error:
        load(text)
    assert f"providers.gguf.{problem}" in str(error.value)


@pytest.mark.parametrize(("host", "remote"), [("localhost", False), ("[::1]", False), ("192.168.1.9", True)])
def test_only_loopback_is_local(load, host, remote):
    assert load(f'{LLAMA}\nbase_url = "http://{host}:{{port}}/v1"').remote is remote


@pytest.mark.parametrize(
    ("command", "models", "like"),
    [
        (["llama-server", "-m", "models/small.gguf"], ("small.gguf",), "llamacpp"),
        (["C:\\llama\\llama-server.exe", "-m", "x.gguf", "--alias=a,b"], ("a", "b"), "llamacpp"),
        (["uvx", "vllm", "serve", "Qwen/Qwen3-8B"], ("Qwen/Qwen3-8B",), "vllm"),
        (["python", "-m", "my_server"], (), None),
    ],
)
def test_a_well_known_program_gives_the_names_and_the_quirks(load, command, models, like):
    provider = load(f"command = {json.dumps([*command, '--port', '{port}'])}\n{ADDRESS}")
    assert provider.command.models == models
    plain = load('base_url = "http://127.0.0.1:1/v1"', like or "gguf")
    assert provider.profile("m") == plain.profile("m")


def test_another_command_is_another_model_to_the_cache(load):
    texts = [LLAMA, LLAMA, LLAMA.replace("small", "large")]
    first, same, other = (load(f"{text}\n{ADDRESS}").command.digest for text in texts)
    assert first == same != other


def test_a_built_in_row_with_a_command_ignores_its_address_variable(load):
    provider = load(f"{LLAMA}\n{ADDRESS}", "llamacpp", LLAMACPP_BASE_URL="https://example.com/v1")
    assert [httpx.URL(endpoint.base_url).host for endpoint in provider.endpoints.values()] == ["127.0.0.1"]
