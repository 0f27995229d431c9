"""This module searches the indexed passages by their words and by their meaning, and fuses the two rankings."""

import asyncio
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, GatewayError
from adapters.events import Vectors
from adapters.kinds import EmbeddingRequest
from adapters.request import CallOptions, Json
from agent.knowledge.passages import Passage, with_header
from agent.knowledge.rows import RowMatch, match_rows
from agent.ports import Models
from agent.settings import EMBEDDING_MODEL
from agent.text import replace_surrogates
from bridges.text.words import STOP_WORDS, split_words

Scores: TypeAlias = dict[int, float]
"""The score of each passage, by its number in the store. A higher score is a better match."""
Method: TypeAlias = Literal["both", "words", "meaning"]

MIN_CANDIDATES = 100
"""Each kind of search is asked for at least this many passages, however few the caller wants."""
MIN_SIMILARITY = 0.2
"""A passage that has no word of the query is a match only if the cosine of their embeddings is at least this."""
MAX_QUERY_WORDS = 64
MAX_KEYWORD_QUERY_CHARACTERS = 10_000
MAX_EMBEDDED_QUERY_CHARACTERS = 1000


class Store(Protocol):
    """This protocol is the storage for one workspace's index. It gives each passage a number."""

    async def stamps(self) -> dict[str, str]:
        """Return the stamp of each indexed file, by its path. A file's stamp changes whenever the file does."""

    async def replace(self, files: dict[str, tuple[str, list[Passage]] | None]) -> None:
        """Store each file's new stamp and passages. A file whose value is None is removed."""

    async def without_vectors(self, limit: int) -> dict[int, str]:
        """Return the text of up to `limit` passages that have no embedding yet."""

    async def set_vectors(self, vectors: dict[int, list[float]]) -> None:
        """Store the embeddings of these passages."""

    async def by_words(self, words: list[str], limit: int) -> Scores:
        """Return the best passages of a full-text search."""

    async def by_meaning(self, vector: list[float], limit: int) -> Scores:
        """Return the passages whose embeddings are nearest to the vector."""

    async def passages(self, numbers: list[int]) -> dict[int, tuple[str, Passage]]:
        """Return each of these passages that still exists, with the path of its file."""

    async def document(self, path: str) -> list[Passage] | None:
        """Return the file's passages in order, or None if the file is not indexed."""

    async def sources(self, limit: int) -> Json:
        """Return the totals `files` and `passages`, and in `sources` the first files with their numbers of passages."""


@runtime_checkable
class Vocabulary(Protocol):
    """A store may also implement this protocol, so that a search can name the words that it did not find."""

    async def absent_words(self, words: list[str]) -> list[str]:
        """Return those of the words that no passage holds in any form."""


