"""This module stores a workspace's search index, with SQLite's FTS5 or with PostgreSQL's text search.

The index has a file or a schema of its own, since it can be built again, and since indexing must not hold up the runs.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from adapters.request import Json
from agent.knowledge.index import Scores
from agent.knowledge.passages import Passage
from gateway.storage.sql.database import Database

T = TypeVar("T")
FileChanges: TypeAlias = dict[str, tuple[str, list[Passage]] | None]
"""This maps a file's path to its new stamp and passages, or to None if the file is to be removed."""

MAX_RANKED_MATCHES = 12_000
"""Ranking costs time for each passage that matches. Past this many, the commonest words are left out of a search."""
FILES_PER_TRANSACTION = 50
_VECTOR_DTYPE = "<f2"
"""Vectors are stored as little-endian 16-bit floats."""

_COMMON_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL)",
    "CREATE INDEX IF NOT EXISTS passages_by_path ON passages (path)",
    "CREATE TABLE IF NOT EXISTS changes AS SELECT 0 AS count",
)
_SQLITE_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, place TEXT, text TEXT)",
    "CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB)",
    """CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5
       (text, content=passages, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TRIGGER IF NOT EXISTS added AFTER INSERT ON passages
       BEGIN INSERT INTO words (rowid, text) VALUES (new.id, new.text); END""",
    """CREATE TRIGGER IF NOT EXISTS removed AFTER DELETE ON passages
       BEGIN INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text); END""",
)
_POSTGRES_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS passages (id BIGSERIAL PRIMARY KEY, path TEXT, place TEXT, text TEXT,
       words TSVECTOR GENERATED ALWAYS AS (to_tsvector('english', text)) STORED)""",
    "CREATE TABLE IF NOT EXISTS vectors (id BIGINT PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BYTEA)",
    "CREATE INDEX IF NOT EXISTS passages_by_word ON passages USING gin (words)",
)


class _Vectors(NamedTuple):
    """This is every stored vector, loaded into memory."""

    change_count: int
    """This was the index's count of changes when the vectors were read."""
    passage_ids: NDArray[np.int64]
    matrix: NDArray[np.float32]
    """This has one row for each of `passage_ids`."""


