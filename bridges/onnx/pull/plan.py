"""This module chooses which of a repository's files a model needs."""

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
    """Choose the files to download, and prefer a ready build to a checkpoint. Code and pickles are never chosen."""
    if kind in _FILES_OF_KIND:
        return Plan(_FILES_OF_KIND[kind], needs_conversion=False)
    if kind == "rerank":
        return Plan(["config.json", "tokenizer.json", "model.safetensors"], needs_conversion=True)
    if kind == "names":
        return Plan(["config.json", "vocab.txt", "model.safetensors"], needs_conversion=True)
    all_paths = [PurePosixPath(name) for name in file_names]
    paths = [path for path in all_paths if path.is_relative_to(subfolder) and _is_safe_name(path.name)]
    if kind == "text-to-speech":
        return _plan_voice(PurePosixPath(repository, subfolder), paths)
    builds = [path.parent for path in paths if path.name == "genai_config.json"]
    if builds:
        best_build = min(builds, key=_build_rank)
        files = [path for path in paths if path.parent == best_build and path.suffix not in (".py", ".safetensors")]
        return Plan([str(path) for path in files], needs_conversion=False)
    top_level = [path for path in paths if path.parent == PurePosixPath(subfolder)]
    weights = [path for path in top_level if path.match("model*.safetensors")]
    metadata_names = ("config.json", "model.safetensors.index.json", *TOKENIZER_FILES)
    metadata = [path for path in top_level if path.name in metadata_names]
    has_metadata = {"config.json", "tokenizer.json"} <= {path.name for path in metadata}
    if not (weights and has_metadata):
        raise BridgeError(
            "unavailable_model",
            f"{PurePosixPath(repository, subfolder)} holds neither an onnxruntime-genai build nor a safetensors "
            "checkpoint with a tokenizer.json. For a GGUF file, give a provider a `command` that starts llama-server.",
        )
    return Plan([str(path) for path in (*metadata, *weights)], needs_conversion=True)


def _plan_voice(place: PurePosixPath, paths: list[PurePosixPath]) -> Plan:
    """Choose the two files of the Piper voice that `paths` hold: its network and its settings."""
    networks = [path for path in paths if path.suffix == ".onnx"]
    if len(networks) != 1:
        raise BridgeError("unavailable_model", f"{place} holds {len(networks)} voices, where one was expected.")
    return Plan([str(networks[0]), f"{networks[0]}.json"], needs_conversion=False)


def _build_rank(folder: PurePosixPath) -> tuple[bool, bool, PurePosixPath]:
    """Return a sort key that puts CPU builds first, and among them those at accuracy level 4, which is fastest."""
    return "cpu" not in str(folder).lower(), "level-4" not in folder.name, folder


def _is_safe_name(name: str) -> bool:
    """Return whether a file can be saved under this name on any system, without being hidden or naming a path."""
    return not name.startswith(".") and not set(name) & set("\\:")
