"""`--workers`."""

import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from tests.bridges.tiny import write_model
from tests.support.agent import call, turn
from tests.support.gateway import run_command
from tests.support.needs import eventually
from tests.support.openai_wire import chunk, error_of, events_of, says, stream

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has one worker")


def children(server, module):
    found = []
    for one in psutil.Process(server.process.pid).children(True):
        with suppress(psutil.NoSuchProcess):  # It has no command line while it starts, nor once it has ended.
            found += [one] * (module in one.cmdline())
    return found


@contextmanager
def on_the_second(server):
    """A client whose connection the second worker has taken, since the first was paused meanwhile."""
    first = psutil.Process(server.process.pid)
    eventually(lambda: children(server, "gateway.server.worker_main") and first.status() == psutil.STATUS_SLEEPING)
    server.http.post("/v1/chat/completions")  # By its answer, the first has given the second its orders.
    with httpx.Client(
        base_url=server.url, timeout=60, trust_env=False, limits=httpx.Limits(keepalive_expiry=60)
    ) as http:
        first.suspend()
        try:
            http.post("/v1/chat/completions", json={"model": "nothing", "messages": [{"role": "user", "content": "?"}]})
        finally:
            first.resume()
        yield http


def chat(http, model, **fields):
    return http.post(
        "/v1/chat/completions", json={"model": model, "messages": [{"role": "user", "content": "Hi"}], **fields}
    )


def test_workers_share_models_jobs_limits_and_metrics(start_gateway, lab, provider, tmp_path):
    write_model(tmp_path / "models" / "smollm2-360m")
    config = f'{lab}api_key_env = "LAB_KEY"\n[cache]\nenabled = false\n'
    server = start_gateway("--workers", "2", config=config, env={"LAB_KEY": "lab-secret"})
    with on_the_second(server) as second:
        provider.answer(says("Hi"))
        for http in (server.http, second):
            assert chat(http, "default", max_tokens=2).is_success and chat(http, "lab:m").is_success
        assert [asked.headers["authorization"] for asked in provider.requests] == ["Bearer lab-secret"] * 2
        assert len(children(server, "bridges.onnx.worker")) == 1
        assert "LAB_KEY" not in children(server, "gateway.server.worker_main")[0].environ()
        eventually(lambda: re.search(r'requests_total\{model="lab:m"\} 2', second.get("/metrics").text))
        provider.answer(turn(call("ask_user", question="Which?")), says("Done"))
        run = server.http.post("/agent/run", json={"task": "Do it", "model": "lab:m"}).json()
        assert second.post(f"/agent/runs/{run['id']}/reply", json={"text": "That"}).json()["answer"] == "Done"
        assert error_of(second.get("/usage?by=model", headers={"host": "other.example"})) == (403, "permission_denied")
        key = run_command(tmp_path, "keys", "create", "--rate-limit", "2").stdout.strip()
        eventually(lambda: chat(second, "lab:m").status_code == 401)
        second.headers["x-api-key"] = server.http.headers["x-api-key"] = key
        assert [chat(http, "lab:m").status_code for http in (server.http, second, second)] == [200, 200, 429]


def test_only_the_first_worker_looks_for_names(start_gateway, lab):
    server = start_gateway("--workers", "2", "--allow-remote", config=f"{lab}remote = true\n")
    first = psutil.Process(server.process.pid)
    with on_the_second(server) as second:
        second.headers["x-hobgate-hide"] = "secrets,name"
        second.timeout = 0.5
        first.suspend()
        try:
            with pytest.raises(httpx.ReadTimeout):
                chat(second, "lab:m")
        finally:
            first.resume()


def test_a_killed_worker_is_replaced_and_a_signal_drains_them_all(start_gateway, lab, provider):
    server, go_on = start_gateway("--workers", "2", config=lab), threading.Event()
    eventually(lambda: children(server, "gateway.server.worker_main"))[0].kill()
    eventually(lambda: "takes its place" in server.log and children(server, "gateway.server.worker_main"))
    provider.answer(stream(chunk(content="Hi"), go_on))
    with on_the_second(server) as second, ThreadPoolExecutor() as threads:
        reply = threads.submit(chat, second, "lab:m", stream=True)
        eventually(lambda: provider.requests)
        server.process.terminate()
        eventually(lambda: "Waiting" in server.log)
        go_on.set()
        assert events_of(reply.result())[-1] == "[DONE]"
    server.process.wait(30)
    assert "Traceback" not in server.log


def test_clearing_the_cache_reaches_every_worker_each_time(start_gateway, lab, provider):
    server = start_gateway("--workers", "2", config=lab)
    provider.answer(says("Hi"))
    with on_the_second(server) as second:
        for _ in range(3):
            assert chat(second, "lab:m").headers["x-hobgate-cache"] == "miss"
            eventually(lambda: second.get("/cache").json()["entries"])
            assert chat(server.http, "lab:m").headers["x-hobgate-cache"] == "hit"
            assert second.delete("/cache").json() == {"removed": 1}