class KnowledgeStore:
    """This class implements `agent.knowledge.index.Store` in a SQLite file, which is opened on first use."""

    _SELECT_MATCHES = "SELECT 1 FROM words WHERE words MATCH '\"' || :word || '\"'"
    _SELECT_IS_ABSENT = f"SELECT NOT EXISTS ({_SELECT_MATCHES})"

    def __init__(self, file_or_url: Path | str) -> None:
        self._file_or_url = file_or_url
        self._database: Database | None = None
        self._open_lock = asyncio.Lock()
        self._cached_vectors: _Vectors | None = None

    async def stamps(self) -> dict[str, str]:
        """Return each indexed file's stamp, which tells whether the file has changed since it was read."""
        return dict(await self._select("SELECT path, stamp FROM files"))

    async def replace(self, files: FileChanges) -> None:
        """Replace or remove the passages of these files."""
        changes = list(files.items())
        for start in range(0, len(changes), FILES_PER_TRANSACTION):
            batch = dict(changes[start : start + FILES_PER_TRANSACTION])
            await self.run(partial(_replace_files, files=batch))

    async def without_vectors(self, limit: int) -> dict[int, str]:
        """Return the texts of the next passages that have no vector yet, by their ids."""
        # Passages are embedded in the order of their ids, so those without a vector are always the last.
        query = """SELECT id, text FROM passages WHERE id > (SELECT coalesce(max(id), 0) FROM vectors)
                   ORDER BY id LIMIT :limit"""
        return dict(await self._select(query, limit=limit))

    async def set_vectors(self, vectors: dict[int, list[float]]) -> None:
        """Store each passage's vector, unless the passage has been removed meanwhile or already has one."""
        await self.run(partial(_insert_vectors, vectors=vectors))

    async def by_words(self, words: list[str], limit: int) -> Scores:
        """Return the scores of the passages that best match any of the words."""

        def search(db: Connection) -> Scores:
            match_counts = _keep_rarest_words(self._count_matches(db, words))
            return self._rank(db, match_counts, limit) if match_counts else {}

        return await self.run(search)

    async def absent_words(self, words: list[str]) -> list[str]:
        """Return those of the words that no passage holds in any form."""
        query = text(self._SELECT_IS_ABSENT)
        return await self.run(lambda db: [word for word in words if db.execute(query, {"word": word}).scalar_one()])

    async def by_meaning(self, vector: list[float], limit: int) -> Scores:
        """Return the scores of the passages whose vectors are nearest to this one."""
        vectors = await self.run(self._load_vectors)
        if len(vectors.passage_ids) == 0:
            return {}
        return await asyncio.to_thread(_find_nearest, vectors, vector, limit)

    async def passages(self, numbers: list[int]) -> dict[int, tuple[str, Passage]]:
        """Return each of these passages with its file's path, by their ids."""
        if not numbers:
            return {}
        id_list = ", ".join(f"{number:d}" for number in numbers)
        rows = await self._select(f"SELECT id, path, place, text FROM passages WHERE id IN ({id_list})")
        return {passage_id: (path, Passage(place, body)) for passage_id, path, place, body in rows}

    async def document(self, path: str) -> list[Passage] | None:
        """Return a file's passages in order, or None if the file is not in the index."""
        rows = await self._select("SELECT place, text FROM passages WHERE path = :path ORDER BY id", path=path)
        if not rows and not await self._select("SELECT 1 FROM files WHERE path = :path", path=path):
            return None
        return [Passage(place, body) for place, body in rows]

    async def sources(self, limit: int) -> Json:
        """Return the numbers of files and passages in all, and the first files with their own numbers of passages."""
        totals = await self._select("SELECT (SELECT count(*) FROM files), (SELECT count(*) FROM passages)")
        file_count, passage_count = totals[0]
        query = """SELECT path, (SELECT count(*) FROM passages WHERE path = files.path) FROM files
                   ORDER BY path LIMIT :limit"""
        rows = await self._select(query, limit=limit)
        sources = [{"path": path, "passages": count} for path, count in rows]
        return {"files": file_count, "passages": passage_count, "sources": sources}

    async def run(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction on the index."""

        def transaction(db: Connection) -> T:
            self._use_schema(db)
            return work(db)

        async with self._open_lock:
            if self._database is None:
                self._database = await asyncio.to_thread(Database, self._file_or_url, self._create_tables)
        return await self._database.run(transaction)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _create_tables(self, db: Connection) -> None:
        for statement in (*_SQLITE_SCHEMA, *_COMMON_SCHEMA):
            db.exec_driver_sql(statement)

    def _use_schema(self, db: Connection) -> None:
        """Make the transaction's table names refer to this index. A SQLite file holds only one, so it needs nothing."""

    def _count_matches(self, db: Connection, words: list[str]) -> dict[str, int]:
        """Return the number of passages that hold each word, counting no further than `MAX_RANKED_MATCHES`."""
        query = text(f"SELECT count(*) FROM ({self._SELECT_MATCHES} LIMIT {MAX_RANKED_MATCHES}) AS matching")
        return {word: db.execute(query, {"word": word}).scalar_one() for word in words}

    def _rank(self, db: Connection, match_counts: dict[str, int], limit: int) -> Scores:
        """Return the BM25 scores of the best passages. `match_counts` has each word's number of passages."""
        query = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ? ORDER BY score DESC LIMIT ?"
        any_word = " OR ".join(f'"{word}"' for word in match_counts)
        return dict(db.exec_driver_sql(query, (any_word, limit)).tuples().all())

    def _load_vectors(self, db: Connection) -> _Vectors:
        """Return every vector. They are read again only if the index has changed, in this process or another."""
        change_count = db.exec_driver_sql("SELECT count FROM changes").scalar_one()
        if self._cached_vectors is None or self._cached_vectors.change_count != change_count:
            rows = db.exec_driver_sql("SELECT id, vector FROM vectors").all()
            passage_ids = np.array([passage_id for passage_id, _ in rows], np.int64)
            all_bytes = b"".join(vector for _, vector in rows)
            matrix = np.frombuffer(all_bytes, _VECTOR_DTYPE).astype(np.float32)
            if rows:
                matrix = matrix.reshape(len(rows), -1)
            self._cached_vectors = _Vectors(change_count, passage_ids, matrix)
        return self._cached_vectors

    async def _select(self, query: str, **parameters: Any) -> list[Any]:
        return await self.run(lambda db: list(db.execute(text(query), parameters).tuples()))


class SharedKnowledgeStore(KnowledgeStore):
    """This class keeps the index of a cluster's workspace in a PostgreSQL schema of its own."""

    _SELECT_MATCHES = "SELECT 1 FROM passages WHERE words @@ plainto_tsquery('english', :word)"
    # PostgreSQL does not index its stop words, so it cannot say that one is absent.
    _SELECT_IS_ABSENT = f"SELECT numnode(plainto_tsquery('english', :word)) > 0 AND NOT EXISTS ({_SELECT_MATCHES})"
    # PostgreSQL's own rank does not know that a rare word says more, so each word is weighted as BM25 would.
    _RANK = """SELECT id, sum(ts_rank(words, query, 1) * ln(1 + (total - matches + 0.5) / (matches + 0.5))) AS score
    FROM (SELECT DISTINCT plainto_tsquery('english', word) AS query, matches
          FROM unnest(CAST(:words AS TEXT[]), CAST(:matches AS INTEGER[])) AS counts (word, matches)) AS terms
    JOIN passages ON words @@ query, (SELECT count(*) AS total FROM passages) AS sizes
    GROUP BY id ORDER BY score DESC LIMIT :limit"""

    def __init__(self, url: str, workspace_id: str) -> None:
        super().__init__(url)
        self._schema = f"knowledge_{workspace_id}"

    def _create_tables(self, db: Connection) -> None:
        db.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {self._schema}")
        self._use_schema(db)
        for statement in (*_POSTGRES_SCHEMA, *_COMMON_SCHEMA):
            db.exec_driver_sql(statement)

    def _use_schema(self, db: Connection) -> None:
        db.exec_driver_sql(f"SET LOCAL search_path = {self._schema}")

    def _rank(self, db: Connection, match_counts: dict[str, int], limit: int) -> Scores:
        parameters = {"words": list(match_counts), "matches": list(match_counts.values()), "limit": limit}
        return dict(db.execute(text(self._RANK), parameters).tuples().all())


def _replace_files(db: Connection, files: FileChanges) -> None:
    for path, new_content in files.items():
        db.execute(text("DELETE FROM passages WHERE path = :path"), {"path": path})
        db.execute(text("DELETE FROM files WHERE path = :path"), {"path": path})
        if new_content:
            stamp, passages = new_content
            _insert_file(db, path, stamp, passages)
    _count_change(db)


def _insert_file(db: Connection, path: str, stamp: str, passages: list[Passage]) -> None:
    db.execute(text("INSERT INTO files VALUES (:path, :stamp)"), {"path": path, "stamp": stamp})
    # PostgreSQL's text cannot hold a NUL character.
    rows = [{"path": path, "place": passage.place, "text": passage.text.replace("\0", " ")} for passage in passages]
    if rows:
        db.execute(text("INSERT INTO passages (path, place, text) VALUES (:path, :place, :text)"), rows)


def _insert_vectors(db: Connection, vectors: dict[int, list[float]]) -> None:
    rows = [
        {"id": passage_id, "vector": np.array(vector, _VECTOR_DTYPE).tobytes()}
        for passage_id, vector in vectors.items()
    ]
    db.execute(text("INSERT INTO vectors SELECT id, :vector FROM passages WHERE id = :id ON CONFLICT DO NOTHING"), rows)
    _count_change(db)


def _count_change(db: Connection) -> None:
    """Tell every process that the vectors which it has in memory are out of date."""
    db.exec_driver_sql("UPDATE changes SET count = count + 1")


def _keep_rarest_words(match_counts: dict[str, int]) -> dict[str, int]:
    """Return the counts of the rarest words that match anything, up to `MAX_RANKED_MATCHES` matches in all."""
    kept = {}
    total_matches = 0
    for word in sorted(match_counts, key=lambda word: match_counts[word]):
        count = match_counts[word]
        total_matches += count
        if count > 0 and total_matches <= MAX_RANKED_MATCHES:
            kept[word] = count
    return kept


def _find_nearest(vectors: _Vectors, query_vector: list[float], limit: int) -> Scores:
    """Return the `limit` highest dot products of a passage's vector with the query's. This call blocks."""
    scores = np.einsum("ij,j->i", vectors.matrix, np.array(query_vector, np.float32))
    last_place = min(limit, len(scores)) - 1
    best_rows = np.argpartition(-scores, last_place)[:limit]
    return dict(zip(vectors.passage_ids[best_rows].tolist(), scores[best_rows].tolist(), strict=True))
