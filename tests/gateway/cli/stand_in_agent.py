"""Plays a coding agent: it notes how it was started, sends requests as Claude Code would, and ends as it is told to."""

import http.client
import json
import os
import signal
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit


def ask():
    headers = dict(line.split(": ") for line in os.environ["ANTHROPIC_CUSTOM_HEADERS"].splitlines())
    headers["authorization"] = f"Bearer {os.environ['ANTHROPIC_AUTH_TOKEN']}"
    messages = [{"role": "user", "content": os.environ.get("TASK", "Go")}]
    body = {"model": os.environ["ANTHROPIC_MODEL"], "max_tokens": 9, "messages": messages}
    connection = http.client.HTTPConnection(urlsplit(os.environ["ANTHROPIC_BASE_URL"]).netloc, timeout=60)
    connection.request("POST", "/v1/messages", json.dumps(body), headers)
    print(json.load(connection.getresponse()).get("content", [{}])[0].get("text"))


def note_signal(number, _frame):
    with Path("signals").open("a") as file:
        file.write(f"{signal.Signals(number).name}\n")


signal.signal(signal.SIGINT, note_signal)
Path("draft").write_text(json.dumps({"arguments": sys.argv[1:], "variables": dict(os.environ)}))
Path("draft").replace("started.json")
for _ in range(int(os.environ.get("REQUESTS", "0"))):
    ask()
if "WAIT" in os.environ:
    time.sleep(60)
sys.exit(int(os.environ.get("STATUS", "0")))
