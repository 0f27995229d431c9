"""A tiny Llama checkpoint with random weights. It writes noise, and at temperature 0 never ends by itself."""

import json
from pathlib import Path

import numpy as np

from bridges.onnx.convert.llama import convert
from bridges.onnx.llm.vocabulary import byte_alphabet
from bridges.onnx.manifest import MANIFEST, write_manifest
from bridges.onnx.options import Options
from tests.support.needs import require_module

CONTEXT = 2048
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
CONFIG = {
    "model_type": "llama",
    "vocab_size": len(SPECIAL) + 256,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": CONTEXT,
    "rope_theta": 100000,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": False,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\n' + m['content'] + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
TEMPLATE_TOKENS = 19
"""What the template adds to one user message. Each byte of the message is one more."""


def write_checkpoint(folder: Path, shards=1, mute_tokens=(), **changes):
    """Return the configuration and the weights. The model will not choose a special token, or any of `mute_tokens`."""
    folder.mkdir(parents=True, exist_ok=True)
    config = CONFIG | changes
    weights = _weights(config, mute_tokens)
    (folder / "config.json").write_text(json.dumps(config))
    write_tokenizer(folder)
    for shard in range(shards):
        name = f"model-{shard + 1}-of-{shards}.safetensors" if shards > 1 else "model.safetensors"
        (folder / name).write_bytes(to_safetensors(dict(list(weights.items())[shard::shards])))
    return config, weights


def write_tokenizer(folder: Path):
    (folder / "tokenizer.json").write_text(json.dumps(_tokenizer()))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))


def write_model(folder: Path, form=None, **changes):
    """An installed model. The checkpoint's files stay in it."""
    written = write_checkpoint(folder, **changes)
    require_module("onnxruntime")
    convert(folder, folder, form=form)
    write_manifest(folder, "tests/tiny", "0")
    return written


def add_tokens(folder: Path, texts, *, special=False, template=None):
    """Give the tokenizer more tokens, for which `vocab_size` must have left room, and perhaps another template."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    for token, text in enumerate(texts, CONFIG["vocab_size"]):
        fields = {"id": token, "content": text, "special": special}
        tokenizer["added_tokens"].append(tokenizer["added_tokens"][0] | fields)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    if template:
        (folder / "chat_template.jinja").write_text(template)
    (folder / MANIFEST).unlink()
    write_manifest(folder, "tests/tiny", "0")


def loaded(folder, **options):
    return require_module("bridges.onnx.llm.model").load_model(folder, Options(threads=1, **options))


def result_of(work):
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value


def _weights(config, mute_tokens):
    random = np.random.default_rng(0)
    hidden, inner, vocabulary = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    shared = hidden * config["num_key_value_heads"] // config["num_attention_heads"]
    layer = {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.q_proj": (hidden, hidden),
        "self_attn.k_proj": (shared, hidden),
        "self_attn.v_proj": (shared, hidden),
        "self_attn.o_proj": (hidden, hidden),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    shapes = {"model.embed_tokens": (vocabulary, hidden), "model.norm": (hidden,)}
    for index in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
    if not config["tie_word_embeddings"]:
        shapes["lm_head"] = (vocabulary, hidden)
    weights = {}
    for name, shape in shapes.items():
        values = random.normal(len(shape) == 1, shape[-1] ** -0.5, shape).astype(np.float32)
        if name == "lm_head":
            values[[*range(len(SPECIAL)), *mute_tokens]] = 0
        weights[f"{name}.weight"] = (values.view(np.uint32) & 0xFFFF0000).view(np.float32)
        if config["model_type"] == "qwen2" and name.endswith(("q_proj", "k_proj", "v_proj")):
            weights[f"{name}.bias"] = random.integers(-2, 3, shape[0]).astype(np.float32) / 2
    return weights


def to_safetensors(weights):
    header, data = {}, b""
    for name, values in weights.items():
        stored = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += stored
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def _tokenizer():
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    vocabulary = {token: index for index, token in enumerate([*SPECIAL, *byte_alphabet()])}
    return {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": token} | flags for index, token in enumerate(SPECIAL)],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
