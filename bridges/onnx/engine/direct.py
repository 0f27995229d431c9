"""This module runs a graph that Hobgate has converted, on the CPU, with onnxruntime itself and our own caches.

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

from bridges.onnx.cpu_session import FATAL_ERRORS_ONLY, open_cpu_session
from bridges.onnx.engine.runner import ImageStates, Interrupted, Logits, cache_bytes_per_token
from bridges.onnx.options import Options
from bridges.onnx.signature import FIRST_LOGITS, IMAGE_STATES, PADDING, PAST, PRESENT

_HEADROOM_TOKENS = 1024


class _Buffer:
    """A buffer holds one cache in each of its lanes, in pages that cost nothing until they are written."""

    def __init__(self, shape: tuple[int, int, int], lanes: int, capacity: int) -> None:
        arrays, heads, head_size = shape
        self.capacity = capacity
        self.arrays = [_allocate_lazily((lanes, heads, capacity, head_size)) for _ in range(arrays)]
        self.bindings: dict[tuple[int, int], Any] = {}


class DirectCache:
    """This cache lives in one lane of a buffer, which it shares only while it is in a batch."""

    def __init__(self, buffer: _Buffer) -> None:
        self.tokens: list[int] = []
        self.buffer = buffer
        self.lane = 0
        self.written = 0
        """This many positions have been written, and so take memory even after a rewind."""

    @property
    def size(self) -> int:
        return sum(array[0, :, : self.written].nbytes for array in self.buffer.arrays)

    def move(self, buffer: _Buffer, lane: int = 0) -> None:
        """Copy the keys and values into a lane of another buffer, and live there."""
        self.written = len(self.tokens)
        for new, old in zip(buffer.arrays, self.buffer.arrays, strict=True):
            new[lane, :, : self.written] = old[self.lane, :, : self.written]
        self.buffer = buffer
        self.lane = lane

    def add(self, tokens: list[int]) -> None:
        self.tokens += tokens
        self.written = max(self.written, len(self.tokens))


class DirectRunner:
    """This `Runner` binds its own arrays to the graph, so it can copy caches and batch them."""

    can_copy_and_batch = True

    def __init__(self, folder: Path, model_config: dict[str, Any], options: Options) -> None:
        decoder = model_config["decoder"]
        self._session = open_cpu_session(folder / decoder["filename"], options)
        self._takes_images = any(value.name == IMAGE_STATES for value in self._session.get_overridable_initializers())
        self._hidden_size = decoder["hidden_size"]
        self._run_options = ort.RunOptions()
        self._run_options.log_severity_level = FATAL_ERRORS_ONLY
        self._vocabulary_size = model_config["vocab_size"]
        self._shape = 2 * decoder["num_hidden_layers"], decoder["num_key_value_heads"], decoder["head_size"]
        self.token_bytes = cache_bytes_per_token(decoder)
        self._batch: list[DirectCache] = []

    def new_cache(self, source: DirectCache | None = None, length: int = 0) -> DirectCache:
        buffer = self._new_buffer(1, length)
        cache = DirectCache(source.buffer if source else buffer)
        if source:
            cache.tokens = source.tokens[:length]
            cache.lane = source.lane
            cache.move(buffer)
        return cache

    def make_room(self, cache: DirectCache, length: int) -> None:
        if length > cache.buffer.capacity:
            self._leave_batch(cache, length)

    def run(
        self, cache: DirectCache, tokens: list[int], positions: int, image_states: ImageStates, *, is_exact: bool = True
    ) -> Logits:
        # Attention sums in another order for a single position, and at 8 bits that can tip a close choice.
        # With a blank one after it, the logits are the same to the last bit however the tokens were divided.
        padding = 1 if is_exact and len(tokens) == 1 else 0
        end = len(cache.tokens) + len(tokens) + padding
        self.make_room(cache, end)
        logits = self._run(cache.buffer, cache.lane, [tokens], [end], positions, padding, image_states)
        cache.add(tokens)
        return logits.reshape(positions, -1)

    def run_batch(self, caches: Sequence[DirectCache], tokens: list[int]) -> Logits:
        has_room = all(len(cache.tokens) < cache.buffer.capacity for cache in self._batch)
        if not (has_room and set(caches) <= set(self._batch)):
            self._form_batch(caches)
        first_lane = min(cache.lane for cache in caches)
        last_lane = max(cache.lane for cache in caches)
        members = self._batch[first_lane : last_lane + 1]
        next_tokens = dict(zip(caches, tokens, strict=True))
        # A member that sits this step out gets a blank token past its end, which its next one overwrites.
        rows = [[next_tokens.get(cache, 0)] for cache in members]
        ends = [len(cache.tokens) + 1 for cache in members]
        logits = self._run(members[0].buffer, first_lane, rows, ends, positions=1, padding=0, image_states={})
        for cache, token in next_tokens.items():
            cache.add([token])
        return logits[[cache.lane - first_lane for cache in caches], 0]

    def release(self, cache: DirectCache) -> None:
        if len(cache.buffer.arrays[0]) > 1:  # A cache that stayed in a batch's buffer would keep all of it alive.
            self._leave_batch(cache, len(cache.tokens))

    def interrupt(self) -> None:
        self._run_options.terminate = True

    def _leave_batch(self, cache: DirectCache, length: int) -> None:
        """Move a cache into a buffer of its own, with room for `length` tokens."""
        cache.move(self._new_buffer(1, length))
        if cache in self._batch:
            self._batch = []

    def _form_batch(self, caches: Sequence[DirectCache]) -> None:
        """Move the caches into neighbouring lanes of one new buffer."""
        buffer = self._new_buffer(len(caches), max(len(cache.tokens) for cache in caches))
        for lane, cache in enumerate(caches):
            cache.move(buffer, lane)
        self._batch = list(caches)

    def _new_buffer(self, lanes: int, length: int) -> _Buffer:
        return _Buffer(self._shape, lanes, length + max(length // 2, _HEADROOM_TOKENS))

    def _run(
        self,
        buffer: _Buffer,
        lane: int,
        rows: list[list[int]],
        ends: list[int],
        positions: int,
        padding: int,
        image_states: ImageStates,
    ) -> Logits:
        """Run one row of tokens in each lane from `lane` on, and return the logits of each row's last `positions`.

        `ends` holds the length of each lane's cache after the run.
        """
        logits = np.empty((len(rows), positions, self._vocabulary_size), np.float32)
        inputs: dict[str, NDArray[Any]] = {
            "input_ids": np.array(rows, np.int64).clip(min=-1),
            "attention_mask": (np.arange(max(ends)) < np.array(ends)[:, None]).astype(np.int64),
            FIRST_LOGITS: np.array([len(rows[0]) - positions], np.int64),
            PADDING: np.array([0, 0, 0, 0, padding, 0], np.int64),
        }
        if self._takes_images:
            blank = np.zeros(self._hidden_size, np.float32)
            inputs[IMAGE_STATES] = np.array([[image_states.get(token, blank) for token in rows[0]]])
        binding = self._bind_caches(buffer, lane, lane + len(rows))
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

    def _bind_caches(self, buffer: _Buffer, start: int, end: int) -> Any:
        """Return the binding of some lanes. Each array is both past and present, so attention adds to it in place."""
        if (start, end) not in buffer.bindings:
            binding = self._session.io_binding()
            buffer.bindings[start, end] = binding
            for number, array in enumerate(buffer.arrays):
                layer, kind = divmod(number, 2)
                value = ort.OrtValue.ortvalue_from_numpy(array[start:end])
                binding.bind_ortvalue_input(PAST[kind] % layer, value)
                binding.bind_ortvalue_output(PRESENT[kind] % layer, value)
        return buffer.bindings[start, end]


def _allocate_lazily(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Return an array whose pages take memory only once written. NumPy's own allocator would ask for huge pages."""
    size = 4 * int(np.prod(shape))
    if sys.platform != "linux":
        return np.frombuffer(mmap.mmap(-1, size), np.float32).reshape(shape)
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.float32).reshape(shape)
