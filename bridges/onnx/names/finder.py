"""This module answers a request to find names. Each step reads one batch of windows, so that requests take turns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bridges.onnx.cpu_session import open_cpu_session
from bridges.onnx.names.spans import MIN_PART_PROBABILITY, Part, join_parts
from bridges.onnx.names.words import MAX_WINDOW_TOKENS, Window, WordSplitter, split_into_windows
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Job, Send
from bridges.protocol import Done, FindNames, Names

MAX_BATCH_TOKENS = MAX_WINDOW_TOKENS + 2
MAX_SPANS_IN_LINE = 10_000
_PERSON_LABELS = ("B-PER", "I-PER")
_MASKED = np.float32(-1e9)


class _Sequence(NamedTuple):
    """This class holds a window of one text, with its tokens as the model reads them."""

    text_index: int
    window: Window
    ids: list[int]


class NameFinder:
    """This class holds a token classifier, and reads from it how likely each word is to be part of a name."""

    def __init__(self, folder: Path, options: Options) -> None:
        labels = json.loads((folder / "config.json").read_bytes())["label2id"]
        self._person_columns = [labels[name] for name in _PERSON_LABELS]
        self._splitter = WordSplitter(folder / "vocab.txt")
        self._session = open_cpu_session(folder / "model.onnx", options)

    def find(self, request: FindNames, send: Send) -> Job:
        """Read all the texts, and then send the names of each one that has any."""
        parts: dict[int, list[Part]] = {}
        for batch in self._make_batches(request.texts):
            for text_index, part in self._find_parts(batch):
                parts.setdefault(text_index, []).append(part)
            yield
        spans = [
            (text_index, start, end)
            for text_index, text_parts in parts.items()
            for start, end in join_parts(request.texts[text_index], text_parts)
        ]
        for first in range(0, len(spans), MAX_SPANS_IN_LINE):
            send(Names(request.id, spans[first : first + MAX_SPANS_IN_LINE]))
        send(Done(request.id))

    def _make_batches(self, texts: list[str]) -> Iterator[list[_Sequence]]:
        """Yield the windows that could hold a name, in order. A batch is empty if none of its windows could."""
        batch: list[_Sequence] = []
        token_count = 0
        for text_index, text in enumerate(texts):
            for window in split_into_windows(self._splitter.split(text)):
                ids = self._splitter.sequence_of(window.words)
                if token_count + len(ids) > MAX_BATCH_TOKENS:
                    yield batch
                    batch = []
                    token_count = 0
                token_count += len(ids)
                if any(window.words[position].can_be_name for position in window.judged):
                    batch.append(_Sequence(text_index, window, ids))
        yield batch

    def _find_parts(self, batch: list[_Sequence]) -> Iterator[tuple[int, Part]]:
        """Yield the words that may be parts of names, each with the index of its text."""
        if not batch:
            return
        for sequence, probabilities in zip(batch, self._classify([sequence.ids for sequence in batch]), strict=True):
            token = 1
            for position, word in enumerate(sequence.window.words):
                # The model was trained to label only the first token of a word.
                probability = float(probabilities[token])
                if probability >= MIN_PART_PROBABILITY and word.can_be_name and position in sequence.window.judged:
                    yield sequence.text_index, Part(word.start, word.end, probability)
                token += len(word.ids)

    def _classify(self, rows: list[list[int]]) -> list[NDArray[np.float32]]:
        """Return for each row how likely each token is to belong to a person's name."""
        lengths = [len(row) for row in rows]
        row_of_token = np.repeat(np.arange(len(rows)), lengths)
        inputs = {
            "ids": np.concatenate(rows, dtype=np.int64),
            "types": np.zeros(sum(lengths), np.int64),
            "places": np.concatenate([np.arange(length, dtype=np.int64) for length in lengths]),
            "mask": np.where(row_of_token[:, None] == row_of_token, np.float32(0), _MASKED),
        }
        (probabilities,) = self._session.run(None, inputs)
        return np.split(probabilities[:, self._person_columns].sum(axis=1), np.cumsum(lengths)[:-1])
