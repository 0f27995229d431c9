"""Usage, the request log, metrics and traces report what a running server did."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.needs import eventually
from tests.support.openai_wire import completion, says
from tests.support.provider import whole

KEY = "sk-test-usage-key"


@pytest.fixture
def start(start_gateway, provider, lab):
    config = f"""{lab}max_concurrency = 1
[providers.openai]
base_url = "{provider.url}/v1"
retries = 0
[profiles."openai:own"]
input_price = 1000.0
output_price = 2000.0
[aliases]
either = ["openai:own", "lab:m"]
"""
    provider.answer(says("Hi"))
    return lambda **env: start_gateway("--allow-remote", config=config, env={"OPENAI_API_KEY": KEY, **env})


def read_metrics(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {
        (sample.name.removeprefix("hobgate_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_usage_is_kept_at_shutdown_and_says_what_left_the_machine(start, provider):
    server = start()
    for model in (
        "openai:own",
        "openai:own",
        "openai:gpt-4o-mini",
        "openai:unlisted",
        "lab:m",
        "nothing",
        "claude:no-key",
    ):
        server.chat(model)
    provider.answer(whole({"error": "down"}, 500), says("Hi"))
    server.chat("either", "Secret plans", stream=True)
    server.stop()
    server = start()
    report = server.http.get("/usage").json()
    rows = {row["model"]: row for row in report["data"]}
    assert (rows["lab:m"]["day"], rows["lab:m"]["key"]) == (time.strftime("%Y-%m-%d", time.gmtime()), None)
    own = {
        name: rows["openai:own"][name]
        for name in ("requests", "prompt_tokens", "cost", "cache_hits", "saved", "left_machine")
    }
    assert own == {"requests": 2, "prompt_tokens": 7, "cost": 0.013, "cache_hits": 1, "saved": 0.013, "left_machine": 1}
    assert (rows["openai:gpt-4o-mini"]["cost"] > 0, rows["openai:unlisted"]["unpriced"]) == (True, 1)
    assert (rows["lab:m"]["cost"], rows["lab:m"]["sent_to"], rows["unknown"]["errors"]) == (0, {"openai": 1}, 1)
    assert (report["totals"]["requests"], report["totals"]["sent_to"]) == (8, {"openai": 4})
    assert server.http.get("/usage?by=day").json()["data"] == [{"day": rows["lab:m"]["day"], **report["totals"]}]
    assert server.http.get("/usage?until=2020-01-01").json()["data"] == []
    last = server.http.get("/usage/requests").json()["data"][0]
    assert (last["model"], last["answered_by"], last["sent_to"], last["prompt"]) == (
        "either",
        "lab:m",
        ["openai"],
        None,
    )
    assert not any(b"Secret plans" in file.read_bytes() for file in server.home.rglob("*") if file.is_file())


def test_the_request_log_is_bounded_and_the_log_is_json(start):
    server = start(HOBGATE_LOG_MAX_REQUESTS=2, HOBGATE_LOG_PROMPTS=1, HOBGATE_LOG_FORMAT="json")
    for number, model in enumerate(["nothing", "lab:m", "lab:m"]):
        server.chat(model, f"q{number} {KEY}", headers={"x-request-id": f"r{number}"})
    rows = server.http.get("/usage/requests").json()["data"]
    assert [(row["id"], row["prompt"], row["reply"]) for row in rows] == [
        (f"r{n}", f"User: q{n} [redacted]", "Hi") for n in (2, 1)
    ]
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert [(line["request_id"], line.get("code")) for line in lines if line["request_id"]] == [
        ("r0", None),
        ("r0", "unavailable_model"),
        ("r1", "success"),
        ("r2", "success"),
    ]
    assert "q1" not in server.log


def test_metrics_have_the_queue_and_bounded_labels(start, provider):
    server = start()
    release = threading.Event()
    provider.answer(whole(completion()).after(release), says("Hi"))
    with ThreadPoolExecutor(2) as threads:
        for text in "ab":
            threads.submit(server.chat, "lab:m", text)
        eventually(lambda: read_metrics(server)["queue_depth", "lab"] == 1)
        release.set()
    server.chat("lab:m", "a", stream=True)
    for number in range(120):
        server.chat(f"typo{number}")
        server.chat(f"lab:m{number}")
    samples = read_metrics(server)
    assert [
        samples[name, "lab:m"]
        for name in ("requests_total", "request_duration_seconds_count", "first_token_seconds_count")
    ] == [3, 3, 1]
    assert (samples["queue_seconds_sum", "lab:m"] > 0, samples["in_flight", "lab"]) == (True, 0)
    assert {"lab:m", "hit"} in [set(labels) for name, *labels in samples if name == "cache_total"]
    assert (samples["requests_total", "unknown"], samples["requests_total", "other"]) == (120, 22)


def test_a_damaged_usage_file_fails_no_request(start, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "usage.db").write_text("not a database" * 100)
    server = start()
    assert server.chat("lab:m").status_code == 200
    assert "usage.db cannot be used" in server.http.get("/usage").json()["error"]["message"]
    (tmp_path / "home" / "usage.db").unlink()
    assert server.http.get("/usage").json()["totals"]["requests"] == 1


def test_traces_go_only_where_hobgate_is_told(start, second_provider):
    second_provider.answer(whole({}))
    server = start(OTEL_EXPORTER_OTLP_ENDPOINT=second_provider.url)
    server.chat("lab:m")
    server.stop()
    assert not second_provider.requests
    server = start(HOBGATE_OTEL_ENDPOINT=second_provider.url)
    server.chat("openai:own", "Secret plans", headers={"traceparent": f"00-{'ab' * 16}-{'cd' * 8}-01"})
    server.stop()
    (export,) = second_provider.requests
    (span,) = ExportTraceServiceRequest.FromString(export.body).resource_spans[0].scope_spans[0].spans
    attributes = {item.key: item.value.string_value or item.value.int_value for item in span.attributes}
    assert (export.path, span.name, span.trace_id.hex()) == ("/v1/traces", "chat openai:own", "ab" * 16)
    assert (attributes["gen_ai.provider.name"], attributes["gen_ai.usage.output_tokens"]) == ("openai", 3)
    assert b"Secret plans" not in export.body


def test_hidden_values_are_counted_everywhere_and_shown_nowhere(start, provider, second_provider):
    second_provider.answer(whole({}))
    provider.answer(lambda asked: says(asked.json["messages"][0]["content"])(asked))
    logging = {"HOBGATE_LOG_PROMPTS": 1, "HOBGATE_LOG_FORMAT": "json", "HOBGATE_OTEL_ENDPOINT": second_provider.url}
    server = start(HOBGATE_HIDE="secrets,email", **logging)
    text = f"Send {KEY} to ann@example.org and bob@example.org"
    server.chat("lab:m", "Hello")
    server.chat("openai:own", "Ask ann@example.org", stream=True)
    reply = server.chat("openai:own", text, headers={"x-hobgate-tag": "run"})
    assert reply.json()["choices"][0]["message"]["content"] == text

    rows = server.http.get("/usage/requests").json()["data"]
    assert [row["hidden"] for row in rows] == [{"secrets": 1, "email": 2}, {"email": 1}, {}]
    sent = provider.sent["messages"][0]["content"]
    assert (rows[0]["prompt"], rows[0]["reply"]) == (f"User: {sent}", sent)
    assert server.http.get("/usage").json()["totals"]["hidden"] == {"secrets": 1, "email": 3}
    assert server.http.get("/usage?tag=run").json()["totals"]["hidden"] == {"secrets": 1, "email": 2}
    assert read_metrics(server)["hidden_values_total", "email", "openai:own"] == 3
    server.stop()
    export = ExportTraceServiceRequest.FromString(second_provider.requests[-1].body)
    attributes = {item.key: item.value for item in export.resource_spans[0].scope_spans[0].spans[-1].attributes}
    assert [attributes[f"hobgate.hidden.{kind}"].int_value for kind in ("secrets", "email")] == [1, 2]
    written = [file.read_bytes() for file in server.home.glob("usage.db*")]
    written += [server.log.encode(), *(request.body for request in second_provider.requests)]
    assert not any(b"example.org" in data or KEY.encode() in data for data in written)


def test_tagged_requests_are_also_counted_apart(gateway, provider):
    provider.answer(says("Hi"))
    before = gateway.http.get("/usage").json()["totals"]["requests"]
    for tag in ("run_1", "run_1", "RUN_1", "run-1", "run_1/x", "x" * 65):
        assert gateway.chat("lab:m", headers={"x-hobgate-tag": tag}).is_success
    assert gateway.http.get("/usage?tag=run_1").json()["totals"]["requests"] == 2
    assert gateway.http.get("/usage?tag=unused").json()["data"] == []
    assert gateway.http.get("/usage").json()["totals"]["requests"] == before + 6
    assert gateway.http.get("/usage?tag=run_1/x").status_code == 400
