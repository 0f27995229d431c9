"""This module shows what each turn of a long conversation costs the server, with hiding and without."""

import json
import sys
from functools import partial

import httpx

from benchmarks.overhead.process import BenchmarkError, Launch, Server, running
from benchmarks.soak.cases import wait_until
from benchmarks.translation import upstream as mock
from gateway.config.privacy import PATTERN_KINDS

MESSAGE_CHARACTERS = 5000
_SETTINGS = {"Nothing": "", "Secrets": "secrets", "All but names": ",".join(PATTERN_KINDS)}


def report(code: str, messages: int, rounds: int) -> None:
    """Sends histories that the server has not seen, and then each again with one more turn."""
    megabytes = messages * MESSAGE_CHARACTERS / 1e6
    print(f"\n| Hidden | First turn, with {megabytes:.1f} MB of history | Next turn |\n|---|---|---|")
    with running(lambda port: Launch([sys.executable, "-P", mock.__file__, str(port)])) as upstream:
        for title, hide in _SETTINGS.items():
            with (
                running(partial(_describe_launch, upstream, hide)) as server,
                httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http,
            ):
                wait_until(partial(_is_up, http, upstream), "the servers to start")
                _measure_seconds(server, http, ["Hello."])
                first = later = 0.0
                for number in range(rounds):
                    texts = _cut_messages(code, number, messages + 2)
                    first += _measure_seconds(server, http, texts[:-2])
                    later += _measure_seconds(server, http, texts)
            print(f"| {title} | {first / rounds * 1000:.0f} ms | {later / rounds * 1000:.0f} ms |", flush=True)


def _cut_messages(code: str, conversation: int, count: int) -> list[str]:
    """Returns texts that no other conversation has."""
    texts = []
    for number in range(count):
        start = (conversation * count + number) * MESSAGE_CHARACTERS % len(code)
        texts.append(f"Part {number} of file {conversation}:\n{code[start : start + MESSAGE_CHARACTERS]}")
    return texts


def _describe_launch(upstream: Server, hide: str, port: int) -> Launch:
    config = f'providers.mistral.base_url = "{upstream.url}"\n'
    variables = {"MISTRAL_API_KEY": "made-up-key", "HOBGATE_HIDE": hide}
    command = [sys.executable, "-P", "-m", "gateway", "serve", "--no-pull", "--allow-remote", "--config", "rows.toml"]
    return Launch([*command, "--port", str(port)], variables, files={"rows.toml": config})


def _is_up(http: httpx.Client, upstream: Server) -> bool:
    try:
        return http.get(f"{upstream.url}/api/tags").is_success and http.get("/health").is_success
    except httpx.TransportError:
        return False


def _measure_seconds(server: Server, http: httpx.Client, texts: list[str]) -> float:
    """Returns the server's CPU time for a conversation in which the user and the model take turns."""
    roles = ("user", "assistant")
    messages = [{"role": roles[number % 2], "content": text} for number, text in enumerate(texts)]
    content = json.dumps({"model": "mistral:mistral-medium-latest", "messages": messages})
    seconds_before = server.cpu_seconds()
    response = http.post("/v1/chat/completions", content=content, headers={"content-type": "application/json"})
    if mock.REFUSAL not in response.text:
        raise BenchmarkError(f"The request did not reach the mock: {response.text[:500]}")
    return server.cpu_seconds() - seconds_before
