"""This script runs in smolagents' own environment. It answers the task on its standard input with a `CodeAgent`."""

import json
import sys
from importlib import import_module

_ALLOWED_IMPORTS = ["csv", "numpy.*", "pandas.*", "scipy.*", "sklearn.*", "statsmodels.*"]


def main() -> None:
    url, model_id, max_steps, max_reply_tokens = sys.argv[1:]
    smolagents = import_module("smolagents")
    # The benchmark limits a question's time. The SDK's own limit would cut off a slow reply on a small machine.
    model = smolagents.OpenAIModel(
        model_id, api_base=url, api_key="unused", client_kwargs={"timeout": None}, max_tokens=int(max_reply_tokens)
    )
    agent = smolagents.CodeAgent(
        tools=[],
        model=model,
        additional_authorized_imports=_ALLOWED_IMPORTS,
        max_steps=int(max_steps),
        verbosity_level=smolagents.LogLevel.OFF,
    )
    answer = agent.run(sys.stdin.read())
    steps = [str(getattr(step, "model_output", "")) for step in agent.memory.steps[1:]]
    print("\n" + json.dumps({"answer": str(answer), "steps": steps}))


if __name__ == "__main__":
    main()
