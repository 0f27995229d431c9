"""The processes behind `local:`, seen from outside the real server. The model is the tiny random one."""

from concurrent.futures import ThreadPoolExecutor

import openai
import psutil
import pytest

from adapters.local.catalog import DEFAULT_MODEL
from tests.support.needs import eventually
from tests.support.sdk import HELLO, complete


@pytest.fixture
def server(start_gateway, tiny_models):
    return start_gateway(env={"HOBGATE_MODELS_DIR": tiny_models, "OPENAI_API_KEY": "sk-stays-behind"})


def endless_stream(server):
    stream = server.sdk.chat.completions.create(model="local:default", messages=HELLO, n=128, stream=True)
    next(stream)
    return stream


def short_answer(server):
    return complete(server, "local:default", stream=False, max_tokens=5)


def child_of(server):
    return psutil.Process(server.process.pid).children(recursive=True)[-1]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def model_health(server):
    return server.http.get("/health").json()["local_model"]


def test_a_worker_that_dies_is_an_error_and_is_replaced(server):
    with endless_stream(server) as stream:
        child_of(server).kill()
        with pytest.raises(openai.APIError, match="stopped unexpectedly"):
            list(stream)
    assert short_answer(server).usage.completion_tokens == 5
    assert "sk-stays-behind" not in child_of(server).environ().values()


def test_a_busy_worker_ends_with_a_killed_server(server):
    with endless_stream(server):
        worker = child_of(server)
        server.process.kill()
        eventually(lambda: has_ended(worker))
    assert "Traceback" not in server.log


def test_a_client_that_leaves_stops_the_work(server):
    with endless_stream(server):
        worker = child_of(server)
        assert short_answer(server).usage.completion_tokens == 5
    eventually(lambda: worker.cpu_percent(0.3) == 0, 5)
    assert not has_ended(worker)


def test_a_killed_pull_resumes_while_health_answers_and_a_request_waits(start_gateway, hub, tmp_path):
    hub.flowing.clear()
    first = start_gateway(pull=True, env={"HF_ENDPOINT": hub.url})
    eventually(lambda: any(path.stat().st_size for path in (tmp_path / "models").rglob("*.safetensors")), 60)
    puller = child_of(first)
    first.process.kill()
    eventually(lambda: has_ended(puller))
    assert not (tmp_path / "models" / DEFAULT_MODEL).exists()

    second = start_gateway(pull=True, env={"HF_ENDPOINT": hub.url})
    with ThreadPoolExecutor() as pool:
        early = pool.submit(short_answer, second)
        eventually(lambda: len(hub.weight_offsets) == 2, 60)
        assert model_health(second)["state"] == "pulling"
        assert second.http.get("/ready").status_code == 503
        assert not early.done()
        hub.flowing.set()
        assert early.result().usage.completion_tokens == 5
    assert hub.weight_offsets[1] > 0
    assert second.http.get("/ready").status_code == 200


@pytest.mark.parametrize(
    ("pull", "env", "words"), [(False, {}, "--no-pull"), (True, {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE")]
)
def test_nothing_is_downloaded_when_told_not_to(start_gateway, hub, pull, env, words):
    server = start_gateway(pull=pull, env={"HF_ENDPOINT": hub.url, **env})
    with pytest.raises(openai.NotFoundError, match=words):
        short_answer(server)
    assert model_health(server)["state"] == "absent"
    assert not hub.requests
