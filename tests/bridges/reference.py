"""Llama's forward pass in plain numpy, to compare the converted model with."""

import numpy as np


def reference_logits(config, weights, tokens):
    """The logits at every position. `weights` maps a tensor's name to a float32 array."""
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    size = config["hidden_size"] // heads
    frequencies = config["rope_theta"] ** (-np.arange(0, size, 2) / size)
    if scaling := config.get("rope_scaling"):
        frequencies = [llama3_frequency(frequency, scaling) for frequency in frequencies]
    angles = np.outer(np.arange(len(tokens)), frequencies)
    future = np.triu(np.full((len(tokens), len(tokens)), -np.inf, np.float32), 1)

    def linear(x, name):
        return x.astype(np.float32) @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def normalize(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weights[f"{name}.weight"]

    def by_head(x, count):
        return x.reshape(len(tokens), count, size).transpose(1, 0, 2).repeat(heads // count, axis=0)

    def rotate(x):
        low, high = np.split(x, 2, axis=-1)
        cos, sin = np.cos(angles), np.sin(angles)
        return np.concatenate([low * cos - high * sin, high * cos + low * sin], axis=-1)

    x = weights["model.embed_tokens.weight"][tokens]
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        h = normalize(x, f"{layer}.input_layernorm")
        queries = rotate(by_head(linear(h, f"{layer}.self_attn.q_proj"), heads))
        keys = rotate(by_head(linear(h, f"{layer}.self_attn.k_proj"), kv_heads))
        values = by_head(linear(h, f"{layer}.self_attn.v_proj"), kv_heads)
        attention = softmax(queries @ keys.transpose(0, 2, 1) / np.sqrt(size) + future)
        attended = (attention @ values).transpose(1, 0, 2).reshape(len(tokens), -1)
        x = x + linear(attended, f"{layer}.self_attn.o_proj")
        h = normalize(x, f"{layer}.post_attention_layernorm")
        gate = linear(h, f"{layer}.mlp.gate_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * linear(h, f"{layer}.mlp.up_proj"), f"{layer}.mlp.down_proj")
    return linear(normalize(x, "model.norm"), "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head")


def llama3_frequency(frequency, scaling):
    wavelength, trained = 2 * np.pi / frequency, scaling["original_max_position_embeddings"]
    if wavelength < trained / 4:
        return frequency
    smooth = 0 if wavelength > trained else (trained / wavelength - 1) / 3
    return (1 - smooth) * frequency / scaling["factor"] + smooth * frequency


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)
