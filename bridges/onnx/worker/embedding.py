"""Sentence embeddings from a BERT encoder: the mean of its tokens' vectors, at unit length."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime as ort
from tokenizers import Tokenizer

from bridges.onnx.machine import thread_count
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Job, Send
from bridges.protocol import BridgeError, Done, Embed, Vectors

_TOKENS_AT_ONCE = 512
_MOST_TEXTS_AT_ONCE = 64
_LONGEST_TEXT = 100_000


class Embedder:
    def __init__(self, folder: Path, options: Options) -> None:
        self._limit = json.loads((folder / "config.json").read_bytes())["max_position_embeddings"]
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        session = ort.SessionOptions()
        session.intra_op_num_threads = options.threads or thread_count()
        session.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = ort.InferenceSession(folder / "model.onnx", session, ["CPUExecutionProvider"])

    def embed(self, request: Embed, send: Send) -> Job:
        rows = []
        for index, text in enumerate(request.texts):
            rows.append(self._tokens(text, index))
            yield
        for batch in _batches(rows):
            send(Vectors(request.id, self._vectors(batch)))
            yield
        send(Done(request.id, sum(map(len, rows)), 0))

    def _tokens(self, text: str, index: int) -> list[int]:
        # The tokenizer's file would cut every text at 128 tokens.
        ids: list[int] = self._tokenizer.encode(text[:_LONGEST_TEXT], padding=None, truncation=None).ids
        if len(ids) > self._limit or len(text) > _LONGEST_TEXT:
            size = f"{len(ids)} tokens" if len(text) <= _LONGEST_TEXT else f"{len(text)} characters"
            message = f"input[{index}] is too long: it has {size}, and the model takes {self._limit} tokens. Split it."
            raise BridgeError("context_length_exceeded", message)
        return ids

    def _vectors(self, batch: list[list[int]]) -> list[list[float]]:
        width = max(map(len, batch))
        ids = np.array([row + [0] * (width - len(row)) for row in batch], np.int64)
        mask = (np.arange(width) < np.array([[len(row)] for row in batch])).astype(np.int64)
        states = self._session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums = (states * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors: list[list[float]] = (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist()
        return vectors


def _batches(rows: list[list[int]]) -> Iterator[list[list[int]]]:
    """Runs of neighbours, each small enough with its padding for one short step."""
    batch: list[list[int]] = []
    for row in rows:
        padded = (len(batch) + 1) * max(map(len, [*batch, row]))
        if batch and (padded > _TOKENS_AT_ONCE or len(batch) == _MOST_TEXTS_AT_ONCE):
            yield batch
            batch = []
        batch.append(row)
    yield batch
