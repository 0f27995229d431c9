"""Runs a graph of our own on the CPU, with onnxruntime itself and caches that we own.

onnxruntime-genai cannot copy a cache, let a request join a batch, or stop in the middle of a step.
"""

import mmap
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray

from bridges.onnx.engine.runner import Interrupted, Logits, cache_bytes_per_token
from bridges.onnx.signature import FIRST_LOGITS, PADDING, PAST, PRESENT

_HEADROOM = 1024


class _Buffer:
    """Room for some caches side by side, in pages that cost nothing until they are written."""

    def __init__(self, shape: tuple[int, int, int], lanes: int, capacity: int) -> None:
        arrays, heads, head_size = shape
        self.capacity = capacity
        self.arrays = [_untouched((lanes, heads, capacity, head_size)) for _ in range(arrays)]
        self.bindings: dict[tuple[int, int], Any] = {}


class DirectCache:
    def __init__(self, buffer: _Buffer) -> None:
        self.tokens: list[int] = []
        self.buffer, self.lane = buffer, 0
        self.written = 0

    @property
    def size(self) -> int:
        return sum(array[0, :, : self.written].nbytes for array in self.buffer.arrays)

    def move(self, buffer: _Buffer, lane: int = 0) -> None:
        self.written = len(self.tokens)
        for new, old in zip(buffer.arrays, self.buffer.arrays, strict=True):
            new[lane, :, : self.written] = old[self.lane, :, : self.written]
        self.buffer, self.lane = buffer, lane

    def add(self, tokens: list[int]) -> None:
        self.tokens += tokens
        self.written = max(self.written, len(self.tokens))


class DirectRunner:
    can_copy_and_batch = True

    def __init__(self, folder: Path, facts: dict[str, Any], threads: int) -> None:
        decoder = facts["decoder"]
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # An interrupted run would be logged as an error.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = ort.InferenceSession(folder / decoder["filename"], options, ["CPUExecutionProvider"])
        self._run_options = ort.RunOptions()
        self._run_options.log_severity_level = 4
        self._vocabulary_size = facts["vocab_size"]
        self._shape = 2 * decoder["num_hidden_layers"], decoder["num_key_value_heads"], decoder["head_size"]
        self.token_bytes = cache_bytes_per_token(decoder)
        self._batch: list[DirectCache] = []

    def new_cache(self, source: DirectCache | None = None, length: int = 0) -> DirectCache:
        buffer = self._buffer(1, length)
        cache = DirectCache(source.buffer if source else buffer)
        if source:
            cache.tokens, cache.lane = source.tokens[:length], source.lane
            cache.move(buffer)
        return cache

    def make_room(self, cache: DirectCache, length: int) -> None:
        if length > cache.buffer.capacity:
            self._leave_batch(cache, length)

    def run(self, cache: DirectCache, tokens: list[int], positions: int) -> Logits:
        # Attention sums in another order for a single position, and at 8 bits that can tip a close choice.
        # With a blank one after it, the logits are the same to the last bit however the tokens were divided.
        padding = int(len(tokens) == 1)
        end = len(cache.tokens) + len(tokens) + padding
        self.make_room(cache, end)
        logits = self._run(cache.buffer, cache.lane, [tokens], [end], positions, padding)
        cache.add(tokens)
        return logits.reshape(positions, -1)

    def run_batch(self, caches: Sequence[DirectCache], tokens: list[int]) -> Logits:
        if not (set(caches) <= set(self._batch) and all(len(c.tokens) < c.buffer.capacity for c in self._batch)):
            self._gather(caches)
        first, last = min(cache.lane for cache in caches), max(cache.lane for cache in caches)
        # A member that sits this step out gets a blank token past its end, which its next one overwrites.
        lanes, given = self._batch[first : last + 1], dict(zip(caches, tokens, strict=True))
        rows, ends = [[given.get(cache, 0)] for cache in lanes], [len(cache.tokens) + 1 for cache in lanes]
        logits = self._run(lanes[0].buffer, first, rows, ends, 1, 0)
        for cache, token in given.items():
            cache.add([token])
        return logits[[cache.lane - first for cache in caches], 0]

    def release(self, cache: DirectCache) -> None:
        if len(cache.buffer.arrays[0]) > 1:  # Or it would keep the whole batch's memory.
            self._leave_batch(cache, len(cache.tokens))

    def interrupt(self) -> None:
        self._run_options.terminate = True

    def _leave_batch(self, cache: DirectCache, length: int) -> None:
        cache.move(self._buffer(1, length))
        if cache in self._batch:
            self._batch = []

    def _gather(self, caches: Sequence[DirectCache]) -> None:
        buffer = self._buffer(len(caches), max(len(cache.tokens) for cache in caches))
        for lane, cache in enumerate(caches):
            cache.move(buffer, lane)
        self._batch = list(caches)

    def _buffer(self, lanes: int, length: int) -> _Buffer:
        return _Buffer(self._shape, lanes, length + max(length // 2, _HEADROOM))

    def _run(
        self, buffer: _Buffer, lane: int, rows: list[list[int]], ends: list[int], positions: int, padding: int
    ) -> Logits:
        logits = np.empty((len(rows), positions, self._vocabulary_size), np.float32)
        inputs = {
            "input_ids": np.array(rows, np.int64),
            "attention_mask": (np.arange(max(ends)) < np.array(ends)[:, None]).astype(np.int64),
            FIRST_LOGITS: np.array([len(rows[0]) - positions], np.int64),
            PADDING: np.array([0, 0, 0, 0, padding, 0], np.int64),
        }
        binding = self._binding(buffer, lane, lane + len(rows))
        for name, array in inputs.items():
            binding.bind_ortvalue_input(name, ort.OrtValue.ortvalue_from_numpy(array))
        binding.bind_ortvalue_output("logits", ort.OrtValue.ortvalue_from_numpy(logits))
        try:
            self._session.run_with_iobinding(binding, self._run_options)
        except RuntimeError:
            if not self._run_options.terminate:
                raise
            self._run_options.terminate = False
            raise Interrupted from None
        return logits

    def _binding(self, buffer: _Buffer, start: int, end: int) -> Any:
        """Each array is both the past and the present, so attention adds to it in place."""
        if (start, end) not in buffer.bindings:
            binding = buffer.bindings[start, end] = self._session.io_binding()
            for number, array in enumerate(buffer.arrays):
                layer, kind = divmod(number, 2)
                value = ort.OrtValue.ortvalue_from_numpy(array[start:end])
                binding.bind_ortvalue_input(PAST[kind] % layer, value)
                binding.bind_ortvalue_output(PRESENT[kind] % layer, value)
        return buffer.bindings[start, end]


def _untouched(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """numpy's own allocator would ask for huge pages, which one write makes resident."""
    size = 4 * int(np.prod(shape))
    if sys.platform != "linux":
        return np.frombuffer(mmap.mmap(-1, size), np.float32).reshape(shape)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(shape)
