"""Builds an ONNX graph whose weights go straight to disk, so that memory holds one matrix at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

BLOCK = 64
WEIGHTS_FILE = "model.onnx.data"
_ZERO_POINT = 128
_PAGE = 4096
_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {"MatMulNBits", "GroupQueryAttention", "SkipSimplifiedLayerNormalization"}


class Matrix(NamedTuple):
    """A quantized matrix in the graph."""

    values: str
    scales: str
    rows: int
    columns: int


def quantize(rows: NDArray[np.float32]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Symmetric 8-bit values, with one scale for each block of a row."""
    if rows.shape[1] % BLOCK:
        raise ValueError(f"a layer's width of {rows.shape[1]} is not a multiple of {BLOCK}")
    blocks = rows.reshape(len(rows), -1, BLOCK)
    scales = np.abs(blocks).max(axis=2) / np.float32(127)
    scales[scales == 0] = 1
    return (np.rint(blocks / scales[..., None]) + _ZERO_POINT).astype(np.uint8), scales


class Graph:
    """Each method adds to the graph, and returns the names of what it added."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[TensorProto] = []

    def node(self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = self.name(operator)
        self.node(operator, inputs, [output], **attributes)
        return output

    def name(self, label: str) -> str:
        """A name that is unique until the next node or initializer is added."""
        return f"{label}_{len(self._nodes)}_{len(self._initializers)}"

    def constant(self, value: NDArray[Any]) -> str:
        name = self.name("constant")
        self._initializers.append(numpy_helper.from_array(value, name))
        return name

    def weight(self, value: NDArray[Any]) -> str:
        self._weights.write(bytes(-self._weights.tell() % _PAGE))
        place = {"location": WEIGHTS_FILE, "offset": self._weights.tell(), "length": value.nbytes}
        self._weights.write(np.ascontiguousarray(value).data)
        tensor = TensorProto(
            name=self.name("weight"),
            dims=value.shape,
            data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, setting in place.items():
            tensor.external_data.add(key=key, value=str(setting))
        self._initializers.append(tensor)
        return tensor.name

    def matrix(self, slabs: Iterable[NDArray[np.float32]]) -> Matrix:
        values, scales = map(np.concatenate, zip(*map(quantize, slabs), strict=True))
        return Matrix(self.weight(values), self.weight(scales), len(values), values.shape[1] * BLOCK)

    def multiply(self, vectors: str, matrix: Matrix) -> str:
        # Accuracy level 4 computes in int8 too, which is where the speed comes from.
        options = {"K": matrix.columns, "N": matrix.rows, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
        return self.apply("MatMulNBits", vectors, matrix.values, matrix.scales, **options)

    def look_up(self, ids: str, matrix: Matrix) -> str:
        """Rows of a quantized matrix. It lets tied embeddings share their storage with the output layer."""
        values = self.apply("Cast", self.apply("Gather", matrix.values, ids), to=TensorProto.FLOAT)
        centred = self.apply("Sub", values, self.constant(np.array(_ZERO_POINT, np.float32)))
        last_axis = self.constant(np.array([-1], np.int64))
        scales = self.apply("Unsqueeze", self.apply("Gather", matrix.scales, ids), last_axis)
        shape = self.constant(np.array([0, 0, matrix.columns], np.int64))
        return self.apply("Reshape", self.apply("Mul", centred, scales), shape)

    def save(self, path: Path, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> None:
        graph = helper.make_graph(self._nodes, "decoder", inputs, outputs, self._initializers)
        operator_sets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=10, producer_name="hobgate")
        path.write_bytes(model.SerializeToString())
