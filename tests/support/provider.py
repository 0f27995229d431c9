"""A provider on loopback that says what it is told to, byte for byte, and remembers what it was asked."""

import json
import select
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.strict.refusal import Refusal
from tests.support.strict.vendors import vendor_error

HANG = object()
"""As a piece of a reply: send nothing more until the caller leaves."""
RESET = object()
"""As a piece of a reply: drop the connection."""


@dataclass
class Reply:
    pieces: list
    """Bytes to send, seconds to wait, a `threading.Event` to wait for, `HANG` or `RESET`."""
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)

    def after(self, *pieces):
        self.pieces[:0] = pieces
        return self


@dataclass
class Asked:
    method: str
    path: str
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def whole(document, status=200, headers=None):
    return Reply([json.dumps(document).encode()], status, headers=headers or {})


def _framed(items, form):
    def frame(item):
        if isinstance(item, dict | str):
            return form.format(item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)).encode()
        return item

    return [frame(item) for item in items]


def sse(*items):
    return Reply(_framed(items, "data: {}\n\n"), content_type="text/event-stream")


def ndjson(*items):
    return Reply(_framed(items, "{}\n"), content_type="application/x-ndjson")


def _no_listing(asked):
    """Every Ollama answers `/api/tags`, and Hobgate sends no prompt to one that does not."""
    return whole({"models": []}) if asked.path == "/api/tags" else whole({"error": "no listing"}, 404)


def _capabilities(asked):
    """Answer Ollama's `/api/show` with what the strict rules let the model do."""
    from tests.support.strict.ollama import capabilities_of  # That module imports this one.

    return whole({"capabilities": capabilities_of(asked.json["model"])})


class FakeProvider:
    """Gives the replies in `answer` in order, and repeats the last. A reply can be a function of the request.

    A chat request that the real provider would refuse gets that provider's 400 instead, and `refusals` says why.
    A test that must send such a request sets `strict` to False, and says why.
    """

    def __init__(self, tls=None):
        # The protocols' modules import this one. They load the vendors' SDKs, which must not delay a first reply.
        from tests.support.strict.protocols import protocol_of

        self._protocol_of = protocol_of
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self._server.server_port}"
        self.reset()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.requests = []
        self.gets = []
        self.refusals = []
        self.strict = True
        self.listing = _no_listing
        self.shows = []
        self.description = _capabilities
        self.caller_left = threading.Event()
        self.answer(whole({"error": "the test gave this provider nothing to say"}, 400))

    def answer(self, *replies):
        self._replies = deque(replies)

    @property
    def sent(self):
        """The body of the last POST."""
        return self.requests[-1].json

    def serve_one_connection_at_a_time(self):
        """Behave as a single-threaded server does: a connection that is kept alive holds up every other."""
        self._server.process_request = self._server.process_request_thread

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, asked):
        if asked.method == "GET":
            self.gets.append(asked)
            reply = self.listing
        elif asked.path == "/api/show":
            self.shows.append(asked)
            reply = self.description
        else:
            self.requests.append(asked)
            refusal = self._refusal_of(asked) if self.strict else None
            if refusal:
                return refusal
            reply = self._replies.popleft() if len(self._replies) > 1 else self._replies[0]
        return reply(asked) if callable(reply) else reply

    def _refusal_of(self, asked):
        protocol = self._protocol_of(asked)
        if protocol is None:
            return None
        try:
            protocol.check(asked)
        except Refusal as refusal:
            self.refusals.append(str(refusal))
            error = vendor_error(asked, str(refusal))
            return whole(*error) if error else protocol.refusal_reply(str(refusal))
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):  # Callers are free to hang up.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        provider = self.server.provider
        caller_left = provider.caller_left
        try:
            self._send(provider.reply_to(Asked(self.command, self.path, self.headers, body)))
        except OSError:
            self.close_connection = True
            caller_left.set()

    do_GET = do_POST

    def _send(self, reply):
        opened = False
        for piece in [*reply.pieces, b""]:
            if piece is RESET:
                self.close_connection = True
                return
            if piece is HANG:
                select.select([self.connection], [], [], 60)
                raise ConnectionError
            if isinstance(piece, threading.Event):
                piece.wait(60)
            elif not isinstance(piece, bytes):
                time.sleep(piece)
            else:
                if not opened:
                    opened = True
                    self._send_head(reply)
                if piece:
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def _send_head(self, reply):
        self.send_response(reply.status)
        for name, value in {
            "content-type": reply.content_type,
            "transfer-encoding": "chunked",
            **reply.headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass
