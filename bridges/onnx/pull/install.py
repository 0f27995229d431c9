"""Installs a model so that its folder is either whole or absent."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bridges.onnx.manifest import seal
from bridges.onnx.pull.download import download
from bridges.onnx.pull.llama import convert
from bridges.protocol import BridgeError, Progress

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_CHECKPOINT_FILES = ("config.json", *_TOKENIZER_FILES, "model.safetensors")
_DOWNLOAD_SHARE = 0.8
_LOCK_SECONDS = 2 * 60 * 60

Report = Callable[[Progress], None]


def install(repository: str, revision: str, folder: Path, report: Report) -> None:
    """Make `folder` hold the converted model, or raise `BridgeError`. Safe to kill, and to run twice."""
    scratch = folder.with_name(f".{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _locked(folder, report):
            if not folder.exists():
                _build(repository, revision, scratch, report).rename(folder)
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise BridgeError(
            "unavailable_model",
            f"Cannot write to {folder.parent} ({error.strerror}). "
            "Make room there, or set HOBGATE_MODELS_DIR to another folder.",
        ) from error


@contextmanager
def _locked(folder: Path, report: Report) -> Iterator[None]:
    """Hold a lock that the operating system releases when its owner dies."""
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    for _ in range(_LOCK_SECONDS):
        try:
            lock.acquire(timeout=1)
            break
        except Timeout:
            report(Progress("waiting for another process to pull"))
    else:
        raise BridgeError("timeout", "Another process has been pulling this model for two hours. Stop it.")
    try:
        yield
    finally:
        lock.release()


def _build(repository: str, revision: str, scratch: Path, report: Report) -> Path:
    def downloaded(fraction: float) -> None:
        report(Progress("downloading", _DOWNLOAD_SHARE * fraction))

    def converted(fraction: float) -> None:
        report(Progress("converting", _DOWNLOAD_SHARE + (1 - _DOWNLOAD_SHARE) * fraction))

    checkpoint, model = scratch / revision, scratch / "model"
    shutil.rmtree(model, ignore_errors=True)
    model.mkdir(parents=True)
    checkpoint.mkdir(exist_ok=True)
    download(repository, revision, _CHECKPOINT_FILES, checkpoint, downloaded)
    try:
        convert(checkpoint, model, converted)
    except (ValueError, KeyError) as error:
        shutil.rmtree(scratch, ignore_errors=True)
        raise BridgeError("unavailable_model", f"Cannot convert {repository}: {error}.") from error
    for name in _TOKENIZER_FILES:
        shutil.copyfile(checkpoint / name, model / name)
    seal(model, repository, revision)
    shutil.rmtree(checkpoint, ignore_errors=True)
    return model
