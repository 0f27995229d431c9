import shutil

import pytest

from tests.support.needs import require
from tests.support.provider import Reply, whole


def html(text):
    return Reply([text.encode()], content_type="text/html; charset=utf-8")


@pytest.fixture
def site(provider, second_provider):
    """On 127.0.0.1, which is trusted. The second server is reached as localhost, which is not."""
    other = second_provider.url.replace("127.0.0.1", "localhost")
    second_provider.listing = html("Elsewhere")
    pages = {
        "/": f'<title>Home</title><h1>Café</h1><a href="next">Next page</a>'
        f'<a href="{other}/">Away</a> <a href="/go">Go</a>',
        "/next": "<p>The code is 4471.</p><p id=x></p><script>x.textContent = 'Made by' + ' a script'</script>"
        "<button onclick=\"x.textContent = 'Pressed'\">Press</button>",
        "/nosy": f'Nosy<img src="{other}/i"><img src="/go"><iframe src="{other}/f"></iframe>'
        f'<link rel=prefetch href="{other}/p">'
        f'<script>fetch("{other}/x"); new WebSocket("{other.replace("http", "ws")}");'
        f'navigator.sendBeacon("{other}/b");'
        f"new Worker(URL.createObjectURL(new Blob(['fetch(\"{other}/w\")'])))</script>",
    }

    def serve(asked):
        if asked.path == "/go":
            return Reply([b""], 302, headers={"location": f"{other}/moved"})
        if asked.path.startswith("/search?q=a%26b&format=json"):
            return whole({"results": [{"title": "T", "url": "http://example.org", "content": "C"}] * 9})
        return (
            html(pages[asked.path])
            if asked.path in pages
            else Reply([b"a,b\n1,2"], 200 if "csv" in asked.path else 404)
        )

    provider.listing = serve
    return provider.url


@pytest.fixture
def chromium():
    require(shutil.which("chromium") or shutil.which("google-chrome"), "needs Chromium on PATH")


def test_a_page_is_read_and_a_file_downloaded_under_policy(agent, site, second_provider):
    page = agent.result("read_web_page", url=site)
    assert (page["title"], page["text"][:6], page["links"][0]["url"]) == ("Home", "# Café", f"{site}/next")
    assert "404" in agent.tool("read_web_page", url=f"{site}/absent")["message"]
    assert agent.tool("download_file", url=f"{site}/go")["failure"] == "policy_block"
    saved = agent.result("download_file", url=f"{site}/..%2F..%2Fdata.csv")
    assert (saved["path"], agent.result("read_code_file", path=saved["path"])) == ("artifact:data.csv", "a,b\n1,2")
    assert agent.tool("read_code_file", path="artifact:../../hobgate.db")["failure"] == "policy_block"
    assert "approval" in agent.tool("download_file", url=f"{site}/data.csv", path="in/data.csv")
    assert agent.tool("download_file", True, url=f"{site}/data.csv", path="in/data.csv")["ok"]
    assert ((agent.workspace / "in/data.csv").read_text(), second_provider.gets) == ("a,b\n1,2", [])


def test_chromium_runs_scripts_and_clicks(agent, site, chromium):
    assert agent.result("browser_open_page", url=site)["engine"] == "chromium"
    assert agent.tool("browser_click_link", text="nothing")["failure"] == "missing_input"
    assert "Made by a script" in agent.result("browser_click_link", text="next")["text"]
    assert agent.result("browser_find_text", query="THE CODE")["count"] == 1
    agent.result("browser_click_link", text="Press")
    state = agent.result("browser_get_state")
    assert (state["url"], "Pressed" in state["text"]) == (f"{site}/next", True)


def test_trusted_domains_bind_every_request_of_a_page(agent, site, second_provider, chromium):
    assert agent.result("browser_open_page", url=f"{site}/nosy")["blocked_hosts"] == ["localhost"]
    for link in ("Away", "Go"):
        agent.result("browser_open_page", url=site)
        assert agent.tool("browser_click_link", text=link)["failure"] == "policy_block"
    assert second_provider.gets + second_provider.requests == []


def test_an_approved_host_does_not_open_a_bare_address(start_agent, provider, second_provider, chromium):
    provider.listing = html(f'Here<img src="{second_provider.url}/i">')
    reply = start_agent().tool("browser_open_page", True, url=provider.url.replace("127.0.0.1", "localhost"))
    assert (reply["result"]["text"], reply["result"]["blocked_hosts"], second_provider.gets) == (
        "Here",
        ["127.0.0.1"],
        [],
    )


def test_with_no_browser_plain_requests_do_and_search_uses_searxng(start_agent, site):
    agent = start_agent('[agent]\ntrusted_domains = ["127.0.0.1"]\nbrowser = "/absent/chromium"', {"SEARXNG_URL": site})
    assert agent.tool("browser_get_state")["failure"] == "missing_input"
    assert "Chromium did not start" in agent.result("browser_open_page", url=site)["note"]
    assert agent.tool("browser_click_link", text="Go")["failure"] == "policy_block"
    assert "4471" in agent.result("browser_click_link", text="Next page")["text"]
    assert agent.result("web_search", query="a&b", k=1) == [{"title": "T", "url": "http://example.org", "text": "C"}]


def test_a_tool_that_cannot_run_is_listed_with_the_reason_and_not_offered(agent):
    tools = {tool["name"]: tool for tool in agent.http.get("/agent/tools").json()["data"]}
    assert (tools["web_search"]["available"], "searxng_url" in tools["web_search"]["reason"]) == (False, True)
    assert "hobgate models pull whisper-tiny" in tools["transcribe_audio"]["reason"]
    agent.run("Done.")
    offered = {tool["function"]["name"] for tool in agent.provider.sent["tools"]}
    assert offered - {"ask_user"} == {name for name, tool in tools.items() if tool["available"]}
    assert agent.tool("web_search", query="x")["failure"] == "command_missing"
