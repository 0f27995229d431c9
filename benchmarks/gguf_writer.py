"""This module writes a model of the catalog as a GGUF, so that llama.cpp runs the weights that Hobgate runs.

`python -m benchmarks.gguf_writer granite-4.0-350m model.gguf`. It needs no torch, unlike llama.cpp's own converter.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import typer
from numpy.typing import NDArray

from adapters.local.catalog import CATALOG
from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import Config, read_config
from bridges.onnx.pull.download import Download, Source, list_files
from bridges.onnx.pull.plan import plan_for
from bridges.protocol import BridgeError

_FAMILIES = {
    "llama": ("llama", "smollm"),
    "smollm3": ("smollm3", "smaug-bpe"),
    "granitemoehybrid": ("granite", "dbrx"),
}
"""For each `model_type`, llama.cpp has these names for the architecture and for the tokenizer's way of splitting."""
_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_Q4_0 = gguf.GGMLQuantizationType.Q4_0

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def fetch(name: str, target: Path) -> None:
    """Download the SmolLM or Granite called NAME, and write it to TARGET, which is left either whole or as it was."""
    if name not in CATALOG:
        sys.exit(f"The catalog has no model '{name}'.")
    entry = CATALOG[name]
    scratch = target.with_name(f".{target.name}.{entry.revision}.partial")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        source, file_names = list_files(Source(entry.repository, entry.revision))
        Download(source, plan_for(entry.repository, file_names, "", "chat").files, scratch).complete(lambda _: None)
    except BridgeError as error:
        sys.exit(str(error))
    write_gguf(scratch, scratch / "model.gguf", entry.bits)
    (scratch / "model.gguf").replace(target)
    shutil.rmtree(scratch)


def write_gguf(source: Path, target: Path, bits: int) -> None:
    """Convert the checkpoint in the folder `source`. As in Hobgate, only the layers' matrices can have 4 bits."""
    config = read_config(source)
    checkpoint = Checkpoint(source)
    architecture, splitting = _FAMILIES[config.model_type]
    writer = gguf.GGUFWriter(target, architecture)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0 if bits == 4 else gguf.LlamaFileType.MOSTLY_Q8_0)
    _add_architecture(writer, config)
    writer.add_feed_forward_length(_read(checkpoint, f"model.layers.0.{config.architecture.down_name}").shape[1])
    _add_tokenizer(writer, source, splitting)
    for name, weights in _iter_tensors(config, checkpoint):
        if name.endswith("norm"):
            writer.add_tensor(f"{name}.weight", weights)
        else:
            kind = _Q4_0 if bits == 4 and name.startswith("blk.") else _Q8_0
            writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    if writer.arch == "granite":
        writer.add_attention_scale(config.attention_scale)
        writer.add_embedding_scale(config.embedding_scale)
        writer.add_residual_scale(config.residual_multiplier)
        writer.add_logit_scale(config.logits_scaling)


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, splitting: str) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    kinds = {}
    for token in tokenizer["added_tokens"]:
        ids[token["content"]] = token["id"]
        kinds[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _iter_tensors(config: Config, checkpoint: Checkpoint) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Yield each tensor under llama.cpp's name for it."""
    yield "token_embd", _read(checkpoint, "model.embed_tokens")
    for layer in range(config.num_hidden_layers):
        for name, weights in _read_layer(config, checkpoint, f"model.layers.{layer}").items():
            yield f"blk.{layer}.{name}", weights
    yield "output_norm", _read(checkpoint, "model.norm")
    if not config.tie_word_embeddings:
        yield "output", _read(checkpoint, "lm_head")


def _read_layer(config: Config, checkpoint: Checkpoint, prefix: str) -> dict[str, NDArray[np.float32]]:
    def read(name: str) -> NDArray[np.float32]:
        return _read(checkpoint, f"{prefix}.{name}")

    gate, up = np.split(np.concatenate([read(name) for name in config.architecture.gate_and_up_names]), 2)
    return {
        "attn_norm": read("input_layernorm"),
        "attn_q": _interleave_halves(read("self_attn.q_proj"), config.head_size),
        "attn_k": _interleave_halves(read("self_attn.k_proj"), config.head_size),
        "attn_v": read("self_attn.v_proj"),
        "attn_output": read("self_attn.o_proj"),
        "ffn_norm": read("post_attention_layernorm"),
        "ffn_gate": gate,
        "ffn_up": up,
        "ffn_down": read(config.architecture.down_name),
    }


def _read(checkpoint: Checkpoint, name: str) -> NDArray[np.float32]:
    return checkpoint.read_tensor(f"{name}.weight")


def _interleave_halves(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """The checkpoint rotates row i of a head with row i + head_size / 2, where llama.cpp rotates neighbours."""
    return weights.reshape(-1, 2, head_size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


if __name__ == "__main__":
    app()
