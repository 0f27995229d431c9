"""The inputs and outputs of a graph that Hobgate has converted.

It is an onnxruntime-genai build, with two more inputs that have defaults.
"""

from pathlib import Path

PAST = ("past_key_values.%d.key", "past_key_values.%d.value")
PRESENT = ("present.%d.key", "present.%d.value")
FIRST_LOGITS = "first_logits"
"""The first position whose logits are wanted."""
PADDING = "attention_padding"
"""ONNX `pads` for the input of each attention layer, which are taken off its output again."""
_LARGEST_GRAPH = 32 << 20


def is_our_graph(path: Path) -> bool:
    return path.stat().st_size < _LARGEST_GRAPH and PADDING.encode() in path.read_bytes()
