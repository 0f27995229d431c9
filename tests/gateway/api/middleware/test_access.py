import pytest

from tests.support.gateway import run_command
from tests.support.openai_wire import error_of, says

KEY = "hobgate-test-key"
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,x-stainless-os"}


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "[::1]:8484", "hobgate:8484", "host.docker.internal"])
def test_our_own_hosts_are_served(gateway, host):
    assert gateway.http.get("/health", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.example.test", "0.0.0.0", "["])
def test_other_hosts_are_refused(gateway, host):
    assert error_of(gateway.http.get("/cache", headers={"host": host})) == (403, "permission_denied")


@pytest.mark.parametrize("origin", ["https://example.test", "http://localhost:3000", "null"])
def test_a_foreign_origin_is_not_served(gateway, provider, origin):
    assert error_of(gateway.chat("lab:m", headers={"origin": origin})) == (403, "permission_denied")
    assert gateway.http.options("/v1/chat/completions", headers={"origin": origin} | PREFLIGHT).status_code == 403
    assert not provider.requests


def test_our_own_origin_is_served(gateway):
    assert gateway.http.get("/cache", headers={"origin": gateway.url}).status_code == 200


def test_settings_add_hosts(start_gateway):
    gateway = start_gateway(env={"HOBGATE_ALLOWED_HOSTS": "Box.test, other.test:80"})
    statuses = [gateway.http.get("/health", headers={"host": h}).status_code for h in ("box.test:1", "other.test", "x")]
    assert statuses == [200, 200, 403]


def test_an_allowed_origin_gets_its_preflight_and_can_read_errors(start_gateway):
    origin = {"origin": "http://localhost:3000"}
    gateway = start_gateway(config='server.allowed_origins = ["http://localhost:3000/"]', env={"HOBGATE_API_KEY": KEY})
    preflight = gateway.http.options("/v1/chat/completions", headers=origin | PREFLIGHT)
    assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (200, origin["origin"])
    assert "x-stainless-os" in preflight.headers["access-control-allow-headers"]
    refusal = gateway.http.get("/cache", headers=origin)
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (401, origin["origin"])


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


def test_request_ids(gateway):
    ids = [gateway.http.get("/health", headers={"x-request-id": given}) for given in ("mine-1", "not plain", "")]
    mine, *made = (response.headers["x-request-id"] for response in ids)
    assert mine == "mine-1"
    assert len({name for name in made if name.startswith("req_")}) == 2
