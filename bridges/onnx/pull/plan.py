"""Which of a repository's files a model needs."""

from pathlib import PurePosixPath
from typing import NamedTuple

from bridges.protocol import BridgeError

TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("special_tokens_map.json", "generation_config.json"),
)
_FILES_OF_KIND = {
    "embedding": ["config.json", "tokenizer.json", "onnx/model.onnx"],
    "speech": [
        "config.json",
        "tokenizer.json",
        "generation_config.json",
        "preprocessor_config.json",
        "model.safetensors",
    ],
}


class Plan(NamedTuple):
    files: list[str]
    needs_conversion: bool
    """This is true for a checkpoint, and false for files that run as they are."""


def plan_for(repository: str, file_names: list[str], subfolder: str, kind: str) -> Plan:
    """No code is ever fetched, and no pickled weights."""
    if kind in _FILES_OF_KIND:
        return Plan(_FILES_OF_KIND[kind], needs_conversion=False)
    paths = [
        path for path in map(PurePosixPath, file_names) if path.is_relative_to(subfolder) and _is_safe_name(path.name)
    ]
    builds = [path.parent for path in paths if path.name == "genai_config.json"]
    if builds:
        best = min(builds, key=lambda folder: ("cpu" not in str(folder).lower(), "level-4" not in folder.name, folder))
        return Plan([str(p) for p in paths if p.parent == best and p.suffix not in (".py", ".safetensors")], False)
    beside = [path for path in paths if path.parent == PurePosixPath(subfolder)]
    weights = [path for path in beside if path.match("model*.safetensors")]
    small = [path for path in beside if path.name in ("config.json", "model.safetensors.index.json", *TOKENIZER_FILES)]
    if not (weights and {"config.json", "tokenizer.json"} <= {path.name for path in small}):
        raise BridgeError(
            "unavailable_model",
            f"{PurePosixPath(repository, subfolder)} holds neither an onnxruntime-genai build nor a safetensors "
            "checkpoint with a tokenizer.json. For a GGUF file, use Ollama or llama.cpp.",
        )
    return Plan([str(path) for path in (*small, *weights)], needs_conversion=True)


def _is_safe_name(name: str) -> bool:
    """Files are saved under their last name, which must mean no more than that on any system."""
    return not name.startswith(".") and not set(name) & set("\\:")
