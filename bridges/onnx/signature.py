"""This module names the inputs and outputs of a graph that Hobgate has converted.

Such a graph is an onnxruntime-genai build, with two more inputs that have defaults.
"""

from pathlib import Path

PAST = ("past_key_values.%d.key", "past_key_values.%d.value")
PRESENT = ("present.%d.key", "present.%d.value")
FIRST_LOGITS = "first_logits"
"""This input is the first position whose logits are wanted."""
PADDING = "attention_padding"
"""This input holds ONNX `pads`, which are added before each attention layer and removed after it."""
IMAGE_STATES = "image_states"
"""A model that sees has this input too. It holds the state of each position whose token id is negative."""
VISION_GRAPH = "vision.onnx"
PIXELS = "pixels"
"""A model that sees has its image encoder in that file, which takes this input and gives `IMAGE_STATES`."""
MAX_GRAPH_BYTES = 32 << 20


def is_our_graph(path: Path) -> bool:
    """Return whether Hobgate converted this graph. Such a graph is small, since its weights are in another file."""
    return path.stat().st_size < MAX_GRAPH_BYTES and PADDING.encode() in path.read_bytes()
