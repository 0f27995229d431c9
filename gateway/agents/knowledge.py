"""A workspace's search index: an `agent.knowledge.index.Store`, on SQLite's FTS5 or PostgreSQL's text search.

It has a file or a schema of its own, since it can be built again, and since an ingest must not hold up the runs.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection, text

from adapters.request import Json
from agent.knowledge.index import Scores
from agent.knowledge.passages import Passage
from gateway.storage.sql.database import Database

T = TypeVar("T")
_IN_BOTH = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path)",
    "CREATE TABLE IF NOT EXISTS changes AS SELECT 0 AS count",
)
_IN_SQLITE = (
    "CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, place TEXT, text TEXT)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB)",
    """CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5
       (text, content=passages, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON passages
       BEGIN INSERT INTO words (rowid, text) VALUES (new.id, new.text); END""",
    """CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON passages
       BEGIN INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text); END""",
)
_IN_POSTGRES = (
    """CREATE TABLE IF NOT EXISTS passages (id BIGSERIAL PRIMARY KEY, path TEXT, place TEXT, text TEXT,
       words TSVECTOR GENERATED ALWAYS AS (to_tsvector('english', text)) STORED)""",
    "CREATE TABLE IF NOT EXISTS vectors (id BIGINT PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BYTEA)",
    "CREATE INDEX IF NOT EXISTS passages_by_word ON passages USING gin (words)",
)
_MOST_MATCHES = 12_000
"""Ranking costs time for each passage that matches. Past this many, the commonest words are left out."""


class KnowledgeStore:
    _MATCHING = "SELECT 1 FROM words WHERE words MATCH '\"' || :word || '\"'"

    def __init__(self, place: Path | str) -> None:
        self._place = place
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._vectors: tuple[int, Any, Any] = (-1, None, None)
        """The count of changes when they were read, the passages' numbers, and the matrix."""

    async def stamps(self) -> dict[str, str]:
        return dict(await self._rows("SELECT path, stamp FROM files"))

    async def replace(self, files: dict[str, tuple[str, list[Passage]] | None]) -> None:
        def work(db: Connection, paths: list[str]) -> None:
            for path in paths:
                for table in ("passages", "files"):
                    db.execute(text(f"DELETE FROM {table} WHERE path = :path"), {"path": path})
                if new := files[path]:
                    db.execute(text("INSERT INTO files VALUES (:path, :stamp)"), {"path": path, "stamp": new[0]})
                    if rows := [
                        {"path": path, "place": one.place, "text": one.text.replace("\0", " ")} for one in new[1]
                    ]:
                        db.execute(text("INSERT INTO passages (path, place, text) VALUES (:path, :place, :text)"), rows)
            db.exec_driver_sql("UPDATE changes SET count = count + 1")

        paths = list(files)
        for start in range(0, len(paths), 50):
            await self.run(lambda db, some=paths[start : start + 50]: work(db, some))  # type: ignore[misc]

    async def without_vectors(self, limit: int) -> dict[int, str]:
        """Passages are embedded in order, so those that wait are the last."""
        query = (
            "SELECT id, text FROM passages WHERE id > (SELECT coalesce(max(id), 0) FROM vectors) ORDER BY id LIMIT :n"
        )
        return dict(await self._rows(query, n=limit))

    async def set_vectors(self, vectors: dict[int, list[float]]) -> None:
        def work(db: Connection) -> None:
            rows = [{"id": number, "vector": np.array(vector, "<f2").tobytes()} for number, vector in vectors.items()]
            query = "INSERT INTO vectors SELECT id, :vector FROM passages WHERE id = :id ON CONFLICT DO NOTHING"
            db.execute(text(query), rows)
            db.exec_driver_sql("UPDATE changes SET count = count + 1")

        await self.run(work)

    async def by_words(self, words: list[str], limit: int) -> Scores:
        def work(db: Connection) -> Scores:
            count = text(f"SELECT count(*) FROM ({self._MATCHING} LIMIT {_MOST_MATCHES}) AS matching")
            sizes = {word: db.execute(count, {"word": word}).scalar_one() for word in words}
            kept, total = {}, 0
            for word in sorted(filter(sizes.get, sizes), key=sizes.__getitem__):
                if (total := total + sizes[word]) <= _MOST_MATCHES:
                    kept[word] = sizes[word]
            return self._ranked(db, kept, limit) if kept else {}

        return await self.run(work)

    async def by_meaning(self, vector: list[float], limit: int) -> Scores:
        numbers, matrix = await self.run(self._matrix)

        def nearest() -> Scores:
            scores = np.einsum("ij,j->i", matrix, np.array(vector, np.float32))
            best = np.argpartition(-scores, min(limit, len(scores)) - 1)[:limit]
            return dict(zip(numbers[best].tolist(), scores[best].tolist(), strict=True))

        return await asyncio.to_thread(nearest) if len(numbers) else {}

    async def passages(self, numbers: list[int]) -> dict[int, tuple[str, Passage]]:
        query = f"SELECT id, path, place, text FROM passages WHERE id IN ({', '.join(f'{n:d}' for n in [0, *numbers])})"
        return {number: (path, Passage(place, body)) for number, path, place, body in await self._rows(query)}

    async def document(self, path: str) -> list[Passage] | None:
        rows = await self._rows("SELECT place, text FROM passages WHERE path = :path ORDER BY id", path=path)
        is_known = rows or await self._rows("SELECT 1 FROM files WHERE path = :path", path=path)
        return [Passage(*row) for row in rows] if is_known else None

    async def sources(self, limit: int) -> Json:
        ((files, passages),) = await self._rows("SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM passages)")
        query = "SELECT path, (SELECT count(*) FROM passages WHERE path = files.path) FROM files ORDER BY path LIMIT :n"
        sources = [{"path": path, "passages": count} for path, count in await self._rows(query, n=limit)]
        return {"files": files, "passages": passages, "sources": sources}

    async def run(self, work: Callable[[Connection], T]) -> T:
        async with self._opening:
            self._database = self._database or await asyncio.to_thread(Database, self._place, self._create)
        return await self._database.run(lambda db: work(self._entered(db)))

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _create(self, db: Connection) -> None:
        for statement in (*_IN_SQLITE, *_IN_BOTH):
            db.exec_driver_sql(statement)

    def _entered(self, db: Connection) -> Connection:
        return db

    def _ranked(self, db: Connection, matches: dict[str, int], limit: int) -> Scores:
        """`matches` has each word, with the number of passages that hold it."""
        query = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
        return dict(db.exec_driver_sql(query, (" OR ".join(f'"{word}"' for word in matches), limit)).tuples().all())

    def _matrix(self, db: Connection) -> tuple[Any, Any]:
        if (changes := db.exec_driver_sql("SELECT count FROM changes").scalar_one()) != self._vectors[0]:
            rows = db.exec_driver_sql("SELECT id, vector FROM vectors").all()
            matrix = np.frombuffer(b"".join(row[1] for row in rows), "<f2").astype(np.float32)
            self._vectors = changes, np.array([row[0] for row in rows]), matrix.reshape(len(rows), -1) if rows else None
        return self._vectors[1:]

    async def _rows(self, query: str, **values: Any) -> list[Any]:
        return await self.run(lambda db: list(db.execute(text(query), values).tuples()))


