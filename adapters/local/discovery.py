"""Finds the models that are on this machine. It reads the disk, so it blocks."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from adapters.local.catalog import CATALOG
from bridges.onnx.manifest import MANIFEST

MAX_SCANNED_FOLDERS = 5000
MAX_FOLDER_DEPTH = 6


def discover(variables: Mapping[str, str]) -> dict[str, Path]:
    """Each model's folder by its name. Of two with one name, the one in the earlier place wins."""
    extra_paths = filter(None, variables.get("LOCAL_MODEL_PATH", "").split(os.pathsep))
    found: dict[str, Path] = {}
    for place in (variables["HOBGATE_MODELS_DIR"], *extra_paths, "~/.cache/aigallery"):
        root = Path(os.path.expanduser(place.strip('" '))).absolute()  # noqa: PTH111  (the method can raise)
        root = root.parent if root.suffix in (".json", ".onnx") else root
        # A build for the CPU runs anywhere, so it gets the short name.
        for folder in sorted(_find_model_folders(root), key=lambda folder: ("cpu" not in str(folder).lower(), folder)):
            if folder not in found.values():
                name = _model_name(folder, root)
                found.setdefault(f"{name}/{folder.name.lower()}" if name in found else name, folder)
    return found


def _find_model_folders(root: Path) -> Iterator[Path]:
    for folder, children, names in islice(os.walk(root, followlinks=True), MAX_SCANNED_FOLDERS):
        is_model = "genai_config.json" in names or MANIFEST in names
        if is_model:
            yield Path(folder)
        goes_on = not is_model and len(Path(folder).relative_to(root).parts) < MAX_FOLDER_DEPTH
        children[:] = [child for child in children if goes_on and not child.startswith(".")]


def _model_name(folder: Path, root: Path) -> str:
    """AI Dev Gallery and Hobgate both keep `owner/repository` in a folder extra_paths `owner--repository`."""
    steps = folder.relative_to(root).parts or (folder.name,)
    name = steps[0].lower().removeprefix("models--").replace("--", "/")
    return next((known for known, entry in CATALOG.items() if entry.repository.lower() == name), name)
