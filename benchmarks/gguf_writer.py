"""Writes a SmolLM2 model as a Q8_0 GGUF, so that llama.cpp runs the weights that Hobgate runs, at the same 8 bits.

`python -m benchmarks.gguf_writer 360M smollm2-360m.gguf`. It needs no torch, unlike llama.cpp's own converter.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import gguf
import msgspec
import numpy as np
import typer
from numpy.typing import NDArray

from bridges.onnx.convert.checkpoint import Checkpoint
from bridges.onnx.convert.config import Config
from bridges.onnx.pull.download import Download, Source
from bridges.protocol import BridgeError

_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_LAYER_PARTS = (
    *("input_layernorm", "post_attention_layernorm"),
    *(f"self_attn.{part}_proj" for part in "qkvo"),
    *(f"mlp.{part}_proj" for part in ("gate", "up", "down")),
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class _Config(Config, kw_only=True):
    intermediate_size: int


@app.command()
def fetch(
    size: Annotated[Literal["135M", "360M", "1.7B"], typer.Argument()],
    target: Path,
    revision: Annotated[str, typer.Option(help="A branch or commit of the model's repository.")] = "main",
) -> None:
    """Download SmolLM2-SIZE-Instruct and write it to TARGET, which is left either whole or as it was."""
    scratch = target.with_name(f".{target.name}.{revision}.partial")
    scratch.mkdir(parents=True, exist_ok=True)
    try:
        Download(Source(f"HuggingFaceTB/SmolLM2-{size}-Instruct", revision), _FILES, scratch).complete(lambda _: None)
    except BridgeError as error:
        sys.exit(str(error))
    write_gguf(scratch, scratch / "model.gguf")
    (scratch / "model.gguf").replace(target)
    shutil.rmtree(scratch)


def write_gguf(source: Path, target: Path) -> None:
    """Convert the checkpoint in the folder `source`. Matrices become Q8_0, and vectors stay float32."""
    config = msgspec.json.decode((source / "config.json").read_bytes(), type=_Config)
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, source)
    _add_weights(writer, config, Checkpoint(source))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.kv_heads)
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(config.rope_theta)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer: gguf.GGUFWriter, config: Config, checkpoint: Checkpoint) -> None:
    gguf_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name in _tensor_names(config):
        gguf_name = f"{gguf_names[name]}.weight"
        weights = np.concatenate(list(checkpoint.iter_rows(f"{name}.weight")))
        if name.endswith(("q_proj", "k_proj")):
            weights = _interleave_halves(weights, config.head_size)
        if name.endswith("norm"):
            writer.add_tensor(gguf_name, weights[0])
        else:
            writer.add_tensor(gguf_name, gguf.quantize(weights, _Q8_0), raw_dtype=_Q8_0)


def _tensor_names(config: Config) -> Iterator[str]:
    yield "model.embed_tokens"
    for layer in range(config.num_hidden_layers):
        yield from (f"model.layers.{layer}.{part}" for part in _LAYER_PARTS)
    yield "model.norm"
    if not config.tie_word_embeddings:
        yield "lm_head"


def _interleave_halves(weights: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """The checkpoint rotates row i of a head with row i + head_size / 2, where llama.cpp rotates neighbours."""
    return weights.reshape(-1, 2, head_size // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


if __name__ == "__main__":
    app()
