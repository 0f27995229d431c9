"""This module answers a request to rerank. A document that is too long for the model gets its best window's score."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from bridges.onnx.cpu_session import open_cpu_session
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Job, Send
from bridges.protocol import Done, Rerank, Scores

DEFAULT_DOCUMENT_TOKENS = 4096
"""A document is read this far unless the request says otherwise, as it is by Cohere."""
MAX_TEXT_CHARACTERS = 100_000
_OVERLAP_TOKENS = 64
"""Neighbouring windows share this many tokens, so that a sentence is whole in one of them."""


class Reranker:
    """This class holds a cross-encoder, which reads a query and a document together."""

    def __init__(self, folder: Path, options: Options) -> None:
        self._max_tokens: int = json.loads((folder / "config.json").read_bytes())["max_position_embeddings"]
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._session = open_cpu_session(folder / "model.onnx", options)

    def rerank(self, request: Rerank, send: Send) -> Job:
        """Score the documents, one window in each step, and then send all the scores."""
        opening, *query, separator = self._tokenize(request.query)
        head = [opening, *query[: self._max_tokens // 2], separator]
        window_size = self._max_tokens - len(head) - 1
        document_limit = request.max_document_tokens or DEFAULT_DOCUMENT_TOKENS
        scores = []
        token_count = 0
        for text in request.documents:
            _, *document, _ = self._tokenize(text)
            best_score = 0.0
            for window in _split_into_windows(document[:document_limit], window_size):
                tail = [*window, separator]
                best_score = max(best_score, self._score(head, tail))
                token_count += len(head) + len(tail)
                yield
            scores.append(best_score)
        send(Scores(request.id, scores))
        send(Done(request.id, token_count, 0))

    def _tokenize(self, text: str) -> list[int]:
        """Return the text's tokens, between the one that opens a sequence and the separator."""
        ids: list[int] = self._tokenizer.encode(text[:MAX_TEXT_CHARACTERS], padding=None, truncation=None).ids
        return ids

    def _score(self, head: list[int], tail: list[int]) -> float:
        inputs = {
            "ids": np.array(head + tail, np.int64),
            "types": np.repeat(np.array([0, 1], np.int64), [len(head), len(tail)]),
            "places": np.arange(len(head) + len(tail), dtype=np.int64),
        }
        (score,) = self._session.run(None, inputs)
        return float(score.item())


def _split_into_windows(tokens: list[int], size: int) -> Iterator[list[int]]:
    """Yield overlapping windows that cover the tokens. An empty document has one empty window."""
    for start in range(0, max(len(tokens) - _OVERLAP_TOKENS, 1), size - _OVERLAP_TOKENS):
        yield tokens[start : start + size]
