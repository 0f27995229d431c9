"""A model server for a row's `command`: `scripted_server.py FOLDER PORT`. Files in the folder say how it behaves.

Each start adds a line to `starts`. `loading` makes it answer 503, `broken` makes it fail at once, `held` stalls a
stream, `stubborn` gives it a child that ignores SIGTERM in a session of its own, and `litellm` makes it a proxy.
`cold` hides the route `/warm`.
"""

import json
import os
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
MODELS = {"data": [{"id": "tiny", "max_model_len": 777}]}
RANKING = [{"index": 0, "relevance_score": 0.5}]
DEPLOYMENTS = {"data": [{"model_name": "tiny", "litellm_params": {"model": "openai/gpt-5"}}]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/v1/models":
            self.answer(200, MODELS)
        elif self.path == "/health":
            self.answer(503 if (FOLDER / "loading").exists() else 200, {})
        elif self.path == "/warm?deep=1":
            (FOLDER / "asked-if-warm").touch()
            self.answer(404 if (FOLDER / "cold").exists() else 200, {})
        elif self.path == "/v1/model/info" and (FOLDER / "litellm").exists():
            self.answer(200, DEPLOYMENTS)
        else:
            self.answer(404, {})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        (FOLDER / "prompted").touch()
        if (FOLDER / "loading").exists():
            self.answer(503, {"error": {"message": "Loading model"}})
        elif self.path == "/v1/embeddings":
            self.answer(200, {"data": [{"index": 0, "embedding": [0.5, 0.25]}]})
        elif self.path == "/v1/completions":
            self.answer(200, {"choices": [{"index": 0, "text": "continued", "finish_reason": "stop"}]})
        elif self.path == "/v1/rerank":
            self.answer(200, {"results": RANKING})
        elif self.path == "/v1/audio/speech":
            self.send_body(200, "audio/mpeg", b"sound")
        elif request.get("stream"):
            self.stream(request["messages"][-1]["content"])
        else:
            message = {"role": "assistant", "content": str(os.getpid())}
            self.answer(200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})

    def stream(self, prompt):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.send_chunk({"delta": {"content": "Hel"}})
        if prompt == "crash":
            print("CUDA error: out of memory")
            os._exit(9)
        while (FOLDER / "held").exists():
            time.sleep(0.01)
        self.send_chunk({"delta": {"content": "lo"}, "finish_reason": "stop"})

    def send_chunk(self, choice):
        self.wfile.write(f"data: {json.dumps({'choices': [{'index': 0, **choice}]})}\n\n".encode())

    def answer(self, status, document):
        self.send_body(status, "application/json", json.dumps(document).encode())

    def send_body(self, status, content_type, body):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def start_stubborn_child():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"], start_new_session=True)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return child.pid


def main():
    start = {"pid": os.getpid(), "environment": dict(os.environ), "cwd": str(Path.cwd())}
    if (FOLDER / "stubborn").exists():
        start["child"] = start_stubborn_child()
    with (FOLDER / "starts").open("a") as starts:
        starts.write(json.dumps(start) + "\n")
    if (FOLDER / "broken").exists():
        print("loading a tensor\n" * 100_000)
        sys.exit(f"\x1b[31mcannot open model.gguf\x1b[0m with {os.environ['HF_TOKEN']} and {sys.argv[3:]}")
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()


if __name__ == "__main__":
    main()
