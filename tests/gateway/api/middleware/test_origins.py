"""Pages of other sites are refused unless their origin is allowed."""

import pytest

from tests.support.openai_wire import error_of

KEY = "hobgate-test-key"
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,x-stainless-os"}


@pytest.mark.parametrize("origin", ["https://example.test", "http://localhost:3000", "null"])
def test_a_foreign_origin_is_not_served(gateway, provider, origin):
    assert error_of(gateway.chat("lab:m", headers={"origin": origin})) == (403, "permission_denied")
    assert gateway.http.options("/v1/chat/completions", headers={"origin": origin} | PREFLIGHT).status_code == 403
    assert not provider.requests


def test_our_own_origin_is_served(gateway):
    assert gateway.http.get("/cache", headers={"origin": gateway.url}).status_code == 200


def test_an_allowed_origin_gets_its_preflight_and_can_read_errors(start_gateway):
    origin = {"origin": "http://localhost:3000"}
    gateway = start_gateway(config='server.allowed_origins = ["http://localhost:3000/"]', env={"HOBGATE_API_KEY": KEY})
    preflight = gateway.http.options("/v1/chat/completions", headers=origin | PREFLIGHT)
    assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (200, origin["origin"])
    assert "x-stainless-os" in preflight.headers["access-control-allow-headers"]
    refusal = gateway.http.get("/cache", headers=origin)
    assert (refusal.status_code, refusal.headers["access-control-allow-origin"]) == (401, origin["origin"])
