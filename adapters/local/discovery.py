"""This module finds the models that are on this machine. Its functions read the disk, so they block."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from adapters.local.catalog import CATALOG
from bridges.onnx.manifest import MANIFEST

MAX_SCANNED_FOLDERS = 5000
MAX_FOLDER_DEPTH = 6


def discover(variables: Mapping[str, str]) -> dict[str, Path]:
    """Return each model's folder by its name.

    If two models share a name, the one found first keeps it, and the other has its folder's name appended.
    """
    extra_paths = [path for path in variables.get("LOCAL_MODEL_PATH", "").split(os.pathsep) if path]
    folders: dict[str, Path] = {}
    for path in (variables["HOBGATE_MODELS_DIR"], *extra_paths, "~/.cache/aigallery"):
        root = Path(os.path.expanduser(path.strip('" '))).absolute()  # noqa: PTH111  (the method can raise)
        if root.suffix in (".json", ".onnx"):
            root = root.parent
        # A build for the CPU runs anywhere, so it gets the short name.
        for folder in sorted(_find_model_folders(root), key=lambda folder: ("cpu" not in str(folder).lower(), folder)):
            if folder in folders.values():
                continue
            name = _model_name(folder, root)
            if name in folders:
                name = f"{name}/{folder.name.lower()}"
            folders.setdefault(name, folder)
    return folders


def _find_model_folders(root: Path) -> Iterator[Path]:
    """Yield the folders under `root` that hold a model. Hidden folders and the insides of models are skipped."""
    for folder, children, file_names in islice(os.walk(root, followlinks=True), MAX_SCANNED_FOLDERS):
        if "genai_config.json" in file_names or MANIFEST in file_names:
            yield Path(folder)
            children.clear()
        elif len(Path(folder).relative_to(root).parts) >= MAX_FOLDER_DEPTH:
            children.clear()
        else:
            children[:] = [child for child in children if not child.startswith(".")]


def _model_name(folder: Path, root: Path) -> str:
    """Return the name of the model in `folder`, which is its short name if the catalog has it.

    AI Dev Gallery and Hobgate both keep `owner/repository` in a folder named `owner--repository`.
    """
    top_folder = folder.name if folder == root else folder.relative_to(root).parts[0]
    name = top_folder.lower().removeprefix("models--").replace("--", "/")
    for catalog_name, entry in CATALOG.items():
        if entry.repository.lower() == name:
            return catalog_name
    return name
