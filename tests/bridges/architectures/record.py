"""This script records what transformers computes for each case, with the names and shapes of the case's tensors.

transformers cannot be installed beside Hobgate, and torch is too large for CI. After a change to cases.py, run:
`uv run --no-project --with torch --with transformers python -m tests.bridges.architectures.record`.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers

from tests.bridges.architectures.cases import CONFIGS, PIXELS, POSITIONS, TOKENS, make_weights


def build_model(fields):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(fields))
        config = transformers.AutoConfig.from_pretrained(folder)
    kind = transformers.AutoModelForImageTextToText if "vision_config" in fields else transformers.AutoModelForCausalLM
    return kind.from_config(config, attn_implementation="eager").eval()


@torch.no_grad()
def record(name, fields):
    model = build_model(fields)
    parameters = dict(model.named_parameters())
    shapes = {key: list(parameter.shape) for key, parameter in parameters.items()}
    for key, values in make_weights(shapes).items():
        parameters[key].copy_(torch.from_numpy(values))
    results = {"logits": model(torch.tensor([TOKENS])).logits[0, POSITIONS]}
    if "vision_config" in fields:
        pixels = torch.from_numpy(PIXELS).permute(2, 0, 1)[None]
        results["image_states"] = model.model.connector(model.model.vision_model(pixels).last_hidden_state)
    arrays = {key: result.numpy().astype(np.float16) for key, result in results.items()}
    path = Path(__file__).with_name("recorded") / f"{name}.npz"
    np.savez_compressed(path, shapes=json.dumps(shapes), version=transformers.__version__, **arrays)


if __name__ == "__main__":
    for case in CONFIGS.items():
        record(*case)
