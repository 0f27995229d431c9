"""A stand-in for the Hugging Face Hub on loopback. It serves one folder as every repository."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WEIGHTS = "model.safetensors"


class Hub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.requests = []
        self.weight_offsets = []
        """Where each download of the weights began."""
        self.flowing = threading.Event()
        """While this is clear, the weights stop half way."""
        self.flowing.set()
        self.fault = None
        """`forbid`, `corrupt`, or `drop` to hang up half way, once."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.headers)
        if hub.fault == "forbid":
            self.send_error(403)
            return
        if self.path.startswith("/api/"):
            files = [{"rfilename": p.relative_to(hub.folder).as_posix()} for p in hub.folder.rglob("*") if p.is_file()]
            name, data = "", json.dumps({"id": "lab/tiny", "sha": "0" * 40, "siblings": files}).encode()
        else:
            name = self.path.removeprefix("/datasets").split("/", 5)[5]
            data = (hub.folder / name).read_bytes()
        offset = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(data) - offset))
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self._send_weights(data, offset) if name == WEIGHTS else self.wfile.write(data[offset:])

    do_HEAD = do_GET

    def _send_weights(self, data, offset):
        hub = self.server
        hub.weight_offsets.append(offset)
        middle = max(offset, len(data) // 2)
        self.wfile.write(data[offset:middle])
        if hub.fault == "drop":
            hub.fault = None
            return
        hub.flowing.wait(60)
        self.wfile.write(bytes(len(data) - middle) if hub.fault == "corrupt" else data[middle:])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder):
    with Hub(folder) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            hub.shutdown()
