"""Every client that Hobgate has obeys the same proxy and certificate settings."""

import asyncio
import platform
import ssl
import subprocess
import sys
import urllib.request

import certifi
import pytest

from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.transport.http import HttpClient
from adapters.transport.network import proxy_for, tls_context
from agent.skills.install import fetch_skills
from bridges.network.proxies import find_outside_proxy
from tests.adapters.local.hub import serving
from tests.agent.mcp.test_connection import http_server  # noqa: F401
from tests.support.agent import Agent, turn
from tests.support.gateway import environment, run_command
from tests.support.provider import Reply, whole
from tests.support.proxy import CompanyProxy


@pytest.fixture
def proxy(tmp_path):
    proxy = CompanyProxy(tmp_path)
    yield proxy
    proxy.stop()


@pytest.fixture
def variables(proxy):
    """The authority is named by its folder, in a variable that httpx does not read by itself."""
    return {"HTTPS_PROXY": proxy.url, "http_proxy": proxy.url, "REQUESTS_CA_BUNDLE": str(proxy.bundle.parent)}


@pytest.fixture
def start_agent(tmp_path, provider):
    started = []

    def start(config, variables):
        started.append(Agent(tmp_path, provider, config, variables))
        return started[-1]

    yield start
    for agent in started:
        agent.server.stop()


def remote(url="https://api.company.test", **fields):
    return Endpoint(prefix="lab", base_url=url, remote=True, **fields)


def run_python(code, folder, variables):
    command = [sys.executable, "-c", code]
    ended = subprocess.run(command, env=environment(folder, variables), capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.strip()


@pytest.fixture
def system_proxy(monkeypatch):
    """What urllib finds in the settings of Windows or macOS."""
    settings = {"https": "http://proxy.company.test:8080"}
    monkeypatch.setattr(urllib.request, "getproxies", lambda: settings)
    monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: host == "exempt.company.test")
    return settings


def test_the_systems_proxy_is_used_unless_a_variable_says_otherwise(system_proxy):
    assert proxy_for(remote()) == system_proxy["https"]
    assert proxy_for(remote("https://exempt.company.test")) is None
    assert proxy_for(remote(variables={"NO_PROXY": ".company.test"})) is None
    assert proxy_for(remote(variables={"HTTPS_PROXY": "mine.test:1"})) == "http://mine.test:1"
    assert proxy_for(remote(variables={"HTTP_PROXY": "mine.test:1"})) is None
    system_proxy["https"] = "socks4://proxy.company.test:1080"
    assert proxy_for(remote()) is None


@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "localhost", "LOCALHOST.", "[::1]", "[::ffff:127.0.0.1]"])
def test_a_remote_provider_on_loopback_has_a_proxy_only_if_a_variable_names_one(system_proxy, host):
    assert proxy_for(remote(f"https://{host}:8000")) is None
    assert proxy_for(remote(f"https://{host}:8000", variables={"ALL_PROXY": "proxy.test:1"})) == "http://proxy.test:1"


@pytest.mark.parametrize("host", ["mcp.localhost", "desk.local", "box.home.arpa", "100.101.1.2", "10.0.0.2", "desk"])
def test_mcp_servers_and_pages_on_a_private_network_have_no_proxy(host):
    variables = {"HTTP_PROXY": "http://proxy.test:1"}
    assert find_outside_proxy(f"http://{host}:8000", variables) is None
    assert find_outside_proxy("http://mcp.company.test", variables) == "http://proxy.test:1"


@pytest.mark.parametrize("system", ["Windows", "Darwin"])
def test_windows_and_macos_verify_certificates_themselves(tmp_path, system):
    code = f"""if True:
        import platform, truststore
        from adapters.base import Endpoint
        from adapters.transport.network import tls_context
        platform.system = lambda: {system!r}
        print(type(tls_context(Endpoint(prefix="lab"))) is truststore.SSLContext)
    """
    assert run_python(code, tmp_path, {}) == "True"


@pytest.mark.skipif(platform.system() != "Linux", reason="truststore does not list what it trusts")
def test_certifis_roots_are_trusted_with_or_without_a_bundle(proxy):
    roots = set(ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True))
    for endpoint in (remote(), remote(ca_bundle=str(proxy.bundle))):
        context = tls_context(endpoint)
        assert roots <= set(context.get_ca_certs(binary_form=True))
        assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
async def test_a_ca_variable_can_name_a_folder(proxy, provider, name):
    (proxy.bundle.parent / "README").write_text("This is no certificate.")
    provider.listing = whole("Hello")
    variables = {"HTTPS_PROXY": proxy.url, name: str(proxy.bundle.parent)}
    client = HttpClient(remote(proxy.publish("api", provider.url), variables=variables), {})
    async with client.open("GET", client.url("models")) as response:
        assert await response.read_json() == "Hello"
    await client.aclose()


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "No such file"), ("text", "no PEM certificate"), ("empty", "no PEM certificate")]
)
def test_a_bad_bundle_is_named_with_its_setting_and_the_cause(tmp_path, name, cause):
    (tmp_path / "text").write_text("This is no certificate.")
    (tmp_path / "empty").mkdir()
    with pytest.raises(GatewayError, match=f"CURL_CA_BUNDLE names .*{name}.*{cause}"):
        tls_context(remote(variables={"CURL_CA_BUNDLE": str(tmp_path / name)}))
    with pytest.raises(GatewayError, match=f"`ca_bundle` names .*{name}.*{cause}"):
        tls_context(remote(ca_bundle=str(tmp_path / name)))


def test_mcp_servers_and_web_pages(start_agent, proxy, variables, provider, http_server):  # noqa: F811
    config = f"""
        agent.trusted_domains = ["company.test", "127.0.0.1"]
        mcp.far.url = "{proxy.publish("mcp", http_server)}"
        mcp.near.url = "{http_server}"
    """
    page = proxy.publish("www", f"{provider.url}/page")
    provider.listing = Reply([b"Hello"], content_type="text/plain")
    agent = start_agent(config, variables)
    assert agent.http.get("/agent/tools").json()["problems"] == {}
    assert [agent.result(f"{name}__add", approve=True, a=1, b=2) for name in ("far", "near")] == ["3", "3"]
    assert [agent.result("read_web_page", url=url)["text"] for url in (page, provider.url)] == ["Hello", "Hello"]
    assert {line.split()[1] for line in proxy.asked} == {"mcp.company.test:443", "www.company.test:443"}


def test_a_bad_bundle_is_reported_by_the_agent_and_spares_plain_http(start_agent, proxy, provider):
    config = f"""
        agent.trusted_domains = ["company.test", "127.0.0.1"]
        mcp.far.url = "{proxy.publish("mcp", provider.url)}"
    """
    provider.listing = Reply([b"Hello"], content_type="text/plain")
    agent = start_agent(config, {"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": "absent.pem"})
    assert "SSL_CERT_FILE names absent.pem" in agent.http.get("/agent/tools").json()["problems"]["far"]
    assert "SSL_CERT_FILE names absent.pem" in agent.tool("read_web_page", url="https://www.company.test")["message"]
    assert agent.result("read_web_page", url=provider.url)["text"] == "Hello"


def test_commands_and_the_python_client_show_no_prompt_to_the_proxy(tmp_path, start_agent, proxy, variables, provider):
    server = start_agent("", {}).server
    provider.answer(turn("Hello"))
    variables["HOBGATE_URL"] = server.url
    assert run_command(tmp_path, "ask", "--model", "lab:m", "Hi", env=variables).stdout.strip() == "Hello"
    code = "from gateway.client import LLMClient; print(LLMClient.generate_text('lab:m', 'Hi'))"
    assert run_python(code, tmp_path, variables) == "Hello"
    variables["HOBGATE_URL"] = proxy.publish("hobgate", server.url)
    run_command(tmp_path, "ask", "--model", "lab:m", "Hi", env=variables)
    assert proxy.asked == []


@pytest.fixture(params=["behind the proxy", "on loopback"])
def hub(request, tmp_path, proxy, variables):
    """A Hub with one file, whose address is put in `variables`."""
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub" / "test.jsonl").write_text("{}")
    with serving(tmp_path / "hub") as hub:
        is_far = request.param == "behind the proxy"
        variables["HF_ENDPOINT"] = proxy.publish("hub", hub.url) if is_far else hub.url
        yield hub
        assert bool(proxy.asked) == is_far


def test_datasets_with_settings_from_the_env_file(tmp_path, hub, variables):
    code = f"""if True:
        from pathlib import Path
        from gateway.evals.data.hub import Repository
        print(Repository("hf://lab/sums", {variables!r}, Path.home() / "cache").fetch("test.jsonl").read_text())
    """
    assert run_python(code, tmp_path, {}) == "{}"


def test_model_downloads(tmp_path, hub, variables):
    ended = run_command(tmp_path, "models", "pull", "lab/tiny", env=variables)
    assert hub.requests, ended.stderr  # The Hub was reached. That it holds no model is beside the point.


def test_a_model_download_names_a_bad_bundle(tmp_path, proxy):
    variables = {"HF_ENDPOINT": "https://hub.company.test", "HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": "absent.pem"}
    assert "SSL_CERT_FILE names absent.pem" in run_command(tmp_path, "models", "pull", "lab/tiny", env=variables).stderr


@pytest.mark.parametrize("is_far", [True, False])
async def test_git_for_skills(tmp_path, monkeypatch, proxy, variables, provider, is_far):
    monkeypatch.setenv("HOME", str(tmp_path))
    url = f"{provider.url}/skills.git"
    with pytest.raises(GatewayError, match="not found"):
        await asyncio.to_thread(fetch_skills, proxy.publish("git", url) if is_far else url, None, None, variables)
    assert provider.gets[0].path.startswith("/skills.git/info/refs")
    assert bool(proxy.asked) == is_far
