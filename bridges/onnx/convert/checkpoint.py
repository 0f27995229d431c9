"""This module reads safetensors files a few rows at a time.

The `safetensors` package is not used, because it cannot give bfloat16 to numpy.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_NUMPY_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
MAX_CHUNK_ROWS = 2048
_HEADER_SIZE_BYTES = 8


class _TensorLocation(NamedTuple):
    path: Path
    data_start: int
    header: dict[str, Any]


class Checkpoint:
    """This class reads the tensors of a folder's safetensors files by name."""

    def __init__(self, folder: Path) -> None:
        self._tensors: dict[str, _TensorLocation] = {}
        for path in sorted(folder.glob("model*.safetensors")):
            with path.open("rb") as file:
                header_size = int.from_bytes(file.read(_HEADER_SIZE_BYTES), "little")
                if header_size > path.stat().st_size:
                    raise ValueError(f"{path.name} is not a safetensors file")
                header = json.loads(file.read(header_size))
            for name, tensor in header.items():
                self._tensors[name] = _TensorLocation(path, _HEADER_SIZE_BYTES + header_size, tensor)

    @property
    def names(self) -> list[str]:
        return [name for name in self._tensors if name != "__metadata__"]

    def read_tensor(self, name: str) -> NDArray[np.float32]:
        """Return a whole tensor in float32, in its stored shape."""
        return np.concatenate(list(self.iter_rows(name))).reshape(self._tensors[name].header["shape"])

    def iter_rows(self, name: str) -> Iterator[NDArray[np.float32]]:
        """Yield a tensor in float32, in chunks of whole rows. A vector counts as one row."""
        if name not in self._tensors:
            raise ValueError(f"its weights lack the tensor {name}")
        path, data_start, tensor = self._tensors[name]
        if tensor["dtype"] not in _NUMPY_TYPES:
            raise ValueError(f"{name} has the unsupported type {tensor['dtype']}")
        storage = np.dtype(_NUMPY_TYPES[tensor["dtype"]])
        width = tensor["shape"][-1]
        start, end = tensor["data_offsets"]
        chunk_bytes = MAX_CHUNK_ROWS * width * storage.itemsize
        with path.open("rb") as file:
            file.seek(data_start + start)
            for position in range(start, end, chunk_bytes):
                values = np.frombuffer(file.read(min(chunk_bytes, end - position)), storage)
                if tensor["dtype"] == "BF16":  # A bfloat16 is the upper half of a float32.
                    values = (values.astype(np.uint32) << 16).view(np.float32)
                yield values.astype(np.float32, copy=False).reshape(-1, width)
