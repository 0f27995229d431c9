"""`python -m benchmarks.translation`"""

import json
import sys
from functools import partial
from statistics import median
from typing import Annotated

import httpx
import typer

from benchmarks.overhead.process import BenchmarkError, Launch, Server, running
from benchmarks.soak.cases import wait_until
from benchmarks.translation import upstream as mock
from benchmarks.translation.histories import WRITERS, Request

MAX_RATIO = 12
_GROWTH = 10
_MODELS_BY_PROTOCOL = {
    "openai": "mistral:mistral-medium-latest",
    "responses": "openai:gpt-5-codex",
    "anthropic": "claude:claude-sonnet-4-6",
    "bedrock": "bedrock:us.anthropic.claude-sonnet-4-6-v1:0",
    "gemini": "gemini:gemini-3-flash-preview",
    "ollama": "ollama:qwen3:8b",
}
_KEY_VARIABLES = ("MISTRAL_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_BEDROCK_API_KEY", "GEMINI_API_KEY")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def compare(
    *,
    turns: Annotated[int, typer.Option(min=1, help="The turns of the short history. Each has about 1 KB.")] = 100,
    repeats: Annotated[int, typer.Option(min=1, help="How often a round sends the long history.")] = 2,
    rounds: Annotated[int, typer.Option(min=1, help="The median of this many rounds is printed.")] = 5,
) -> None:
    """Print the server's CPU time for a history, and how many times more a history ten times as long takes."""
    try:
        with (
            running(lambda port: Launch([sys.executable, "-P", mock.__file__, str(port)])) as upstream,
            running(partial(_describe_launch, upstream)) as server,
            httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http,
        ):
            wait_until(lambda: _is_up(http, upstream), "the servers to start")
            print(f"| From | {' | '.join(_MODELS_BY_PROTOCOL)} |\n|{'---|' * (len(_MODELS_BY_PROTOCOL) + 1)}")
            for dialect, write in WRITERS.items():
                cells = []
                for model in _MODELS_BY_PROTOCOL.values():
                    short = partial(_measure_seconds, server, http, write(model, turns), repeats * _GROWTH)
                    long = partial(_measure_seconds, server, http, write(model, turns * _GROWTH), repeats)
                    # The two take turns, since a shared machine's speed changes from one second to the next.
                    cells.append(_describe_growth([(short(), long()) for _ in range(rounds)]))
                print(f"| {dialect} | {' | '.join(cells)} |", flush=True)
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


def _describe_launch(upstream: Server, port: int) -> Launch:
    prefixes = [model.partition(":")[0] for model in _MODELS_BY_PROTOCOL.values()]
    config = "".join(f'providers.{prefix}.base_url = "{upstream.url}"\n' for prefix in prefixes)
    variables = dict.fromkeys(_KEY_VARIABLES, "made-up-key") | {"AWS_REGION": "us-east-1"}
    command = [sys.executable, "-P", "-m", "gateway", "serve", "--no-pull", "--allow-remote", "--config", "rows.toml"]
    return Launch([*command, "--port", str(port)], variables, files={"rows.toml": config})


def _is_up(http: httpx.Client, upstream: Server) -> bool:
    try:
        return http.get(f"{upstream.url}/api/tags").is_success and http.get("/openapi.json").is_success
    except httpx.TransportError:
        return False


def _measure_seconds(server: Server, http: httpx.Client, request: Request, count: int) -> float:
    """Return the server's mean CPU time for the request, after one that is not counted."""
    path, body = request
    content = json.dumps(body).encode()

    def send() -> None:
        response = http.post(path, content=content, headers={"content-type": "application/json"})
        if mock.REFUSAL not in response.text:
            raise BenchmarkError(f"The request to {path} did not reach the mock: {response.text[:500]}")

    send()
    seconds_before = server.cpu_seconds()
    for _ in range(count):
        send()
    return (server.cpu_seconds() - seconds_before) / count


def _describe_growth(seconds_by_round: list[tuple[float, float]]) -> str:
    """Describe the median time of the short history, and the median of each round's ratio of long to short."""
    if not all(short for short, _ in seconds_by_round):
        return "too short to time"
    short_seconds = median(short for short, _ in seconds_by_round)
    ratio = median(long / short for short, long in seconds_by_round)
    verdict = "" if ratio <= MAX_RATIO else " **short**"
    return f"{short_seconds * 1000:.1f} ms, {ratio:.1f} times{verdict}"


if __name__ == "__main__":
    app()
