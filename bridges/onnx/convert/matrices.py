"""This module stores weight matrices at 8 bits, in two forms, or at 4 bits.

In every form, a vector's result does not depend on the other vectors of its batch.

Weights are rounded with no calibration text. Four bits ruin a model as small as the default, so only a large one is
offered in that form, and it is never recommended.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from bridges.onnx.convert.graph import Graph

BLOCK_SIZE = 64
FOUR_BIT_BLOCK_SIZE = 32
_FOUR_BIT_ZERO_POINT = 8
_FOUR_BIT_LEVELS = (-7, -8, -9)
_ZERO_POINT = 128
MAX_QUANTIZED_MAGNITUDE = 127
# This is the orthonormal Hadamard matrix of size `BLOCK_SIZE`, which is 2 to the power of 6.
_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / np.float32(8)

RowChunks: TypeAlias = Iterable[NDArray[np.float32]]
_Quantized: TypeAlias = tuple[NDArray[Any], NDArray[np.float32]]
"""This is a matrix's integers, and their scales."""


class _BlockScaledMatrix:
    """This base class stores a matrix that has one scale for each block of a row, and multiplies by it."""

    def __init__(self, graph: Graph, chunks: Iterable[_Quantized], *, bits: int, block_size: int) -> None:
        values, scales = _concatenate(chunks)
        self._graph = graph
        self._columns = values.shape[1] * block_size
        self._sizes = {"K": self._columns, "N": len(values), "bits": bits, "block_size": block_size}
        self._values = graph.weight(values)
        self._scales = graph.weight(scales)

    def multiply(self, vectors: str) -> str:
        """Add the product of this matrix and `vectors` to the graph, and return its name."""
        # Accuracy level 4 computes in int8 too, which is where the speed comes from.
        return self._graph.apply("MatMulNBits", vectors, self._values, self._scales, accuracy_level=4, **self._sizes)


class BlockMatrix(_BlockScaledMatrix):
    """This form has 8 bits for each weight, in blocks. It is the fastest on a CPU with dot-product instructions."""

    def __init__(self, graph: Graph, chunks: RowChunks) -> None:
        super().__init__(graph, map(_quantize_blocks, chunks), bits=8, block_size=BLOCK_SIZE)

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
        values, scales = _concatenate(_quantize_rows(_rotate_rows(chunk)) for chunk in chunks)
        self._graph = graph
        self._values = graph.weight(values.T)
        self._scales = graph.weight(scales)

    def multiply(self, vectors: str) -> str:
        """Add nodes that rotate, quantize and multiply `vectors`, and return the name of the product."""
        graph = self._graph
        rotated = _rotate_vectors(graph, vectors)
        largest = graph.apply("ReduceMax", graph.apply("Abs", rotated), graph.integers(-1))
        step = graph.constant(np.array(1 / MAX_QUANTIZED_MAGNITUDE, np.float32))
        zero = graph.constant(np.array(_ZERO_POINT, np.uint8))
        values = graph.apply("QuantizeLinear", graph.apply("Div", rotated, largest), step, zero)
        product = graph.apply("MatMulIntegerToFloat", values, self._values, step, self._scales, zero)
        return graph.apply("Mul", product, largest)


class FourBitMatrix(_BlockScaledMatrix):
    """This form has 4 bits for each weight, in blocks. A rotation would make it less exact."""

    def __init__(self, graph: Graph, chunks: RowChunks) -> None:
        super().__init__(graph, map(_quantize_to_four_bits, chunks), bits=4, block_size=FOUR_BIT_BLOCK_SIZE)


Matrix: TypeAlias = BlockMatrix | RowMatrix | FourBitMatrix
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


def _rotate_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return (_split_into_blocks(rows).reshape(-1, BLOCK_SIZE) @ _HADAMARD).reshape(rows.shape)


def _rotate_vectors(graph: Graph, vectors: str) -> str:
    blocks = graph.apply("Reshape", vectors, graph.integers(0, 0, -1, BLOCK_SIZE))
    rotated = graph.apply("MatMul", blocks, graph.constant(_HADAMARD))
    return graph.apply("Reshape", rotated, graph.integers(0, 0, -1))


def _quantize_blocks(rows: NDArray[np.float32]) -> _Quantized:
    """Return 8-bit values that are symmetric around `_ZERO_POINT`, and one scale for each block."""
    blocks = _split_into_blocks(rows)
    scales = np.abs(blocks).max(axis=-1) / np.float32(MAX_QUANTIZED_MAGNITUDE)
    scales[scales == 0] = 1
    return (np.rint(blocks / scales[..., None]) + _ZERO_POINT).astype(np.uint8), scales


def _quantize_rows(rows: NDArray[np.float32]) -> _Quantized:
    """Return signed 8-bit values, and one scale for each row.

    AVX2's fastest integer product adds two neighbouring terms in 16 bits, and clips a sum that does not fit. A
    vector's values reach 255, so two neighbouring weights may add up to 128 at most, after both have been rounded.
    """
    pair_sums = rows[:, 0::2] + rows[:, 1::2]
    largest = np.maximum(np.abs(rows).max(axis=-1), np.abs(pair_sums).max(axis=-1))
    scales = largest / np.float32(MAX_QUANTIZED_MAGNITUDE)
    scales[scales == 0] = 1
    return np.rint(rows / scales[:, None]).astype(np.int8), scales


def _quantize_to_four_bits(rows: NDArray[np.float32]) -> _Quantized:
    """Return 4-bit values, two to a byte, and one scale for each block.

    A block's largest weight is put at each of a few levels in turn, and the choice with the least error is kept.
    """
    blocks = rows.reshape(-1, FOUR_BIT_BLOCK_SIZE)
    extremes = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=1)[:, None], axis=1)
    extremes[extremes == 0] = 1
    relative = blocks / extremes
    trials = np.array([np.clip(np.rint(relative * np.float32(level)), -8, 7) for level in _FOUR_BIT_LEVELS])
    # Least squares gives each trial its best scale. The trial that then explains most of the block wins.
    products = np.einsum("tbi,bi->tb", trials, blocks)
    scales = products / np.maximum(np.einsum("tbi,tbi->tb", trials, trials), 1)
    best = (products * scales).argmax(axis=0), np.arange(len(blocks))
    values = (trials[best] + _FOUR_BIT_ZERO_POINT).astype(np.uint8)
    packed = values[:, 0::2] | (values[:, 1::2] << 4)
    return packed.reshape(len(rows), -1, FOUR_BIT_BLOCK_SIZE // 2), scales[best].reshape(len(rows), -1)


def _concatenate(chunks: Iterable[_Quantized]) -> _Quantized:
    values, scales = zip(*chunks, strict=True)
    return np.concatenate(values), np.concatenate(scales)
