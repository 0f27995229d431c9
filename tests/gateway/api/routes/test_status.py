import re

from tests.support.openai_wire import error_of, message_of


def test_no_pull_is_ready_at_once(gateway):
    assert gateway.http.get("/ready").json() == {"ready": True}
    assert gateway.http.get("/health").json()["status"] == "ok"


def test_ready_follows_the_default_alias(start_gateway, lab):
    offline = {"HF_HUB_OFFLINE": "1"}
    response = start_gateway(pull=True, env=offline).http.get("/ready")
    assert (response.status_code, response.json()["ready"]) == (503, False)
    elsewhere = start_gateway(pull=True, env=offline, config=f'{lab}[aliases]\ndefault = "lab:m"')
    assert elsewhere.http.get("/ready").status_code == 200


def test_docs_describe_every_route_and_load_nothing_from_elsewhere(gateway):
    page = gateway.http.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    assert "//" not in "".join(assets)
    assert all(gateway.http.get(asset).status_code == 200 for asset in assets)
    description = gateway.http.get("/openapi.json")
    assert {"/v1/chat/completions", "/v1/models", "/cache", "/health", "/ready"} <= set(description.json()["paths"])
    referred = set(re.findall(r"#/components/schemas/(\w+)", description.text))
    assert referred <= set(description.json()["components"]["schemas"])


def test_wrong_routes_and_methods_get_our_errors(gateway):
    response = gateway.http.post("/chat/completions")
    assert error_of(response) == (404, "file_not_found")
    assert "/v1" in message_of(response)
    assert error_of(gateway.http.get("/v1/chat/completions")) == (405, "invalid_input")
