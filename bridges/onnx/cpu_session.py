"""This module opens an ONNX graph on the CPU."""

from pathlib import Path

import onnxruntime as ort

from bridges.onnx.machine import thread_count
from bridges.onnx.options import Options

FATAL_ERRORS_ONLY = 4
"""At any lower log level, an interrupted run would be logged as an error."""


def open_cpu_session(file: Path, options: Options) -> ort.InferenceSession:
    """Return a session whose threads rest between runs, so that they leave the cores to other models."""
    session_options = ort.SessionOptions()
    session_options.intra_op_num_threads = options.threads or thread_count()
    session_options.log_severity_level = FATAL_ERRORS_ONLY
    session_options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(file, session_options, ["CPUExecutionProvider"])
