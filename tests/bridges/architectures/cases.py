"""This module lists a small configuration of each architecture, and makes random weights for it.

`record.py` imports it in an environment that has only numpy, torch and transformers.
"""

import numpy as np

TOKENS = np.random.RandomState(1).randint(3, 258, 96).tolist()
POSITIONS = [0, 40, 94, 95]
"""The logits after these tokens are recorded."""

_SMALL = {
    "vocab_size": 259,
    "hidden_size": 128,
    "intermediate_size": 192,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "rope_theta": 1000,
    "rms_norm_eps": 1e-5,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
_GRANITE = {"attention_multiplier": 0.1, "embedding_multiplier": 6, "residual_multiplier": 0.4, "logits_scaling": 4}
_GEMMA = {"model_type": "gemma3_text", "head_dim": 64, "query_pre_attn_scalar": 24, "sliding_window": 6}
_CHANGES = {
    "llama": {"model_type": "llama", "tie_word_embeddings": True},
    "llama-3": {
        "model_type": "llama",
        "rope_scaling": {
            "rope_type": "llama3",
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 64,
        },
    },
    "mistral": {"model_type": "mistral", "sliding_window": 6},
    "qwen2": {"model_type": "qwen2", "sliding_window": 6},
    "qwen3": {"model_type": "qwen3", "head_dim": 64, "tie_word_embeddings": True},
    "granite-3": {"model_type": "granite", **_GRANITE},
    "granite-4": {
        "model_type": "granitemoehybrid",
        "layer_types": ["attention", "attention"],
        "position_embedding_type": "rope",
        "num_local_experts": 0,
        "shared_intermediate_size": 192,
        "tie_word_embeddings": True,
        **_GRANITE,
    },
    "smollm3": {"model_type": "smollm3", "no_rope_layers": [1, 0]},
    "gemma-3": {**_GEMMA, "sliding_window_pattern": 2, "rope_local_base_freq": 50},
    "gemma-3-saved-by-transformers-5": {
        **_GEMMA,
        "layer_types": ["sliding_attention", "full_attention"],
        "rope_parameters": {
            "full_attention": {"rope_type": "default", "rope_theta": 20000},
            "sliding_attention": {"rope_type": "default", "rope_theta": 50},
        },
    },
    "phi-3": {"model_type": "phi3", "sliding_window": 6},
    "phi-4": {
        "model_type": "phi3",
        "hidden_size": 256,
        "partial_rotary_factor": 0.75,
        "original_max_position_embeddings": 128,
        "max_position_embeddings": 4096,
        "rope_scaling": {"type": "longrope", "short_factor": [1 + n / 8 for n in range(24)], "long_factor": [9.0] * 24},
        "tie_word_embeddings": True,
    },
}
CONFIGS = {name: _SMALL | changes for name, changes in _CHANGES.items()}
CONFIGS["smolvlm"] = {
    "model_type": "idefics3",
    "image_token_id": 258,
    "pad_token_id": 0,
    "scale_factor": 2,
    "tie_word_embeddings": False,
    "text_config": CONFIGS["llama"] | {"tie_word_embeddings": False},
    "vision_config": {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "image_size": 32,
        "patch_size": 4,
    },
}
PIXELS = np.random.RandomState(2).uniform(-1, 1, (32, 32, 3)).astype(np.float32)
"""A model that sees is also given this tile, whose 16 states are recorded."""


def make_weights(shapes):
    """Return random tensors of the given names and shapes, whose values bfloat16 holds exactly."""
    random = np.random.RandomState(0)  # Unlike `default_rng`, this gives the same numbers in every version of numpy.
    weights = {}
    for name, shape in shapes.items():
        if len(shape) == 1:
            values = random.normal(0 if name.endswith("bias") else 1, 0.3, shape)
        elif "embed_tokens" in name:
            # Embeddings are stored at 8 bits in every form. With 127 as each block's largest, these lose nothing.
            values = random.randint(-127, 128, shape) / 512
            values[:, ::64] = 127 / 512
        else:
            values = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights[name] = (values.astype(np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)
    return weights
