"""This module puts a task to one of the agents that are compared."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import httpx

from agent.loop.deciding import MAX_LOCAL_ANSWER_TOKENS

MAX_QUESTION_SECONDS = 7200

Run: TypeAlias = dict[str, Any]
"""A run has the `answer` and the `steps`, and perhaps `checked`."""


@dataclass(frozen=True)
class Hobgate:
    """This class sends a task to `/agent/run`, with every tool allowed."""

    client: httpx.Client
    model: str
    max_steps: int
    skills: bool = False

    def run(self, task: str) -> Run:
        body = {
            "task": task,
            "model": self.model,
            "unattended": True,
            "max_steps": self.max_steps,
            "skills": self.skills,
        }
        return dict(self.client.post("/agent/run", json=body).raise_for_status().json())


@dataclass(frozen=True)
class Smolagents:
    """This class gives a task to smolagents, whose model is served by the same Hobgate.

    smolagents runs the model's code outside any sandbox, in `workspace`.
    """

    client: httpx.Client
    model: str
    max_steps: int
    python: Path
    workspace: Path

    def run(self, task: str) -> Run:
        script = Path(__file__).with_name("smolagents_peer.py")
        url = self.client.base_url.join("/v1")
        command = [self.python, "-I", script, url, self.model, self.max_steps, MAX_LOCAL_ANSWER_TOKENS]
        try:
            finished = subprocess.run(
                list(map(str, command)),
                input=task,
                cwd=self.workspace,
                env={"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"},
                capture_output=True,
                text=True,
                timeout=MAX_QUESTION_SECONDS,
                check=True,
            )
        except subprocess.TimeoutExpired:
            return {"answer": None, "steps": []}
        return dict(json.loads(finished.stdout.splitlines()[-1]))
