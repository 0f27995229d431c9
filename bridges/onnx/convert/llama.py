"""This module converts a Llama-family checkpoint into a quantized model for onnxruntime-genai, without torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onnx import TensorProto, ValueInfoProto
from onnx.helper import make_tensor_value_info

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import Config, read_config
from bridges.onnx.convert.decoder import DecoderBuilder
from bridges.onnx.convert.graph import WEIGHTS_FILE, Graph
from bridges.onnx.convert.matrices import Form, fastest_form
from bridges.onnx.convert.vision import convert_encoder
from bridges.onnx.signature import FIRST_LOGITS, IMAGE_STATES, PADDING, PAST, PRESENT


def convert(
    source: Path, target: Path, report: Callable[[float], None] = lambda fraction: None, form: Form | None = None
) -> None:
    """Write the graph, its weights and genai_config.json to `target`.

    `report` is called with the fraction of layers done. Raise `ValueError` for an unsupported architecture.
    """
    config = read_config(source)
    checkpoint = Checkpoint(source)
    with (target / WEIGHTS_FILE).open("wb") as weights:
        graph = Graph(weights)
        DecoderBuilder(graph, config, checkpoint, form or fastest_form()).build(report)
    graph.save(target / "model.onnx", *_signature(config))
    if config.vision_config:
        convert_encoder(checkpoint, config.vision_config, config.scale_factor, target)
    (target / "genai_config.json").write_text(json.dumps(_genai_config(config), indent=2), encoding="utf-8")


def _signature(config: Config) -> tuple[list[ValueInfoProto], list[ValueInfoProto]]:
    """Return the declarations of the graph's inputs and of its outputs."""

    def caches(names: tuple[str, str], length: str) -> list[ValueInfoProto]:
        shape: list[str | int] = ["batch_size", config.kv_heads, length, config.head_size]
        layers = range(config.num_hidden_layers)
        return [make_tensor_value_info(name % layer, TensorProto.FLOAT, shape) for layer in layers for name in names]

    ids = make_tensor_value_info("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"])
    mask = make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch_size", "total_length"])
    first = make_tensor_value_info(FIRST_LOGITS, TensorProto.INT64, [1])
    padding = make_tensor_value_info(PADDING, TensorProto.INT64, [6])
    logits = make_tensor_value_info("logits", TensorProto.FLOAT, ["batch_size", "positions", config.vocab_size])
    inputs = [ids, mask, first, padding, *caches(PAST, "past_length")]
    if config.vision_config:
        inputs.append(make_tensor_value_info(IMAGE_STATES, TensorProto.FLOAT, [1, "images_length", config.hidden_size]))
    return inputs, [logits, *caches(PRESENT, "total_length")]


def _genai_config(config: Config) -> dict[str, Any]:
    """Return the contents of genai_config.json, which tells onnxruntime-genai how to run the graph."""
    end_tokens = config.end_tokens
    return {
        "model": {
            "type": "llama",
            "vocab_size": config.vocab_size,
            "context_length": config.context_tokens,
            "bos_token_id": config.bos_token_id or 0,
            "eos_token_id": end_tokens,
            "pad_token_id": end_tokens[0],
            "decoder": {
                "filename": "model.onnx",
                "session_options": {"provider_options": []},
                "hidden_size": config.hidden_size,
                "head_size": config.head_size,
                "num_hidden_layers": config.num_hidden_layers,
                "num_attention_heads": config.num_attention_heads,
                "num_key_value_heads": config.kv_heads,
                "inputs": {
                    "input_ids": "input_ids",
                    "attention_mask": "attention_mask",
                    "past_key_names": PAST[0],
                    "past_value_names": PAST[1],
                },
                "outputs": {
                    "logits": "logits",
                    "present_key_names": PRESENT[0],
                    "present_value_names": PRESENT[1],
                },
            },
        },
        "search": {"max_length": config.context_tokens, "past_present_share_buffer": True},
    }
