"""Each protocol's way out: through the proxy that it should, trusting the authorities that it should."""

import ssl

import pytest
import trustme

from tests.contract.test_contract import TEXT
from tests.support.gateway import NOWHERE, Gateway
from tests.support.openai_wire import error_of
from tests.support.provider import FakeProvider
from tests.support.rows import every_row


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    started = []

    def start(url, **more):
        config, env = every_row(url)
        started.append(Gateway(tmp_path_factory.mktemp("network"), "--allow-remote", config=config, env=env | more))
        return started[-1]

    yield start
    for gateway in started:
        gateway.stop()


@pytest.fixture(scope="module")
def behind_proxy(serve, session_provider):
    return serve(NOWHERE, HTTP_PROXY=session_provider.url)


@pytest.fixture(scope="module")
def private_tls(serve, tmp_path_factory):
    """A provider with a private authority's certificate, a gateway that trusts it, and one that does not."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    bundle = tmp_path_factory.mktemp("tls") / "authority.pem"
    authority.cert_pem.write_to_path(bundle)
    provider = FakeProvider(context)
    yield provider, serve(provider.url, REQUESTS_CA_BUNDLE=bundle), serve(provider.url)
    provider.stop()


def test_only_remote_providers_go_through_the_proxy(behind_proxy, provider, wire):
    provider.answer(wire.reply(TEXT, False))
    status = behind_proxy.chat(wire.model).status_code
    through_proxy = [asked.path.startswith(NOWHERE) for asked in provider.requests]
    assert (status, through_proxy) == ((502, []) if wire.model.startswith("ollama:") else (200, [True]))


@pytest.fixture(scope="module")
def behind_socks(serve, session_provider):
    return serve(NOWHERE, HTTP_PROXY=session_provider.url.replace("http:", "socks5:"))


def test_a_socks_proxy_is_sent_nothing(behind_socks, provider, wire):
    response = behind_socks.chat(wire.model)
    assert (response.status_code, provider.requests) == (502, [])
    assert wire.model.startswith("ollama:") or "and not socks5" in response.text


def test_a_private_authority_is_trusted_only_if_named(private_tls, wire):
    provider, trusting, wary = private_tls
    provider.answer(wire.reply(TEXT, False))
    assert trusting.chat(wire.model).status_code == 200
    assert error_of(wary.chat(wire.model)) == (502, "network_error")
