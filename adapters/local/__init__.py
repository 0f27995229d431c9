"""This package serves the `local:` models that Hobgate downloads and runs. `bridges.onnx` does the heavy work."""

from adapters.local.adapter import LocalAdapter
from adapters.local.model import ModelStatus

__all__ = ["LocalAdapter", "ModelStatus"]
