"""A server without a key serves only its own host names."""

import pytest

from tests.support.openai_wire import error_of


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "[::1]:8484", "hobgate:8484", "host.docker.internal"])
def test_our_own_hosts_are_served(gateway, host):
    assert gateway.http.get("/health", headers={"host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.test", "localhost.example.test", "127.0.0.1.example.test", "0.0.0.0", "["])
def test_other_hosts_are_refused(gateway, host):
    assert error_of(gateway.http.get("/cache", headers={"host": host})) == (403, "permission_denied")


def test_settings_add_hosts(start_gateway):
    gateway = start_gateway(env={"HOBGATE_ALLOWED_HOSTS": "Box.test, other.test:80"})
    statuses = [gateway.http.get("/health", headers={"host": h}).status_code for h in ("box.test:1", "other.test", "x")]
    assert statuses == [200, 200, 403]
