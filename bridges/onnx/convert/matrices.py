"""This module stores weight matrices at 8 bits, in two forms.

In both forms, a vector's result does not depend on the other vectors of its batch.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from bridges.onnx.convert.graph import Graph

BLOCK_SIZE = 64
_ZERO_POINT = 128
MAX_QUANTIZED_MAGNITUDE = 127
# This is the orthonormal Hadamard matrix of size `BLOCK_SIZE`, which is 2 to the power of 6.
_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / np.float32(8)

RowChunks: TypeAlias = Iterable[NDArray[np.float32]]


class BlockMatrix:
    """This form has one scale for each block of a row. It is the fastest on a CPU with dot-product instructions."""

    def __init__(self, graph: Graph, chunks: RowChunks) -> None:
        values, scales = _quantize(map(_split_into_blocks, chunks))
        self._graph = graph
        self._rows = len(values)
        self._columns = values.shape[1] * BLOCK_SIZE
        self._values = graph.weight(values)
        self._scales = graph.weight(scales)

    def multiply(self, vectors: str) -> str:
        """Add the product of this matrix and `vectors` to the graph, and return its name."""
        # Accuracy level 4 computes in int8 too, which is where the speed comes from.
        options = {"K": self._columns, "N": self._rows, "bits": 8, "block_size": BLOCK_SIZE, "accuracy_level": 4}
        return self._graph.apply("MatMulNBits", vectors, self._values, self._scales, **options)

    def look_up(self, ids: str) -> str:
        """Add a look-up of rows by number, which lets tied embeddings share storage with the output layer."""
        graph = self._graph
        values = graph.apply("Cast", graph.apply("Gather", self._values, ids), to=TensorProto.FLOAT)
        centred = graph.apply("Sub", values, graph.constant(np.array(_ZERO_POINT, np.float32)))
        scales = graph.apply("Unsqueeze", graph.apply("Gather", self._scales, ids), graph.integers(-1))
        return graph.apply("Reshape", graph.apply("Mul", centred, scales), graph.integers(0, 0, self._columns))


class RowMatrix:
    """This form has one scale for each row and one for each vector, so that a plain integer product does the work.

    One large value would take up a whole scale. So both sides are first rotated by the same Hadamard matrix, which
    leaves their product unchanged and spreads each value over its block.
    """

    def __init__(self, graph: Graph, chunks: RowChunks) -> None:
        values, scales = _quantize((_split_into_blocks(chunk) @ _HADAMARD).reshape(chunk.shape) for chunk in chunks)
        self._graph = graph
        self._columns = values.shape[1]
        self._values = graph.weight(values.T)
        self._scales = graph.weight(scales)

    def multiply(self, vectors: str) -> str:
        """Add nodes that rotate, quantize and multiply `vectors`, and return the name of the product."""
        graph = self._graph
        blocks = graph.apply("Reshape", vectors, graph.integers(0, 0, -1, BLOCK_SIZE))
        rotated = graph.apply("MatMul", blocks, graph.constant(_HADAMARD))
        rotated = graph.apply("Reshape", rotated, graph.integers(0, 0, self._columns))
        largest = graph.apply("ReduceMax", graph.apply("Abs", rotated), graph.integers(-1))
        step = graph.constant(np.array(1 / MAX_QUANTIZED_MAGNITUDE, np.float32))
        zero = graph.constant(np.array(_ZERO_POINT, np.uint8))
        values = graph.apply("QuantizeLinear", graph.apply("Div", rotated, largest), step, zero)
        product = graph.apply("MatMulIntegerToFloat", values, self._values, step, self._scales, zero, zero)
        return graph.apply("Mul", product, largest)


Matrix: TypeAlias = BlockMatrix | RowMatrix
Form: TypeAlias = type[Matrix]


def fastest_form(cpu_info: Path = Path("/proc/cpuinfo")) -> Form:
    """Return the form of matrix that runs fastest on this CPU.

    On x86 without VNNI, onnxruntime's kernel for 8-bit blocks has half the speed of its plain one.
    """
    with suppress(OSError):
        features = cpu_info.read_text()
        if "avx2" in features and "vnni" not in features:
            return RowMatrix
    return BlockMatrix


def _split_into_blocks(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    if rows.shape[1] % BLOCK_SIZE:
        raise ValueError(f"a layer's width of {rows.shape[1]} is not a multiple of {BLOCK_SIZE}")
    return rows.reshape(len(rows), -1, BLOCK_SIZE)


def _quantize(chunks: RowChunks) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Return 8-bit values that are symmetric around `_ZERO_POINT`, and one scale for each run along the last axis."""
    values = []
    scales = []
    for chunk in chunks:
        scale = np.abs(chunk).max(axis=-1) / np.float32(MAX_QUANTIZED_MAGNITUDE)
        scale[scale == 0] = 1
        values.append((np.rint(chunk / scale[..., None]) + _ZERO_POINT).astype(np.uint8))
        scales.append(scale)
    return np.concatenate(values), np.concatenate(scales)
