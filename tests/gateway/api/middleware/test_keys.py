"""The server's own key protects its routes. Stored keys are tested with the accounts."""

from tests.support.gateway import run_command
from tests.support.openai_wire import error_of, says

KEY = "hobgate-test-key"


def test_a_key_protects_all_but_the_probes(start_gateway, provider, lab):
    gateway = start_gateway("--no-auth", config=lab, env={"HOBGATE_API_KEY": KEY})
    provider.answer(says("Hi"))
    assert [gateway.http.get(path).status_code for path in ("/health", "/ready")] == [200, 200]
    for path in ("/v1/models", "/cache", "/docs", "/openapi.json", "/health/x"):
        assert error_of(gateway.http.get(path)) == (401, "permission_denied")
    for wrong in ("Bearer no", "Basic ???", KEY, "Bearer é".encode()):
        assert gateway.chat("lab:m", headers={"authorization": wrong}).status_code == 401
    for right in ({"authorization": f"bearer {KEY}"}, {"x-api-key": KEY, "host": "box.test"}):
        assert gateway.chat("lab:m", headers=right).status_code == 200
    assert gateway.http.get("/docs", auth=("", KEY)).status_code == 200
    assert KEY not in gateway.log


def test_a_wider_bind_needs_a_key_or_no_auth(tmp_path, start_gateway):
    refused = run_command(tmp_path, "serve", "--host", "0.0.0.0", "--port", "0", "--no-pull")
    assert refused.returncode == 2
    assert "HOBGATE_API_KEY" in refused.stderr
    gateway = start_gateway("--host", "0.0.0.0", "--no-auth")
    assert [gateway.http.get("/cache", headers=h).status_code for h in ({}, {"host": "box.test"})] == [200, 403]
