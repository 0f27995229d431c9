"""This module embeds texts with a BERT encoder. A text's vector is the mean of its tokens', at unit length."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from bridges.onnx.cpu_session import open_cpu_session
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Job, Send
from bridges.protocol import BridgeError, Done, Embed, Vectors

MAX_BATCH_TOKENS = 512
MAX_BATCH_TEXTS = 64
MAX_TEXT_CHARACTERS = 100_000


class Embedder:
    def __init__(self, folder: Path, options: Options) -> None:
        self._max_tokens = json.loads((folder / "config.json").read_bytes())["max_position_embeddings"]
        self._tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
        self._session = open_cpu_session(folder / "model.onnx", options)

    def embed(self, request: Embed, send: Send) -> Job:
        """Check every text first, and then send the vectors a batch at a time."""
        rows = []
        for index, text in enumerate(request.texts):
            rows.append(self._tokenize(text, index, request.truncate))
            yield
        for batch in _make_batches(rows):
            send(Vectors(request.id, self._embed_batch(batch)))
            yield
        send(Done(request.id, sum(map(len, rows)), 0))

    def _tokenize(self, text: str, index: int, truncate: bool) -> list[int]:
        # The tokenizer's file would cut every text at 128 tokens.
        ids: list[int] = self._tokenizer.encode(text[:MAX_TEXT_CHARACTERS], padding=None, truncation=None).ids
        if truncate and len(ids) > self._max_tokens:
            return [*ids[: self._max_tokens - 1], ids[-1]]  # The last token marks the end of any text.
        if not truncate and (len(ids) > self._max_tokens or len(text) > MAX_TEXT_CHARACTERS):
            size = f"{len(ids)} tokens" if len(text) <= MAX_TEXT_CHARACTERS else f"{len(text)} characters"
            message = (
                f"input[{index}] is too long: it has {size}, and the model takes {self._max_tokens} tokens. Split it."
            )
            raise BridgeError("context_length_exceeded", message)
        return ids

    def _embed_batch(self, batch: list[list[int]]) -> list[list[float]]:
        width = max(map(len, batch))
        ids = np.array([row + [0] * (width - len(row)) for row in batch], np.int64)
        mask = (np.arange(width) < np.array([[len(row)] for row in batch])).astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, inputs)[0]
        # The sum has the same direction as the mean, and the length is then set to 1.
        sums = (states * mask[..., None].astype(np.float32)).sum(axis=1)
        vectors: list[list[float]] = (sums / np.linalg.norm(sums, axis=1, keepdims=True)).tolist()
        return vectors


def _make_batches(rows: list[list[int]]) -> Iterator[list[list[int]]]:
    """Yield the texts in order, in batches that are small enough with their padding for one short step."""
    batch: list[list[int]] = []
    for row in rows:
        padded = (len(batch) + 1) * max(map(len, [*batch, row]))
        if batch and (padded > MAX_BATCH_TOKENS or len(batch) == MAX_BATCH_TEXTS):
            yield batch
            batch = []
        batch.append(row)
    yield batch
