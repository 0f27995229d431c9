"""`python -m benchmarks.search`: the quality of kb_search, and its speed on a large index."""

import asyncio
import json
import math
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median, quantiles
from typing import Annotated, Any

import httpx
import numpy as np
import typer

from agent.knowledge.passages import Passage
from benchmarks.serving import serving
from gateway.agents.knowledge import KnowledgeStore

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
Data = Annotated[Path, typer.Option(help="The folder of public data sets.")]
Pairs = Iterator[tuple[str, str]]
"""A query, and the one document that it should find."""


def _lines(file: Path) -> Iterator[Any]:
    return map(json.loads, file.read_bytes().splitlines())


def _pubmedqa(data: Path) -> Pairs:
    for row in json.loads((data / "pubmedqa" / "ori_pqal.json").read_bytes()).values():
        yield row["QUESTION"], "\n\n".join(row["CONTEXTS"])


def _gsm8k(data: Path) -> Pairs:
    return ((row["question"], row["answer"]) for row in _lines(data / "gsm8k" / "test.jsonl"))


def _bfcl(data: Path) -> Pairs:
    for row in _lines(data / "bfcl" / "simple_python.jsonl"):
        yield row["messages"][-1]["content"], row["tools"][0]["function"]["description"]


_COLLECTIONS: dict[str, Callable[[Path], Pairs]] = {"pubmedqa": _pubmedqa, "gsm8k": _gsm8k, "bfcl": _bfcl}


def _tool(client: httpx.Client, name: str, **arguments: Any) -> Any:
    reply = client.post(f"/agent/tools/{name}", json={"arguments": arguments}).json()
    assert reply["ok"], reply
    return reply["result"]


@app.command()
def quality(data: Data = Path("../shared/data")) -> None:
    """nDCG@10 of each method. It needs local:minilm."""
    for name, read in _COLLECTIONS.items():
        pairs = list(read(data))
        with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as client:
            for number, (_, text) in enumerate(pairs):
                Path(folder, "work", f"{number}.txt").write_text(text, "utf-8")
            assert "note" not in (ingested := _tool(client, "knowledge_ingest_workspace_docs")), ingested
            gains: dict[str, list[float]] = {"words": [], "meaning": [], "both": []}
            for number, (query, _) in enumerate(pairs):
                for method, values in gains.items():
                    paths = list(
                        dict.fromkeys(
                            one["path"] for one in _tool(client, "kb_search", query=query, k=10, method=method)
                        )
                    )
                    values.append(1 / math.log2(paths.index(f"{number}.txt") + 2) if f"{number}.txt" in paths else 0)
        print(
            f"{name}, {len(pairs)} queries:",
            ", ".join(f"{method} {mean(values):.4f}" for method, values in gains.items()),
        )


@app.command()
def speed(data: Data = Path("../shared/data"), passages: int = 100_000) -> None:
    """Passages are PubMedQA's sentences, shuffled. Their vectors are random, which costs a search the same."""
    pairs = list(_pubmedqa(data))
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as client:
        _tool(client, "knowledge_list_sources")
        sentences = [sentence for _, text in pairs for sentence in text.split(". ")]
        asyncio.run(_fill(KnowledgeStore(next(Path(folder, "home", "knowledge").glob("*.db"))), sentences, passages))
        times = []
        for query, _ in pairs[:201]:
            began = time.perf_counter()
            _tool(client, "kb_search", query=query, k=10)
            times.append(1000 * (time.perf_counter() - began))
    usual, slow = median(times[1:]), quantiles(times[1:], n=20)[-1]
    print(f"{passages:,} passages: median {usual:.0f} ms, 95th percentile {slow:.0f} ms, the first {times[0]:.0f} ms")


async def _fill(store: KnowledgeStore, sentences: list[str], count: int) -> None:
    chance, normal = random.Random(0), np.random.default_rng(0).standard_normal
    for file in range(count // 1000):
        await store.replace(
            {str(file): ("", [Passage("", ". ".join(chance.sample(sentences, 4))) for _ in range(1000)])}
        )
        await store.set_vectors({number: (normal(384) / 20).tolist() for number in await store.without_vectors(1000)})
    store.close()


if __name__ == "__main__":
    app()
