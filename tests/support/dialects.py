"""Clients and readers for the dialects other than Chat Completions."""

import json
import re

import anthropic
import ollama

from tests.support.needs import ROOT, require_module

PIXEL = "iVBORw0KGgo="


def claude_sdk(server, **options):
    return anthropic.Anthropic(**{"base_url": server.url, "api_key": "unused", "max_retries": 0} | options)


def ollama_sdk(server, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else None
    return ollama.Client(server.url, headers=headers, timeout=120, trust_env=False)


def named_events(response):
    """The data of each event, whose name must be its type."""
    events = re.findall(r"event: (.*)\ndata: (.*)\n\n", response.text)
    assert [json.loads(data)["type"] for _, data in events] == [name for name, _ in events]
    return [json.loads(data) for _, data in events]


def run_example(name, server, model):
    """Run a script of docs/examples against a server, with `model` in place of the default."""
    code = (ROOT / "docs" / "examples" / f"{name}.py").read_text("utf-8").replace("http://127.0.0.1:8484", server.url)
    for package in re.findall(r"^from (langchain_openai|pydantic_ai) ", code, re.MULTILINE):
        require_module(package)
    exec(code.replace('"default"', f'"{model}"'), {"__name__": "example"})
