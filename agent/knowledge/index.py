"""Ranks passages by their words and by their meaning, and fuses the two."""

import asyncio
from typing import Literal, Protocol, TypeAlias

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, GatewayError
from adapters.events import Vectors
from adapters.kinds import EmbeddingRequest
from adapters.request import CallOptions, Json
from agent.knowledge.passages import Passage
from agent.ports import Models
from agent.settings import EMBEDDING_MODEL
from bridges.text.words import COMMON, words_of

Scores: TypeAlias = dict[int, float]
Method: TypeAlias = Literal["both", "words", "meaning"]
_CANDIDATES = 100
_MOST_WORDS = 64
_LONGEST_QUERY = 1000


class Store(Protocol):
    async def stamps(self) -> dict[str, str]:
        """For each file, what it was like when it was read."""

    async def replace(self, files: dict[str, tuple[str, list[Passage]] | None]) -> None:
        """Each file's new stamp and passages. None removes it."""

    async def without_vectors(self, limit: int) -> dict[int, str]: ...

    async def set_vectors(self, vectors: dict[int, list[float]]) -> None: ...

    async def by_words(self, words: list[str], limit: int) -> Scores: ...

    async def by_meaning(self, vector: list[float], limit: int) -> Scores: ...

    async def passages(self, numbers: list[int]) -> dict[int, tuple[str, Passage]]: ...

    async def document(self, path: str) -> list[Passage] | None: ...

    async def sources(self, limit: int) -> Json:
        """`files` and `passages` in all, and `sources`: the first files with their numbers of passages."""


class Knowledge:
    def __init__(self, store: Store, models: Models) -> None:
        self.store = store
        self.ingesting = asyncio.Lock()
        self._models = models

    @property
    def why_no_embeddings(self) -> str | None:
        return self._models.obstacle(EMBEDDING_MODEL)

    async def search(self, query: str, k: int, options: CallOptions, method: Method = "both") -> list[Json]:
        words = list(dict.fromkeys(words_of(query[: 10 * _LONGEST_QUERY])))
        words = ([word for word in words if word not in COMMON] or words)[:_MOST_WORDS]
        depth = max(k, _CANDIDATES)
        searches = [self.store.by_words(words, depth)] if method != "meaning" else []
        searches += [self._by_meaning(query, depth, options)] if method != "words" else []
        scores = _fused([ranking for ranking in await asyncio.gather(*searches) if ranking])
        best = sorted(scores, key=lambda number: -scores[number])[:k]
        found = await self.store.passages(best)
        return [
            {
                "path": found[n][0],
                "place": found[n][1].place,
                "text": found[n][1].text.strip(),
                "score": round(scores[n], 4),
            }
            for n in best
            if n in found
        ]

    async def embed(self, texts: list[str], options: CallOptions) -> list[list[float]]:
        """A text with more tokens than the model takes is halved until it fits."""
        request = EmbeddingRequest(model=EMBEDDING_MODEL, inputs=list(texts), options=options)
        try:
            return [
                row for event in await self._models.ask(request) if isinstance(event, Vectors) for row in event.rows
            ]
        except GatewayError as error:
            if error.type != CONTEXT_LENGTH_EXCEEDED:
                raise
        shorter = texts if len(texts) > 1 else [texts[0][: len(texts[0]) // 2]]
        return [(await self.embed([text], options))[0] for text in shorter]

    async def _by_meaning(self, query: str, depth: int, options: CallOptions) -> Scores:
        if self.why_no_embeddings or not query.strip():
            return {}
        (vector,) = await self.embed([query[:_LONGEST_QUERY].encode(errors="replace").decode()], options)
        return await self.store.by_meaning(vector, depth)


def _fused(rankings: list[Scores]) -> Scores:
    """The mean of the scores, each on a scale that ends at 1. Unlike ranks, this keeps a clear lead."""
    fused: Scores = {}
    for ranking in rankings:
        best = max(ranking.values())
        floor = min(ranking.values()) if len(ranking) >= _CANDIDATES else min(0, *ranking.values())
        for number, score in ranking.items():
            scaled = (score - floor) / (best - floor) if best > floor else 1
            fused[number] = fused.get(number, 0) + scaled / len(rankings)
    return fused
