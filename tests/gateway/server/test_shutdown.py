import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.needs import eventually
from tests.support.openai_wire import chunk, error_of, events_of, stream
from tests.support.provider import HANG, Reply, sse

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="terminate() is not a signal on Windows")


def test_open_requests_finish_and_a_second_signal_ends_the_rest_with_an_error(start_gateway, provider, lab):
    gateway, go_on = start_gateway(config=lab), threading.Event()
    replies = {
        "slow": stream(chunk(content="Hi"), go_on),
        "whole": Reply([HANG]),
        "cut": sse(chunk(content="Hi"), HANG),
    }
    provider.answer(lambda asked: replies[asked.json["model"]])
    with ThreadPoolExecutor() as pool:
        slow, whole, cut = (pool.submit(gateway.chat, f"lab:{name}", stream=name != "whole") for name in replies)
        eventually(lambda: len(provider.requests) == 3)
        gateway.process.terminate()
        eventually(lambda: "Waiting" in gateway.log)
        go_on.set()
        assert events_of(slow.result())[-1] == "[DONE]"
        gateway.process.terminate()
        assert error_of(whole.result()) == (502, "network_error")
        assert "shutting down" in events_of(cut.result())[-1]["error"]["message"]
    gateway.process.wait(15)
    assert "Traceback" not in gateway.log
