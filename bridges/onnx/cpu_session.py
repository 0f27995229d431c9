"""This module opens a small model that runs whole on the CPU, such as an encoder or a voice."""

from pathlib import Path

import onnxruntime as ort

from bridges.onnx.machine import thread_count
from bridges.onnx.options import Options


def open_cpu_session(file: Path, options: Options) -> ort.InferenceSession:
    """Return a session whose threads rest between runs, so that they leave the cores to other models."""
    session_options = ort.SessionOptions()
    session_options.intra_op_num_threads = options.threads or thread_count()
    session_options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(file, session_options, ["CPUExecutionProvider"])
