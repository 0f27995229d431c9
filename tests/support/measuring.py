"""Starting and reading bakeoffs, evaluations and self-tests."""

import json

from tests.support.agent import turn
from tests.support.gateway import run_command
from tests.support.needs import eventually


def start(server, route, **body):
    response = server.http.post(route, json=body)
    assert response.status_code == 202, response.text
    return response.headers["location"]


def ended(server, address):
    eventually(lambda: server.http.get(f"{address}?results=0").json()["status"] not in ("queued", "running"), 120)
    return server.http.get(address).json()


def measure(server, route, **body):
    return ended(server, start(server, route, **body))


def command(server, *arguments, **env):
    """In the server's own workspace, so that the command uses it."""
    return run_command(server.folder, *arguments, env={"HOBGATE_URL": server.url, **env})


def question_of(asked):
    return asked.json["messages"][-1]["content"]


def replying(answer):
    """`answer(model, question)` gives a text, a call or a whole reply."""

    def reply(asked):
        given = answer(asked.json["model"], question_of(asked))
        return given if hasattr(given, "pieces") else turn(given)(asked)

    return reply


def numbered(count):
    """Rows that a model gets right by repeating the question."""
    return [{"question": f"Say {n}", "answer": n} for n in range(count)]


ECHO = replying(lambda model, question: question)


def write_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return file
