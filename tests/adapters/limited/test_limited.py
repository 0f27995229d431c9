"""The limited worker, with functions of the standard library as its calls."""

import os
import pickle
import re
import signal
from functools import partial

import psutil
import pytest

from adapters.errors import GatewayError
from adapters.limited import LimitExceeded, run_limited, run_limited_blocking, worker
from bridges.limited import messages
from tests.support.needs import eventually


async def test_a_call_gives_its_result_or_its_exception():
    assert await run_limited(divmod, 7, 2) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        await run_limited(divmod, 7, 0)


def test_a_call_that_needs_more_than_the_first_allowance_still_ends():
    assert run_limited_blocking(sum, range(10_000_000)) == 49_999_995_000_000


def test_native_code_that_never_returns_is_stopped():
    with pytest.raises(LimitExceeded, match="takes over 2 s"):
        run_limited_blocking(sum, range(10**15))
    assert run_limited_blocking(abs, -1) == 1


def test_a_call_that_takes_too_much_memory_is_stopped():
    with pytest.raises(LimitExceeded, match="512 MB"):
        run_limited_blocking(bytes.ljust, b"", 2 * messages.MAX_MEMORY_BYTES)
    assert run_limited_blocking(abs, -1) == 1


def test_a_worker_that_was_killed_while_idle_fails_no_call():
    os.kill(run_limited_blocking(os.getpid), signal.SIGTERM)
    assert run_limited_blocking(abs, -1) == 1


def test_a_call_that_ends_its_worker_gets_an_error():
    with pytest.raises(GatewayError, match="process that checks"):
        run_limited_blocking(os._exit, 3)


def test_a_worker_is_given_no_keys(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "secret")
    assert ask_new_worker(os.getenv, "LAB_KEY") == ("returned", None)


def test_the_server_enforces_the_time_where_the_worker_has_no_timer():
    """On Windows this is the only limit of time. A timer of zero is no timer."""
    assert ask_new_worker(re.match, "(a|aa)+$", "a" * 60 + "!", seconds=0).kind == "out of time"


def test_the_server_enforces_the_memory_where_the_kernel_does_not(monkeypatch):
    """On macOS and Windows this is the only limit of memory."""
    monkeypatch.setattr(worker, "MAX_MEMORY_BYTES", 1 << 20)
    assert ask_new_worker(sum, range(10**15)).kind == "out of memory"


def ask_new_worker(function, *arguments, seconds=2):
    before = set(psutil.Process().children(recursive=True))
    own = worker.Worker(seconds)
    try:
        return own.call(pickle.dumps(partial(function, *arguments)))
    finally:
        own.close()
        eventually(lambda: set(psutil.Process().children(recursive=True)) <= before)
