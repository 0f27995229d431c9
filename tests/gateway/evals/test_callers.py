"""A measurement is checked against its caller's key, and priced by the model that answered."""

from types import SimpleNamespace

import httpx
import pytest

from tests.support.agent import call, turn
from tests.support.gateway import Gateway, run_command
from tests.support.measuring import measure, numbered
from tests.support.needs import eventually
from tests.support.openai_wire import error_of
from tests.support.provider import whole

CONFIG = """
[providers.lab]
base_url = "{url}/v1"
retries = 0
[providers.other]
base_url = "{url}/v1"
retries = 0
[profiles."lab:cheap"]
output_price = 1000.0
[profiles."other:dear"]
output_price = 100000.0
[aliases]
either = ["other:dear", "lab:cheap"]
reviewer = "other:dear"
refiner = "lab:cheap"
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory, session_provider):
    """Sends a key that allows only `lab:` models."""
    folder = tmp_path_factory.mktemp("callers")
    server = Gateway(folder, config=CONFIG.format(url=session_provider.url))
    key = run_command(folder, "keys", "create", "--model", "lab:*", "--scope", "admin").stdout.strip()
    eventually(lambda: server.http.get("/v1/models").status_code == 401)
    with httpx.Client(base_url=server.url, headers={"x-api-key": key}, timeout=120, trust_env=False) as http:
        yield http
    server.stop()


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/evaluations", {"model": "other:dear"}),
        ("/evaluations", {"model": "other:dear", "solver": "agent"}),
        ("/evaluations", {"model": "lab:cheap", "score_mode": "judge", "judge_model": "other:dear"}),
        ("/evaluations", {"model": "lab:cheap", "solver": "refine"}),
        ("/selftests", {"model": "other:dear"}),
    ],
)
def test_a_model_that_the_key_does_not_allow_is_refused_at_once(client, provider, route, body):
    samples = {"samples": numbered(2)} if route == "/evaluations" else {}
    assert error_of(client.post(route, json=body | samples)) == (403, "permission_denied")
    assert provider.requests == []


def test_the_estimate_is_for_a_model_that_the_key_allows(client):
    def estimate(model):
        body = {"model": model, "samples": numbered(1), "dry_run": True}
        return client.post("/evaluations", json=body).json()["estimate"]["cost"]

    assert estimate("either") == estimate("lab:cheap") == 0.3


def test_each_step_of_an_agents_run_is_priced_by_the_model_that_answered(start_gateway, provider):
    server = start_gateway(config=CONFIG.format(url=provider.url))
    provider.answer(turn(call("list_files")), whole({}, 503), turn("0"))
    job = measure(server, "/evaluations", model="either", solver="agent", samples=numbered(1))
    assert [asked.json["model"] for asked in provider.requests] == ["dear", "dear", "cheap"]
    assert job["results"][0]["cost"] == pytest.approx(3 * 0.1 + 3 * 0.001)


CASES = {"cases": [{"question": "What is here?", "tools": ["list_files"]}], "modes": ["native"]}
SUITE = {"suite": numbered(2), "recommend": False}


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/bakeoffs", SUITE | {"models": ["other:dear"]}),
        ("/bakeoffs", SUITE | {"models": ["other:dear", "other:second"]}),
        ("/selftests", CASES | {"model": "other:dear"}),
        ("/selftests", CASES | {"models": ["other:dear", "other:second"]}),
    ],
)
def test_a_comparison_is_refused_at_once_if_the_key_allows_none_of_its_models(client, provider, route, body):
    jobs_before = len(client.get(route).json()["data"])
    assert error_of(client.post(route, json=body)) == (403, "permission_denied")
    assert len(client.get(route).json()["data"]) == jobs_before
    assert provider.requests == []


@pytest.mark.parametrize(("route", "body"), [("/bakeoffs", SUITE), ("/selftests", CASES)])
def test_a_comparison_goes_on_past_a_model_that_the_key_does_not_allow(client, provider, route, body):
    provider.answer(turn("0"))
    job = measure(SimpleNamespace(http=client), route, models=["other:dear", "lab:cheap"], **body)
    assert job["status"] == "succeeded"
    outcomes = {(result["model"], (result["error"] or {}).get("code")) for result in job["results"]}
    assert outcomes == {("other:dear", "permission_denied"), ("lab:cheap", None)}
    assert {request.json["model"] for request in provider.requests} == {"cheap"}
