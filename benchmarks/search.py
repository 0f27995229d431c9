"""`python -m benchmarks.search`: the quality of kb_search, and its speed on a large index."""

import asyncio
import json
import math
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median, pvariance, quantiles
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


def _index(client: httpx.Client, folder: Path, pairs: list[tuple[str, str]]) -> None:
    """Write each pair's document to a file that is named by its number, and index them all."""
    for number, (_, text) in enumerate(pairs):
        (folder / "work" / f"{number}.txt").write_text(text, "utf-8")
    ingested = _tool(client, "knowledge_ingest_workspace_docs")
    assert "note" not in ingested, ingested


def _ndcg(passages: list[Any], number: int) -> float:
    """Return the nDCG of a query whose one right document has this number. A document ranks by its best passage."""
    paths = list(dict.fromkeys(passage["path"] for passage in passages))
    right_path = f"{number}.txt"
    return 1 / math.log2(paths.index(right_path) + 2) if right_path in paths else 0


@app.command()
def quality(data: Data = Path("../shared/data")) -> None:
    """nDCG@10 of each method. It needs local:minilm."""
    for name, read in _COLLECTIONS.items():
        pairs = list(read(data))
        with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as client:
            _index(client, Path(folder), pairs)
            gains: dict[str, list[float]] = {"words": [], "meaning": [], "both": []}
            for number, (query, _) in enumerate(pairs):
                for method, values in gains.items():
                    values.append(_ndcg(_tool(client, "kb_search", query=query, k=10, method=method), number))
        print(
            f"{name}, {len(pairs)} queries:",
            ", ".join(f"{method} {mean(values):.4f}" for method, values in gains.items()),
        )


@app.command()
def reranking(data: Data = Path("../shared/data"), collection: str = "pubmedqa", sample: int = 150) -> None:
    """The change in nDCG@10 when local:minilm-rerank orders the ten passages that kb_search found.

    Only a query that kb_search gets wrong can gain, so all of those are reranked. The losses among the others are
    estimated from a random sample of them.
    """
    pairs = list(_COLLECTIONS[collection](data))
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as client:
        _index(client, Path(folder), pairs)
        found = [_tool(client, "kb_search", query=query, k=10) for query, _ in pairs]
        before = [_ndcg(passages, number) for number, passages in enumerate(found)]
        wrong = [number for number, gain in enumerate(before) if gain < 1]
        right = [number for number, gain in enumerate(before) if gain == 1]
        sampled = random.Random(0).sample(right, min(sample, len(right)))
        began = time.perf_counter()
        scores = {number: _rerank(client, pairs[number][0], found[number]) for number in wrong + sampled}
        milliseconds = 1000 * (time.perf_counter() - began) / len(scores)
    print(f"{collection}, {len(pairs)} queries: kb_search {mean(before):.4f}, with {len(wrong)} wrong")
    print(f"Reranked those and {len(sampled)} others, in {milliseconds:.0f} ms each")
    for name, share in (("the reranker's score", 1), ("the mean of both scores", 0.5)):
        changes = {
            number: _ndcg(_reorder(found[number], scores[number], share), number) - before[number] for number in scores
        }
        won = [changes[number] for number in wrong]
        lost = [changes[number] for number in sampled]
        change = (sum(won) + mean(lost) * len(right)) / len(pairs)
        # This is the standard error of a stratified mean, with the queries taken as a sample of all such queries.
        spread = pvariance(won) * len(wrong) + pvariance(lost) * len(right) ** 2 / len(sampled)
        between = (mean(won) - mean(lost)) ** 2 * len(wrong) * len(right) / len(pairs)
        margin = 1.96 * math.sqrt(spread + between) / len(pairs)
        better = sum(value > 0 for value in changes.values())
        worse = sum(value < 0 for value in changes.values())
        print(f"By {name}: {mean(before) + change:.4f} ({change:+.4f} ± {margin:.4f}), {better} better, {worse} worse")


def _rerank(client: httpx.Client, query: str, passages: list[Any]) -> dict[int, float]:
    """Return the reranker's score for each passage, by its index."""
    body = {"model": "local:minilm-rerank", "query": query, "documents": passages}
    results = client.post("/v1/rerank", json=body).raise_for_status().json()["results"]
    return {result["index"]: result["relevance_score"] for result in results}


def _reorder(passages: list[Any], scores: dict[int, float], share: float) -> list[Any]:
    """Sort the passages by a mix of two scores, in which the reranker's has this share and the search's the rest."""
    mixed = {index: share * score + (1 - share) * passages[index]["score"] for index, score in scores.items()}
    return [passages[index] for index in sorted(mixed, key=lambda index: -mixed[index])]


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
