import pytest

from bridges.onnx.machine import thread_count
from bridges.onnx.scheduler import MAX_RUNNING_REQUESTS, Scheduler
from bridges.protocol import Cancel, Chat, Done, Error, Progress, Text


def count_to_limit(chat, send):
    for _ in range(chat.max_tokens):
        send(Text(chat.id, "x"))
        yield
    if chat.seed:
        raise MemoryError("private details")
    send(Done(chat.id))


def run(*commands):
    sent = []
    scheduler = Scheduler(count_to_limit, sent.append)
    for command in commands:
        scheduler.handle(command)
    while not scheduler.idle:
        scheduler.run_step()
    return [line for line in sent if not isinstance(line, Progress)]


def chat(request_id, length, **more):
    return Chat(id=request_id, messages=[], max_tokens=length, **more)


def test_a_short_request_does_not_wait_for_a_long_one():
    assert [line.id for line in run(chat(1, 50), chat(2, 2))][:6] == [1, 2] * 3


def test_requests_over_the_limit_wait_for_a_free_place():
    sent = run(*(chat(number, 3) for number in range(MAX_RUNNING_REQUESTS + 1)))
    assert sent.index(Text(MAX_RUNNING_REQUESTS, "x")) > sent.index(Done(0))
    assert sent[-1] == Done(MAX_RUNNING_REQUESTS)


def test_a_cancelled_request_does_no_more_work():
    assert run(chat(1, 50), Cancel(1), Cancel(1), Cancel(9)) == [Done(1)]


def test_a_failure_ends_only_its_own_request():
    failure, *rest = run(chat(1, 0, seed=1), chat(2, 1))
    assert isinstance(failure, Error) and "private" not in failure.message
    assert rest == [Text(2, "x"), Done(2)]


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "50000 100000"}, {"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}],
)
def test_threads_respect_a_container_limit(tmp_path, files):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert thread_count(tmp_path) == 1