class SharedKnowledgeStore(KnowledgeStore):
    _MATCHING = "SELECT 1 FROM passages WHERE words @@ plainto_tsquery('english', :word)"
    # PostgreSQL's own rank does not know that a rare word says more, so each is weighted as BM25 would.
    _RANKED = """SELECT id, sum(ts_rank(words, query, 1) * ln(1 + (total - matches + 0.5) / (matches + 0.5))) AS score
    FROM (SELECT DISTINCT plainto_tsquery('english', word) AS query, matches
          FROM unnest(CAST(:words AS TEXT[]), CAST(:matches AS INTEGER[])) AS given (word, matches)) AS terms
    JOIN passages ON words @@ query, (SELECT count(*) AS total FROM passages) AS sizes
    GROUP BY id ORDER BY score DESC LIMIT :n"""

    def __init__(self, url: str, workspace_id: str) -> None:
        super().__init__(url)
        self._schema = f"knowledge_{workspace_id}"

    def _create(self, db: Connection) -> None:
        db.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {self._schema}")
        for statement in (*_IN_POSTGRES, *_IN_BOTH):
            self._entered(db).exec_driver_sql(statement)

    def _entered(self, db: Connection) -> Connection:
        db.exec_driver_sql(f"SET LOCAL search_path = {self._schema}")
        return db

    def _ranked(self, db: Connection, matches: dict[str, int], limit: int) -> Scores:
        values = {"words": list(matches), "matches": list(matches.values()), "n": limit}
        return dict(db.execute(text(self._RANKED), values).tuples().all())
