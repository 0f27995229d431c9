"""`python -m benchmarks.soak`"""

import re
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

import httpx
import typer

from benchmarks.overhead.process import BenchmarkError, Launch, Server, running
from benchmarks.soak import upstream as mock
from benchmarks.soak.cases import CASES, Load, wait_until

MAX_GROWTH_MB = 50
_SETTLE_SECONDS = 5

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def soak(
    *,
    requests: Annotated[int, typer.Option(min=1, max=200, help="The requests of 5 MB in each case.")] = 60,
    sdk: Annotated[bool, typer.Option("--sdk", help="Reach the provider through OpenAI's SDK.")] = False,
    cache: Annotated[bool, typer.Option(help="The response cache.")] = True,
    only: Annotated[str, typer.Option(metavar="REGEX", help="The cases whose titles match.")] = "",
) -> None:
    """Put one server through each case in turn. Fails if memory does not come back within 50 MB of where it began.

    Example: python -m benchmarks.soak --sdk --only "hang up"
    """
    try:
        with (
            running(lambda port: Launch([sys.executable, "-P", mock.__file__, str(port)])) as upstream,
            running(partial(_hobgate, upstream, sdk=sdk, cache=cache)) as server,
            httpx.Client(trust_env=False, timeout=60) as http,
        ):
            _report(Load(server, upstream, http, requests), [title for title in CASES if re.search(only, title)])
    except BenchmarkError as error:
        sys.exit("\n".join([str(error), *getattr(error, "__notes__", [])]))


def _hobgate(upstream: Server, port: int, *, sdk: bool, cache: bool) -> Launch:
    protocol = "responses" if sdk else "openai"
    address = f'protocol = "{protocol}", base_url = "{upstream.url}/v1"'
    config = f"""
        cache.enabled = {str(cache).lower()}
        aliases.both = ["hasty:reset", "mock:reset"]
        providers.mock = {{ {address}, max_retry_wait = 0.01 }}
        providers.hasty = {{ {address}, retries = 0, first_token_timeout = 1 }}
        providers.remote = {{ {address}, remote = true }}
    """
    command = [sys.executable, "-P", "-m", "gateway", "serve", "--no-pull", "--config", "soak.toml"]
    return Launch([*command, "--port", str(port)], files={"soak.toml": config})


def _report(load: Load, titles: list[str]) -> None:
    wait_until(load.is_up, "the servers to start")
    load.warm_up()
    time.sleep(_SETTLE_SECONDS)
    before = load.server.memory_mb()
    print(f"Resident memory is {before:.0f} MB before the first case.\n")
    print(f"| Case | Peak, MB | {_SETTLE_SECONDS} s later, MB |\n|---|---|---|")
    failed = []
    for title in titles:
        peak = _peak_mb(load.server, partial(CASES[title], load))
        time.sleep(_SETTLE_SECONDS)
        after = load.server.memory_mb()
        print(f"| {title} | {peak:.0f} | {after:.0f} |", flush=True)
        if after > before + MAX_GROWTH_MB:
            failed.append(title)
    if failed:
        raise BenchmarkError(f"Memory did not come back after: {'; '.join(failed)}.")


def _peak_mb(server: Server, case: Callable[[], None]) -> float:
    samples, done = [server.memory_mb()], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            samples.append(server.process.memory_info().rss / 1e6)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        case()
    finally:
        done.set()
        sampler.join()
    return max(samples)


if __name__ == "__main__":
    app()
