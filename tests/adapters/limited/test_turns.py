"""This module tests the order in which calls run. A fake worker records that order, so no test depends on speed."""

import asyncio
import json
import pickle
import threading

import pytest

from adapters.errors import GatewayError
from adapters.limited import queues
from adapters.translate.tools.check import find_json_problem
from bridges.limited.messages import Outcome


class FakeWorkers:
    """This class stands for the workers. A checked text states how many seconds its check would need."""

    def __init__(self):
        self.runs = []
        self.may_run = threading.Event()

    def run(self, allowance, message):
        self.may_run.wait(30)
        name, seconds = json.loads(pickle.loads(message).args[0])
        self.runs.append((allowance, name))
        return Outcome("out of time" if seconds > allowance else "returned")

    def allowances_of(self, name):
        return [allowance for allowance, run_name in self.runs if run_name == name]


@pytest.fixture
def workers(monkeypatch):
    workers = FakeWorkers()
    monkeypatch.setattr(queues._Queue, "_ask_worker", lambda queue, message: workers.run(queue._seconds, message))
    yield workers
    workers.may_run.set()


@pytest.fixture
def check(request):
    """Give a function that starts a check. Each test has schemas of its own, since costly calls are remembered."""

    def check(schema_name, name, seconds):
        schema = {"title": f"{request.node.name} {schema_name}"}
        return asyncio.create_task(find_json_problem(json.dumps([name, seconds]), schema, "tools"))

    return check


async def finish(workers, tasks):
    await asyncio.sleep(0)
    workers.may_run.set()
    return await asyncio.gather(*tasks, return_exceptions=True)


async def test_a_burst_with_one_schema_delays_another_schema_by_one_turn(workers, check):
    burst = [check("costly", f"costly {number}", 9) for number in range(30)]
    results = await finish(workers, [*burst, check("plain", "good", 0)])
    assert results[-1] is None
    assert [name for allowance, name in workers.runs if allowance == 0.02].index("good") <= 1


async def test_a_burst_of_one_call_delays_another_call_with_its_schema_by_one_turn(workers, check):
    burst = [check("shared", "costly", 9) for _ in range(30)]
    results = await finish(workers, [*burst, check("shared", "good", 0)])
    assert results[-1] is None
    assert [name for allowance, name in workers.runs if allowance == 0.02].index("good") <= 1


async def test_a_call_that_ran_out_of_time_starts_in_the_last_queue_and_takes_no_other_with_it(workers, check):
    for _ in range(2):
        [error] = await finish(workers, [check("shared", "costly", 9)])
        assert "takes over 2 s" in error.message
    assert await check("shared", "good", 0) is None
    assert workers.allowances_of("costly") == [0.02, 0.2, 2, 2]
    assert workers.allowances_of("good") == [0.02]


async def test_only_the_latest_costly_calls_are_remembered(workers, check, monkeypatch):
    monkeypatch.setattr(queues, "MAX_REMEMBERED_CALLS", 2)
    for name in "abcca":
        await finish(workers, [check("costly", name, 9)])
    assert workers.allowances_of("c") == [0.02, 0.2, 2, 2]
    assert workers.allowances_of("a") == [0.02, 0.2, 2] * 2


async def test_a_full_queue_refuses_the_burst_and_not_the_newcomer(workers, check):
    burst = [check("busy", "busy", 0) for _ in range(queues.MAX_QUEUED_CALLS + 2)]
    results = await finish(workers, [*burst, check("plain", "good", 0)])
    assert results[-1] is None
    assert {error.status for error in results if isinstance(error, GatewayError)} == {429}
