"""Loads a model folder."""

import json
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime_genai as og
import tokenizers

from bridges.onnx.engine.engine import Engine
from bridges.onnx.manifest import MANIFEST, verify
from bridges.onnx.worker.cpus import thread_count
from bridges.onnx.worker.template import Template
from bridges.onnx.worker.vocabulary import Vocabulary
from bridges.protocol import BridgeError


@dataclass(frozen=True)
class Model:
    engine: Engine
    vocabulary: Vocabulary
    template: Template
    context_tokens: int
    end_tokens: frozenset[int]


def load(folder: Path) -> Model:
    """Raises `BridgeError` for a folder that is damaged, or that this machine cannot run."""
    if (folder / MANIFEST).exists():
        verify(folder, contents=True)
    tokenizers.set_max_threads(1)
    try:
        facts = json.loads((folder / "genai_config.json").read_bytes())["model"]
        vocabulary = Vocabulary(folder / "tokenizer.json")
        template = Template(folder / "tokenizer_config.json", vocabulary)
        network = _network(folder)
    except Exception as error:
        traceback.print_exc()
        raise BridgeError(
            "unavailable_model",
            f"The model in {folder} cannot be loaded ({type(error).__name__}). "
            "Check that memory is free. The server's log has the details.",
        ) from error
    context_tokens, ends = facts["context_length"], facts["eos_token_id"]
    end_tokens = frozenset(ends if isinstance(ends, list) else [ends])
    return Model(Engine(network, context_tokens), vocabulary, template, context_tokens, end_tokens)


def _network(folder: Path) -> Any:
    config = og.Config(str(folder))
    session = {"intra_op_num_threads": thread_count()}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": session}}}))
    return og.Model(config)
