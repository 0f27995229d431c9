"""A workspace's search index: an `agent.knowledge.index.Store` on SQLite's FTS5.

It has a file of its own, since it can be built again, and since an ingest must not hold up the record of runs.
"""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection

from adapters.request import Json
from agent.knowledge.index import Scores
from agent.knowledge.passages import Passage
from gateway.stores.database import Database

T = TypeVar("T")
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, place TEXT, text TEXT)",
    "CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB)",
    "CREATE TABLE IF NOT EXISTS changes AS SELECT 0 AS count",
    """CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5
       (text, content=passages, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON passages
       BEGIN INSERT INTO words (rowid, text) VALUES (new.id, new.text); END""",
    """CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON passages
       BEGIN INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text); END""",
)
_MOST_MATCHES = 12_000
"""Ranking costs time for each passage that matches. Past this many, the commonest words are left out."""


class KnowledgeStore:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self._vectors: tuple[int, Any, Any] = (-1, None, None)
        """The count of changes when they were read, the passages' numbers, and the matrix."""

    async def stamps(self) -> dict[str, str]:
        return dict(await self._rows("SELECT path, stamp FROM files"))

    async def replace(self, files: dict[str, tuple[str, list[Passage]] | None]) -> None:
        def work(db: Connection, paths: list[str]) -> None:
            for path in paths:
                db.exec_driver_sql("DELETE FROM passages WHERE path = ?", (path,))
                db.exec_driver_sql("DELETE FROM files WHERE path = ?", (path,))
                if new := files[path]:
                    db.exec_driver_sql("INSERT INTO files VALUES (?, ?)", (path, new[0]))
                    if rows := [(path, *passage) for passage in new[1]]:
                        db.exec_driver_sql("INSERT INTO passages (path, place, text) VALUES (?, ?, ?)", rows)
            db.exec_driver_sql("UPDATE changes SET count = count + 1")

        paths = list(files)
        for start in range(0, len(paths), 50):
            await self._run(lambda db, some=paths[start : start + 50]: work(db, some))  # type: ignore[misc]

    async def without_vectors(self, limit: int) -> dict[int, str]:
        """Passages are embedded in order, so those that wait are the last."""
        query = (
            "SELECT id, text FROM passages WHERE id > (SELECT coalesce(max(id), 0) FROM vectors) ORDER BY id LIMIT ?"
        )
        return dict(await self._rows(query, limit))

    async def set_vectors(self, vectors: dict[int, list[float]]) -> None:
        def work(db: Connection) -> None:
            rows = [(np.array(vector, "<f2").tobytes(), number) for number, vector in vectors.items()]
            db.exec_driver_sql("INSERT OR REPLACE INTO vectors SELECT id, ? FROM passages WHERE id = ?", rows)
            db.exec_driver_sql("UPDATE changes SET count = count + 1")

        await self._run(work)

    async def by_words(self, words: list[str], limit: int) -> Scores:
        def work(db: Connection) -> Scores:
            count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
            sizes = {
                f'"{word}"': db.exec_driver_sql(count, (f'"{word}"', _MOST_MATCHES)).scalar_one() for word in words
            }
            kept, total = [], 0
            for word in sorted(filter(sizes.get, sizes), key=sizes.__getitem__):
                if (total := total + sizes[word]) <= _MOST_MATCHES:
                    kept.append(word)
            query = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
            return dict(db.exec_driver_sql(query, (" OR ".join(kept), limit)).tuples().all()) if kept else {}

        return await self._run(work)

    async def by_meaning(self, vector: list[float], limit: int) -> Scores:
        numbers, matrix = await self._run(self._matrix)

        def nearest() -> Scores:
            scores = np.einsum("ij,j->i", matrix, np.array(vector, np.float32))
            best = np.argpartition(-scores, min(limit, len(scores)) - 1)[:limit]
            return dict(zip(numbers[best].tolist(), scores[best].tolist(), strict=True))

        return await asyncio.to_thread(nearest) if len(numbers) else {}

    async def passages(self, numbers: list[int]) -> dict[int, tuple[str, Passage]]:
        query = f"SELECT id, path, place, text FROM passages WHERE id IN ({', '.join('?' * len(numbers))})"
        return {number: (path, Passage(place, text)) for number, path, place, text in await self._rows(query, *numbers)}

    async def document(self, path: str) -> list[Passage] | None:
        rows = await self._rows("SELECT place, text FROM passages WHERE path = ? ORDER BY id", path)
        is_known = rows or await self._rows("SELECT 1 FROM files WHERE path = ?", path)
        return [Passage(*row) for row in rows] if is_known else None

    async def sources(self, limit: int) -> Json:
        ((files, passages),) = await self._rows("SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM passages)")
        query = "SELECT path, (SELECT count(*) FROM passages WHERE path = files.path) FROM files ORDER BY path LIMIT ?"
        sources = [{"path": path, "passages": count} for path, count in await self._rows(query, limit)]
        return {"files": files, "passages": passages, "sources": sources}

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _matrix(self, db: Connection) -> tuple[Any, Any]:
        if (changes := db.exec_driver_sql("SELECT count FROM changes").scalar_one()) != self._vectors[0]:
            rows = db.exec_driver_sql("SELECT id, vector FROM vectors").all()
            matrix = np.frombuffer(b"".join(row[1] for row in rows), "<f2").astype(np.float32)
            self._vectors = changes, np.array([row[0] for row in rows]), matrix.reshape(len(rows), -1) if rows else None
        return self._vectors[1:]

    async def _rows(self, query: str, *values: Any) -> list[Any]:
        return await self._run(lambda db: list(db.exec_driver_sql(query, values).tuples()))

    async def _run(self, work: Callable[[Connection], T]) -> T:
        async with self._opening:
            self._database = self._database or await asyncio.to_thread(Database, self._file, _create)
        return await self._database.run(work)


def _create(db: Connection) -> None:
    for statement in _SCHEMA:
        db.exec_driver_sql(statement)
