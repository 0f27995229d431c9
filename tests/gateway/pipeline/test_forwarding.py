"""Local servers that pass prompts on to a cloud."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.accounts.keys.key import Key, hash_secret, new_id, new_secret
from gateway.accounts.keys.store import KeyStore
from tests.support.gateway import NOWHERE, Gateway, run_command
from tests.support.needs import eventually
from tests.support.ollama import CLOUD, FakeOllama
from tests.support.openai_wire import error_of, message_of, says
from tests.support.provider import HANG, RESET, Reply, whole

REFUSED = (403, "permission_denied")
MESSAGES = [{"role": "user", "content": "Hello"}]
CLOUD_NAMES = [
    *("big:cloud ", "big: cloud", "big:\u00a0CLOUD\n", "big:120b-Cloud\t", "big:120b:cloud"),
    *("copy", " COPY:Latest ", "library/copy", "https://registry.ollama.ai/library/copy:latest", "TEAM/copy:V1"),
]


def rows(url):
    return f"""
        [providers]
        ollama.retries = 0
        compatible = {{ base_url = "{url}/v1", retries = 0 }}
        responses = {{ protocol = "responses", base_url = "{url}/v1", retries = 0 }}
        messages = {{ protocol = "anthropic", base_url = "{url}", retries = 0 }}
        [aliases]
        either = ["ollama:copy", "ollama:small"]
    """


@pytest.fixture(scope="module")
def module_ollama():
    server = FakeOllama()
    yield server
    server.stop()


@pytest.fixture
def ollama(module_ollama):
    module_ollama.reset()
    return module_ollama


@pytest.fixture(scope="module")
def shut(tmp_path_factory, module_ollama):
    url = module_ollama.url
    env = {"OLLAMA_HOST": url, "PROMPTS_CACHE_ENABLED": "0"}
    server = Gateway(tmp_path_factory.mktemp("shut"), config=rows(url), env=env)
    yield server
    server.stop()


@pytest.fixture
def start(start_gateway, ollama):
    return lambda *flags: start_gateway(*flags, config=rows(ollama.url), env={"OLLAMA_HOST": ollama.url})


def remote_marks(gateway):
    return {model["id"]: model["remote"] for model in gateway.http.get("/v1/models").json()["data"]}


@pytest.mark.parametrize("prefix", ["ollama", "compatible", "responses", "messages"])
def test_no_name_of_a_cloud_model_passes(shut, ollama, prefix):
    statuses = {name: shut.chat(f"{prefix}:{name}").status_code for name in CLOUD_NAMES}
    assert statuses == dict.fromkeys(CLOUD_NAMES, 403)
    assert ollama.requests == []


def test_each_of_those_names_is_forwarded_and_logged_when_the_gate_is_open(start, ollama):
    gateway = start("--allow-remote")
    for prefix in ("ollama", "compatible"):
        for name in (*CLOUD_NAMES, "small"):
            assert gateway.chat(f"{prefix}:{name}").status_code == 200, name
    assert len(ollama.forwarded) == 2 * len(CLOUD_NAMES)
    expected = dict.fromkeys(("ollama", "compatible"), len(CLOUD_NAMES))
    eventually(lambda: gateway.http.get("/usage").json()["totals"]["sent_to"] == expected)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"messages": MESSAGES, "stream": True}),
        ("/v1/responses", {"input": "Hello"}),
        ("/v1/messages", {"messages": MESSAGES, "max_tokens": 9}),
        ("/v1/embeddings", {"input": "Hello"}),
        ("/agent/run", {"task": "Hello"}),
    ],
)
def test_every_route_refuses_a_new_copy_and_takes_it_once_it_is_local(shut, ollama, path, body):
    assert shut.chat("ollama:small").status_code == 200
    ollama.models["small:latest"] = CLOUD
    assert shut.http.post(path, json=body | {"model": "ollama:small"}).status_code == 403
    assert ollama.forwarded == []
    ollama.models["small:latest"] = None
    assert shut.http.post(path, json=body | {"model": "ollama:small"}).status_code == 200


def test_an_alias_falls_back_to_its_local_member(shut, ollama):
    assert shut.chat("either").headers["x-hobgate-model"] == "ollama:small"
    assert ollama.forwarded == []


def test_a_cached_reply_of_a_copy_is_refused(start, ollama):
    opened = start("--allow-remote")
    assert opened.chat("ollama:copy", temperature=0).status_code == 200
    opened.stop()
    assert error_of(start().chat("ollama:copy", temperature=0)) == REFUSED


def test_a_model_that_becomes_a_copy_while_its_request_is_queued(start_gateway, ollama):
    gateway = start_gateway(config="providers.ollama.max_concurrency = 1", env={"OLLAMA_HOST": ollama.url})
    release = threading.Event()
    ollama.answer(lambda asked: ollama._post(asked).after(release))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(gateway.chat, "ollama:small", "One")
        eventually(lambda: ollama.requests)
        second = pool.submit(gateway.chat, "ollama:small", "Two")
        eventually(lambda: 'queue_depth{provider="ollama"} 1' in gateway.http.get("/metrics").text)
        ollama.models["small:latest"] = CLOUD
        release.set()
        assert (first.result().status_code, second.result().status_code) == (200, 403)
    assert ollama.forwarded == []


def test_a_second_endpoint_is_asked_too(start_gateway, ollama):
    config = 'providers.pair = { protocol = "ollama", base_url_env = "PAIR", numbered = true, retries = 0 }'
    gateway = start_gateway(config=config, env={"PAIR_0": NOWHERE, "PAIR_1": ollama.url})
    assert gateway.chat("pair:small").status_code == 200
    assert error_of(gateway.chat("pair:copy")) == REFUSED
    assert ollama.forwarded == []


def test_older_versions(shut, ollama):
    ollama.version = (0, 12, 0)
    ollama.models["other:local"] = CLOUD
    assert error_of(shut.chat("ollama:other:local")) == REFUSED
    assert shut.chat("ollama:small").status_code == 200
    ollama.version = (0, 5, 0)
    assert shut.chat("ollama:copy").status_code == 200
    assert ollama.forwarded == []


@pytest.mark.parametrize("prefix", ["ollama", "compatible"])
@pytest.mark.parametrize(
    "reply", [whole({"error": "no"}, 500), whole({"error": "no"}, 404), whole({}), Reply([b"<html>"]), Reply([RESET])]
)
def test_nothing_is_sent_when_the_look_up_fails(shut, ollama, prefix, reply):
    assert shut.chat(f"{prefix}:small").status_code == 200
    ollama.models["small:latest"] = CLOUD
    ollama.tags_reply = reply
    response = shut.chat(f"{prefix}:small")
    assert response.status_code == 502
    assert "whether this model is remote, so nothing was sent" in message_of(response)
    assert ollama.forwarded == []


def test_a_first_look_up_that_fails_does_not_pass_for_another_server(start, ollama):
    ollama.tags_reply = whole({"error": "no"}, 500)
    assert start().chat("compatible:copy").status_code == 502
    assert ollama.forwarded == []


@pytest.mark.parametrize("status", [404, 405, 501])
def test_a_server_that_only_imitates_ollamas_chat_is_judged_by_names(start, ollama, status):
    ollama.listing = whole("There is no such route.", status)
    gateway = start()
    assert [gateway.chat("ollama:small").status_code for _ in range(2)] == [200, 200]
    assert error_of(gateway.chat("ollama:big: cloud ")) == REFUSED
    assert gateway.log.count("by their names alone") == 1


def test_an_ollama_with_no_models_is_recognised(start, ollama):
    ollama.models = {}
    assert error_of(start().chat("compatible:big:cloud")) == REFUSED


def test_a_failed_look_up_stops_nothing_when_the_gate_is_open(start, ollama):
    ollama.tags_reply = whole({"error": "no"}, 500)
    assert start("--allow-remote").chat("ollama:small").status_code == 200


def test_a_missing_model_and_a_stopped_server_keep_their_errors(shut, ollama, start_gateway):
    missing = shut.chat("ollama:absent")
    assert error_of(missing) == (404, "unavailable_model")
    assert "model 'absent' not found" in message_of(missing)
    stopped = start_gateway().chat("ollama:small")
    assert error_of(stopped) == (502, "network_error")
    assert message_of(stopped).startswith(f"ollama:small: Cannot connect to {NOWHERE} (nothing listens there).")


def test_listings_leave_copies_out_or_mark_them(start, ollama):
    gateway = start()
    assert [name for name in remote_marks(gateway) if "copy" in name.lower()] == []
    assert error_of(gateway.http.get("/v1/models/compatible:copy")) == REFUSED
    gateway.stop()
    gateway = start("--allow-remote")
    expected = {"ollama:copy:latest": True, "compatible:copy:latest": True, "ollama:small:latest": False}
    assert remote_marks(gateway).items() >= (expected | {"either": True}).items()
    inventory = {model["model"]: model["remote"] for model in gateway.http.get("/inventory").json()["models"]}
    assert inventory.items() >= expected.items()


def test_probes_send_nothing_to_a_copy(shut, ollama):
    models = {model["model"]: model for model in shut.http.get("/inventory?active=true").json()["models"]}
    assert (models["ollama:copy"]["usable"], models["ollama:small"]["usable"]) == (False, True)
    assert ollama.forwarded == []


def test_a_bakeoff_leaves_copies_out_even_with_the_gate_open(tmp_path, ollama):
    suite = tmp_path / "suite.jsonl"
    suite.write_text(json.dumps({"prompt": "Say Hi", "answer": "Hi"}))
    env = {"OLLAMA_HOST": ollama.url, "VLLM_BASE_URL": f"{ollama.url}/v1"}
    result = run_command(tmp_path, "bakeoff", "--suite", suite, "--allow-remote", env=env)
    assert result.returncode == 0, result.stderr
    assert {asked.json["model"] for asked in ollama.requests} == {"small:latest"}


def test_an_automatic_choice_that_became_a_copy_is_passed_over(start, ollama):
    gateway = start()
    routes = {"auto:heavy": ["ollama:copy", "ollama:small"]}
    (gateway.home / "recommendation.json").write_text(json.dumps({"bakeoff": "b", "routes": routes}))
    assert gateway.chat("auto:heavy").headers["x-hobgate-model"] == "ollama:small"
    assert ollama.forwarded == []


def test_a_key_without_the_remote_permission_reaches_no_copy(start, ollama):
    gateway = start("--allow-remote")
    secret = new_secret()
    KeyStore(gateway.home).add(Key(id=new_id(), name="near", created_at=0), hash_secret(secret.encode()))
    headers = {"x-api-key": secret}
    eventually(lambda: gateway.http.get("/v1/models").status_code == 401)
    assert "--remote" in message_of(gateway.chat("ollama:copy", headers=headers))
    ollama.models["small:latest"] = CLOUD
    ollama.tags_reply = whole({"error": "no"}, 500)
    assert gateway.chat("ollama:small", headers=headers).status_code == 502
    assert ollama.forwarded == []


def test_a_second_spelling_of_the_model_field_does_not_win(shut, ollama):
    """Ollama reads field names in any case, and keeps the last."""
    assert shut.chat("compatible:small", Model="big:cloud").status_code == 200
    assert [value for name, value in ollama.sent.items() if name.lower() == "model"][-1] == "small"


def test_a_look_up_that_hangs_is_given_up(shut, ollama):
    ollama.tags_reply = Reply([HANG])
    response = shut.chat("ollama:small")
    assert error_of(response) == (504, "timeout")
    assert "so nothing was sent" in message_of(response)
    assert ollama.requests == []


def test_an_ollama_behind_a_proxy_is_recognised_once_it_is_up(start, ollama):
    gateway = start()
    ollama.listing = whole("Bad Gateway", 502)
    ollama.answer(whole("Bad Gateway", 502))
    assert gateway.chat("compatible:small").status_code == 502
    ollama.reset()
    assert error_of(gateway.chat("compatible:copy")) == REFUSED


def test_an_ordinary_server_is_not_asked_before_each_prompt(start_gateway, provider, lab):
    provider.answer(says("Hi"))
    gateway = start_gateway(config=lab)
    assert gateway.chat("lab:m").status_code == 200
    provider.gets.clear()
    assert gateway.chat("lab:named-cloud").status_code == 200
    assert provider.gets == []


def test_a_row_can_name_its_server_and_its_remote_models(start_gateway, provider, lab):
    provider.answer(says("Hi"))
    gateway = start_gateway(config=lab + 'server = "other"\nremote_models = ["GPT-*"]')
    assert [gateway.chat(model).status_code for model in ("lab:m", "lab:gpt-5", "lab: Gpt-5")] == [200, 403, 403]
    assert provider.gets == []


def test_another_hobgate_is_taken_at_its_word(start_gateway, tmp_path, provider, ollama):
    provider.answer(says("Hi"))
    config = f'providers.far = {{ base_url = "{provider.url}/v1", remote = true }}\naliases.hosted = "far:m"'
    inner = Gateway(tmp_path / "inner", "--allow-remote", config=config, env={"OLLAMA_HOST": ollama.url})
    try:
        outer = start_gateway(config=f'providers.inner.base_url = "{inner.url}/v1"')
        for name in ("hosted", "far:m", "ollama:copy", "ollama:COPY ", "ollama:new:cloud"):
            assert error_of(outer.chat(f"inner:{name}")) == REFUSED, name
        assert outer.chat("inner:ollama:small").status_code == 200
    finally:
        inner.stop()
    assert provider.requests == ollama.forwarded == []


def test_litellm_is_judged_by_its_deployments(start_gateway, provider, lab):
    deployments = [
        ("near", {"model": "hosted_vllm/m", "api_base": "http://192.168.0.9:8000/v1"}),
        ("ollama/*", {"model": "ollama/*"}),
        ("hosted", {"model": "openai/gpt-5"}),
        ("mixed", {"model": "ollama_chat/m"}),
        ("mixed", {"model": "openai/m", "api_base": "https://example.com/v1"}),
        ("by-ollama", {"model": "ollama_chat/big:cloud", "api_base": "http://localhost:11434"}),
    ]
    info = whole({"data": [{"model_name": name, "litellm_params": params} for name, params in deployments]})
    provider.listing = lambda asked: info if asked.path == "/v1/model/info" else whole({"detail": "Not Found"}, 404)
    provider.answer(says("Hi"))
    gateway = start_gateway(config=lab)
    for name in ("hosted", "mixed", "by-ollama", "openai/gpt-5", "ollama/big:cloud", "ollama/m,hosted"):
        assert error_of(gateway.chat(f"lab:{name}")) == REFUSED, name
    assert [gateway.chat(model).status_code for model in ("lab:near", "lab:ollama/m")] == [200, 200]
    assert len(provider.requests) == 2


@pytest.mark.parametrize("failure", [whole({"error": "busy"}, 503), whole({"error": "no"}, 500), Reply([RESET])])
def test_an_ollama_whose_own_routes_fail_for_a_moment_is_not_taken_for_another_server(start, ollama, failure):
    gateway = start()
    ollama.listing = lambda asked: failure if asked.path.startswith("/api/") else ollama._get(asked)
    assert "so nothing was sent" in message_of(gateway.chat("compatible:copy"))
    ollama.reset()
    assert error_of(gateway.chat("compatible:copy")) == REFUSED
    assert gateway.chat("compatible:small").status_code == 200


def test_an_ollama_that_is_slow_to_list_its_models_is_recognised(start, ollama):
    ollama.listing = lambda asked: Reply([HANG]) if asked.path == "/v1/models" else ollama._get(asked)
    assert error_of(start().chat("compatible:copy")) == REFUSED


def test_cloud_tags_are_refused_behind_a_proxy_that_forwards_only_v1(start_gateway, ollama):
    ollama.listing = lambda asked: ollama._get(asked) if asked.path.startswith("/v1/") else whole("Not Found", 404)
    config = rows(ollama.url) + f'[providers.vouched]\nbase_url = "{ollama.url}/v1"\nserver = "other"'
    gateway = start_gateway(config=config)
    for name in ("big:120b-cloud", "big:cloud", "big: CLOUD "):
        assert error_of(gateway.chat(f"compatible:{name}")) == REFUSED, name
    assert ollama.requests == []
    assert gateway.chat("compatible:small").status_code == 200
    assert gateway.chat("vouched:big:cloud").status_code == 200


@pytest.mark.parametrize("prefix", ["ollama", "compatible", "responses"])
def test_a_server_that_serves_one_connection_at_a_time(start_gateway, prefix):
    server = FakeOllama()
    server.serve_one_connection_at_a_time()
    gateway = start_gateway(config=rows(server.url), env={"OLLAMA_HOST": server.url})
    try:
        # An SDK keeps its own connection, so a server like this one gets a single prompt from it here.
        prompts = ["One"] if prefix == "responses" else ["One", "Two", "Three"]
        for prompt in prompts:
            body = {"model": f"{prefix}:small", "messages": [{"role": "user", "content": prompt}]}
            gateway.http.post("/v1/chat/completions", json=body, timeout=14)
        assert len(server.requests) == len(prompts)
    finally:
        gateway.stop()
        server.stop()


def test_a_hobgate_with_a_shut_gate_is_local_for_models_that_it_does_not_list(start_gateway, tmp_path, provider, lab):
    provider.answer(says("Hi"))
    inner = Gateway(tmp_path / "inner", config=lab)
    try:
        outer = start_gateway(config=f'providers.inner.base_url = "{inner.url}/v1"')
        assert outer.chat("inner:lab:m").status_code == 200
        assert outer.chat("inner:lab:named-cloud").status_code == 200
        assert error_of(outer.chat("inner:lab:big:cloud")) == REFUSED
    finally:
        inner.stop()


def test_a_hobgate_that_is_slow_to_list_its_models_is_recognised(start_gateway, provider, lab):
    def answer_as_hobgate(asked):
        if asked.path == "/health":
            return whole({"status": "ok", "gate": "open"})
        if asked.path == "/v1/models":
            return whole({"data": [{"id": "hosted", "remote": True}]}).after(2)
        return whole({"error": "no such route"}, 404)

    provider.listing = answer_as_hobgate
    assert error_of(start_gateway(config=lab).chat("lab:hosted")) == REFUSED


@pytest.mark.parametrize("reply", [Reply([HANG]), whole({"error": "no"}, 500), Reply([RESET])])
def test_an_ordinary_server_whose_gets_fail_is_served_and_remembered(start_gateway, provider, lab, reply):
    provider.listing = reply
    provider.answer(says("Hi"))
    gateway = start_gateway(config=lab)
    assert gateway.chat("lab:m", "One").status_code == 200
    provider.gets.clear()
    assert gateway.chat("lab:m", "Two").status_code == 200
    assert provider.gets == []


def test_the_error_of_a_look_up_holds_no_page_of_the_server(shut, ollama):
    ollama.tags_reply = Reply([b"<html><body>Oops</body></html>"], 500, "text/html")
    message = message_of(shut.chat("ollama:small"))
    assert "500" in message
    assert "Oops" not in message


def test_a_cache_hit_asks_nothing_of_the_server(start, ollama):
    gateway = start()
    assert gateway.chat("ollama:small", temperature=0).status_code == 200
    ollama.gets.clear()
    assert gateway.chat("ollama:small", temperature=0).status_code == 200
    assert (len(ollama.requests), ollama.gets) == (1, [])
