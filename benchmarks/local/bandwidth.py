"""This module finds the most tokens a second that memory allows, since each token reads every matrix once."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

_ARRAY_BYTES = 1 << 30
"""This is far more than any CPU's caches hold."""
_REPEATS = 7


def measure_read_bandwidth(threads: int) -> float:
    """Return how many bytes a second these threads can read from memory together, at best."""
    parts = np.array_split(np.ones(_ARRAY_BYTES // 8, np.uint64), threads)
    durations = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(_REPEATS):
            began = time.perf_counter()
            list(pool.map(np.bitwise_or.reduce, parts))
            durations.append(time.perf_counter() - began)
    return _ARRAY_BYTES / min(durations)


def count_matrix_bytes(folder: Path) -> int:
    """Return the size of the weights that a model's matrix products read, with their scales."""
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    names = {name for node in graph.node if node.op_type.startswith("MatMul") for name in node.input}
    tensors = [tensor for tensor in graph.initializer if tensor.name in names]
    return sum(int(field.value) for tensor in tensors for field in tensor.external_data if field.key == "length")
