"""This module lists the files of a model's folder, so that damage is noticed. The server imports it: keep it light."""

import os
import zlib
from pathlib import Path

import msgspec

from bridges.protocol import BridgeError

MANIFEST = "hobgate.json"


class Entry(msgspec.Struct):
    size: int
    crc32: int


class Manifest(msgspec.Struct):
    repository: str
    revision: str
    files: dict[str, Entry]


def write_manifest(folder: Path, repository: str, revision: str) -> None:
    """Write the manifest and flush every file, so that a power cut after publishing loses nothing."""
    files = {path.name: Entry(path.stat().st_size, _crc32(path)) for path in sorted(folder.iterdir())}
    (folder / MANIFEST).write_bytes(msgspec.json.encode(Manifest(repository, revision, files)))
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def verify(folder: Path, *, contents: bool) -> None:
    """Raise `BridgeError` if a file is missing or of the wrong size or, with `contents`, has changed."""
    name = MANIFEST
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        for name, entry in manifest.files.items():
            path = folder / name
            if path.stat().st_size != entry.size or (contents and _crc32(path) != entry.crc32):
                raise damaged_model_error(folder, f"{name} has changed")
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise damaged_model_error(folder, f"{name} is missing or unreadable") from error


def weights_size(folder: Path) -> int:
    """Return the bytes of a model's weights on disk, or 0 if its folder cannot be read."""
    try:
        return sum(
            path.stat().st_size for path in folder.iterdir() if ".onnx" in path.name or path.suffix == ".safetensors"
        )
    except OSError:
        return 0


def sidecar_path(folder: Path, suffix: str) -> Path:
    """Return the path of a hidden file beside a model's folder, such as its lock."""
    return folder.with_name(f".{folder.name}.{suffix}")


def damaged_model_error(folder: Path, cause: str) -> BridgeError:
    return BridgeError(
        "unavailable_model",
        f"The model in {folder} is damaged: {cause}. Delete that folder, and pull it again.",
    )


def _crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
