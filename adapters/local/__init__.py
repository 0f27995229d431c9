"""`local:` models, which Hobgate downloads and runs itself. The heavy work is all in `bridges.onnx`."""

from adapters.local.adapter import LocalAdapter
from adapters.local.model import ModelStatus

__all__ = ["LocalAdapter", "ModelStatus"]
