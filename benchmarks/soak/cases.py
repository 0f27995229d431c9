"""What the soak benchmark does to a server. Each case checks that the server did what the case is about."""

import json
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from uuid import uuid4

import httpx

from benchmarks.overhead.process import BenchmarkError, Server
from gateway.server.connections import MAX_BODY_SECONDS

PROMPT_BYTES = 5_000_000
CONCURRENT_CLIENTS = 20
_PATHS = ("/v1/chat/completions", "/v1/messages", "/v1/responses")


def wait_until(is_done: Callable[[], bool], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not is_done():
        if time.monotonic() > deadline:
            raise BenchmarkError(f"Waited {seconds} s for {what}.")
        time.sleep(0.05)


def _request(number: int, model: str, size: int, *, stream: bool) -> bytes:
    """The dialects take turns, and no two prompts are the same."""
    path, prompt = _PATHS[number % len(_PATHS)], uuid4().hex + "x" * size
    if path == "/v1/responses":
        fields: dict[str, object] = {"input": prompt}
    else:
        fields = {"max_tokens": 100, "messages": [{"role": "user", "content": prompt}]}
    body = json.dumps({"model": model, "stream": stream, **fields}).encode()
    return f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def _expect(client: socket.socket, status: int) -> None:
    answer = client.recv(12)
    if answer != b"HTTP/1.1 %d" % status:
        raise BenchmarkError(f"Expected the status {status}, and got {answer!r}.")


@dataclass(frozen=True)
class Load:
    """The provider `mock` is the upstream, and `remote` is the same behind the shut gate."""

    server: Server
    upstream: Server
    http: httpx.Client
    requests: int

    def connect(self, data: bytes = b"") -> socket.socket:
        client = socket.create_connection(("127.0.0.1", httpx.URL(self.server.url).port or 80), timeout=120)
        client.sendall(data)
        return client

    def calls(self) -> int:
        return int(self.http.get(f"{self.upstream.url}/calls").json())

    def warm_up(self) -> None:
        """The first requests import the protocol's code, which is no leak."""
        for number in range(len(_PATHS)):
            with self.connect(_request(number, "mock:pause", 0, stream=True)) as client:
                _expect(client, 200)

    def fail(self, model: str, status: int, *, clients: int = 1) -> None:
        def ask(number: int) -> None:
            with self.connect(_request(number, model, PROMPT_BYTES, stream=number % 2 == 0)) as client:
                _expect(client, status)

        with ThreadPoolExecutor(clients) as threads:
            list(threads.map(ask, range(self.requests)))

    def hang_up_before_the_reply(self) -> None:
        calls = self.calls()
        with ExitStack() as stack:
            for number in range(self.requests):
                stack.enter_context(self.connect(_request(number, "mock:silent", PROMPT_BYTES, stream=number % 2 == 0)))
            wait_until(lambda: self.calls() == calls + self.requests, "the requests to reach the provider")

    def hang_up_in_mid_stream(self) -> None:
        for number in range(self.requests):
            with self.connect(_request(number, "mock:pause", PROMPT_BYTES, stream=True)) as client:
                _expect(client, 200)

    def never_read(self) -> None:
        with ExitStack() as stack:
            for number in range(5):
                _expect(stack.enter_context(self.connect(_request(number, "mock:endless", 0, stream=True))), 200)
            time.sleep(6)

    def fetch_oversized_replies(self) -> None:
        calls = self.calls()
        for number in range(3):
            with self.connect(_request(number, "mock:endless", 0, stream=False)) as client:
                _expect(client, 502)
        if self.calls() != calls + 3:
            raise BenchmarkError("An oversized reply was fetched again.")

    def stall(self) -> None:
        """The clients stay, so it is the server that must close these connections."""
        whole = _request(0, "mock:silent", PROMPT_BYTES, stream=False)
        with ExitStack() as stack:
            ports = set()
            for number in range(10):
                for data in (b"", whole[:20], whole[:-1], _request(number, "mock:endless", 0, stream=True)):
                    ports.add(stack.enter_context(self.connect(data)).getsockname()[1])

            def all_are_closed() -> bool:
                time.sleep(1)
                return not any(one.raddr and one.raddr.port in ports for one in self.server.process.net_connections())

            wait_until(all_are_closed, "the server to close stalled connections", MAX_BODY_SECONDS + 30)

    def is_up(self) -> bool:
        with suppress(httpx.TransportError):
            self.calls()
            return self.http.get(f"{self.server.url}/health").is_success
        return False


CASES: dict[str, Callable[[Load], None]] = {
    "The provider resets the connection, one request at a time": lambda load: load.fail("mock:reset", 502),
    "The same with a fallback, 20 at a time": lambda load: load.fail("both", 502, clients=CONCURRENT_CLIENTS),
    "The provider answers 400": lambda load: load.fail("mock:refuse", 400),
    "The gate refuses, 20 at a time": lambda load: load.fail("remote:m", 403, clients=CONCURRENT_CLIENTS),
    "The provider times out, 20 at a time": lambda load: load.fail("hasty:silent", 504, clients=CONCURRENT_CLIENTS),
    "Clients hang up together, before the reply": Load.hang_up_before_the_reply,
    "Clients hang up in mid-stream, one at a time": Load.hang_up_in_mid_stream,
    "Five clients read nothing of an endless stream for 6 s": Load.never_read,
    "Three oversized replies": Load.fetch_oversized_replies,
    "40 connections stall until the server closes them": Load.stall,
}