class Knowledge:
    """This class searches one workspace's index, and embeds text for it."""

    def __init__(self, store: Store, models: Models) -> None:
        self.store = store
        self.ingesting = asyncio.Lock()
        """The lock that is held while files are being indexed."""
        self._models = models

    @property
    def why_no_embeddings(self) -> str | None:
        """Return why the embedding model is unavailable, or None if it is available."""
        return self._models.obstacle(EMBEDDING_MODEL)

    async def search(self, query: str, k: int, options: CallOptions, method: Method = "both") -> list[Json]:
        """Return up to `k` passages that match the query, each with its `path`, `place`, `text` and `score`.

        A passage from a table has its best `row` too. The first has a `note` if no passage has a word of the query.
        """
        limit = max(k, MIN_CANDIDATES)
        keywords = _extract_keywords(query)
        by_words, by_meaning = await asyncio.gather(
            self.store.by_words([] if method == "meaning" else keywords, limit),
            self._search_by_meaning("" if method == "words" else query, limit, options),
        )
        # With no word to go by, the score is the similarity itself, so that a weak best match looks weak.
        scores = _fuse_rankings([ranking for ranking in (by_words, by_meaning) if ranking]) if by_words else by_meaning
        numbers = [number for number in scores if number in by_words or by_meaning[number] >= MIN_SIMILARITY]
        numbers.sort(key=lambda number: -scores[number])
        passages = await self.store.passages(list({*numbers[:k], *by_words}))
        word_matches = {number: passages[number] for number in by_words if number in passages}
        rows = await asyncio.to_thread(match_rows, query[:MAX_KEYWORD_QUERY_CHARACTERS], word_matches)
        ranked_scores = [scores[number] for number in numbers[:k]]
        results = []
        for number, score in zip(_order_tables_by_row(numbers, rows), ranked_scores, strict=False):
            if number in passages:
                results.append(_describe(*passages[number], rows.get(number), score))
        if results and isinstance(self.store, Vocabulary):
            absent_words = await self.store.absent_words(keywords)
            if absent_words:
                results[0]["note"] = f"No indexed document has these words: {', '.join(absent_words)}."
        return results

    async def embed(self, texts: list[str], options: CallOptions) -> list[list[float]]:
        """Return an embedding for each text. A text with more tokens than the model takes is halved until it fits."""
        request = EmbeddingRequest(model=EMBEDDING_MODEL, inputs=list(texts), options=options)
        vectors: list[list[float]] = []
        try:
            events = await self._models.ask(request)
        except GatewayError as error:
            if error.type != CONTEXT_LENGTH_EXCEEDED:
                raise
            return await self._embed_oversized(texts, options)
        for event in events:
            if isinstance(event, Vectors):
                vectors += event.rows
        return vectors

    async def _embed_oversized(self, texts: list[str], options: CallOptions) -> list[list[float]]:
        """Embed the texts of a request that was too long: several are sent one by one, and a lone text is halved."""
        if len(texts) == 1:
            first_half = texts[0][: len(texts[0]) // 2]
            return await self.embed([first_half], options)
        vectors = []
        for text in texts:
            vectors += await self.embed([text], options)
        return vectors

    async def _search_by_meaning(self, query: str, limit: int, options: CallOptions) -> Scores:
        if self.why_no_embeddings or not query.strip():
            return {}
        (vector,) = await self.embed([replace_surrogates(query[:MAX_EMBEDDED_QUERY_CHARACTERS])], options)
        return await self.store.by_meaning(vector, limit)


def _describe(path: str, passage: Passage, match: RowMatch | None, score: float) -> Json:
    row = {"row": match.row} if match else {}
    return {"path": path, "place": passage.place, **row, "text": with_header(passage).strip(), "score": round(score, 4)}


def _order_tables_by_row(numbers: list[int], rows: dict[int, RowMatch]) -> list[int]:
    """Reorder the passages that have a matching row by that row's score. The other passages keep their places."""
    with_rows = [number for number in numbers if number in rows]
    best_first = iter(sorted(with_rows, key=lambda number: -rows[number].score))
    return [next(best_first) if number in rows else number for number in numbers]


def _extract_keywords(query: str) -> list[str]:
    """Return the query's distinct words. Common words are left out, unless the query has no others."""
    words = list(dict.fromkeys(split_words(query[:MAX_KEYWORD_QUERY_CHARACTERS])))
    uncommon_words = [word for word in words if word not in STOP_WORDS]
    return (uncommon_words or words)[:MAX_QUERY_WORDS]


def _fuse_rankings(rankings: list[Scores]) -> Scores:
    """Return each passage's mean score, after scaling each ranking so that its best is 1.

    Fusing scores keeps a passage's clear lead, which fusing ranks would lose.
    """
    fused: Scores = {}
    for ranking in rankings:
        best = max(ranking.values())
        floor = min(ranking.values())
        if len(ranking) < MIN_CANDIDATES:
            # A short ranking holds every match, so its last passage must still beat those that did not match.
            floor = min(0, floor)
        for number, score in ranking.items():
            scaled = (score - floor) / (best - floor) if best > floor else 1
            fused[number] = fused.get(number, 0) + scaled / len(rankings)
    return fused
