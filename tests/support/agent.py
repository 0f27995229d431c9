"""A real server with a workspace, and a scripted model behind `lab:`."""

import json

from tests.support.gateway import Gateway
from tests.support.needs import eventually
from tests.support.openai_wire import call_chunk, chunk, completion, stream, tool_call
from tests.support.provider import whole


def call(name, /, **arguments):
    return name, arguments


def turn(*items):
    """A model's reply: text, and calls."""
    text = "".join(item for item in items if isinstance(item, str))
    calls = [(f"call_{n}", item[0], json.dumps(item[1])) for n, item in enumerate(items) if isinstance(item, tuple)]

    def reply(asked):
        if asked.json.get("stream"):
            return stream(*(chunk(content=c) for c in text), *(call_chunk(n, *one) for n, one in enumerate(calls)))
        return whole(completion(text, tool_calls=[tool_call(*one) for one in calls]))

    return reply


class Agent:
    def __init__(self, folder, provider, config="", env=None, workspace="work"):
        folder.mkdir(exist_ok=True)
        self.provider = provider
        self.workspace = (folder / workspace).resolve()
        self.workspace.mkdir(exist_ok=True)
        self._settings = {
            "config": f'{config}\n[providers.lab]\nbase_url = "{provider.url}/v1"\nretries = 0\n',
            "env": env,
        }
        self._folder = folder
        self.start()

    def start(self):
        self.server = Gateway(self._folder, "--workspace", self.workspace, **self._settings)
        self.http = self.server.http

    def crash_and_restart(self):
        self.server.process.kill()
        self.server.stop()
        self.start()

    def script(self, *turns):
        """Each is a call, a text, or a list of them for one reply. The last repeats."""
        replies = (
            t if callable(t) or hasattr(t, "pieces") else turn(*(t if isinstance(t, list) else [t])) for t in turns
        )
        self.provider.answer(*replies)

    def post(self, path, **body):
        response = self.http.post(f"/agent/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def run(self, *turns, task="Do it", **fields):
        if turns:
            self.script(*turns)
        return self.post("run", **{"task": task, "model": "lab:m"} | fields)

    def act(self, run, action, **body):
        return self.post(f"runs/{run['id']}/{action}", **body)

    def read(self, run):
        return self.http.get(f"/agent/runs/{run['id']}").json()

    def until(self, run, *statuses):
        return eventually(lambda: (now := self.read(run))["status"] in statuses and now, 60)

    def tool(self, name, /, approve=False, **arguments):
        return self.post(f"tools/{name}", arguments=arguments, approve=approve)

    def result(self, name, /, **arguments):
        reply = self.tool(name, **arguments)
        assert reply["ok"], reply
        return reply["result"]

    def artifact(self, name, run_id="direct"):
        response = self.http.get(f"/agent/runs/{run_id}/artifacts/{name}")
        assert response.is_success, response.text
        return response.content

    def write(self, name, data):
        (file := self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data if isinstance(data, bytes) else data.encode())
        return file


def modes(run):
    return [(step["mode"], step["failure"]) if step["failure"] else step["mode"] for step in run["steps"]]
