"""This module builds an ONNX graph whose weights go straight to disk, so that memory holds one matrix at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

WEIGHTS_FILE = "model.onnx.data"
_PAGE_BYTES = 4096
_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {
    *("MatMulNBits", "MatMulIntegerToFloat", "FastGelu"),
    *("GroupQueryAttention", "MultiHeadAttention", "SkipSimplifiedLayerNormalization"),
}


class Graph:
    """This class collects nodes and initializers. The graph's values are passed around by their names."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: list[TensorProto] = []

    def node(self, operator: str, inputs: Sequence[str], outputs: Sequence[str], **attributes: Any) -> None:
        """Add a node whose outputs the caller has named."""
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add a node with one output, and return the name of that output."""
        output = self.name(operator)
        self.node(operator, inputs, [output], **attributes)
        return output

    def name(self, label: str) -> str:
        """Return a name that is unique until the next node or initializer is added."""
        return f"{label}_{len(self._nodes)}_{len(self._initializers)}"

    def constant(self, value: NDArray[Any], name: str = "") -> str:
        """Add a small constant and return its name. Under the name of an input, it is that input's default."""
        name = name or self.name("constant")
        self._initializers.append(numpy_helper.from_array(value, name))
        return name

    def integers(self, *values: int) -> str:
        """Add a constant vector of 64-bit integers, and return its name."""
        return self.constant(np.array(values, np.int64))

    def weight(self, value: NDArray[Any]) -> str:
        """Write a tensor to the weights file at the next page boundary, and return its name."""
        self._weights.write(bytes(-self._weights.tell() % _PAGE_BYTES))
        file_name = Path(self._weights.name).name
        external_data = {"location": file_name, "offset": self._weights.tell(), "length": value.nbytes}
        self._weights.write(np.ascontiguousarray(value).data)
        tensor = TensorProto(
            name=self.name("weight"),
            dims=value.shape,
            data_type=helper.np_dtype_to_tensor_dtype(value.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        for key, setting in external_data.items():
            tensor.external_data.add(key=key, value=str(setting))
        self._initializers.append(tensor)
        return tensor.name

    def save(self, path: Path, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> None:
        """Write the graph to `path`. Its weights stay in their own file."""
        graph = helper.make_graph(self._nodes, "decoder", inputs, outputs, self._initializers)
        operator_sets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=10, producer_name="hobgate")
        path.write_bytes(model.SerializeToString())
