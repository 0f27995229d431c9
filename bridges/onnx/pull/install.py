"""Installs a model so that its folder is either whole or absent."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from bridges.onnx.convert import builder
from bridges.onnx.convert.config import read_config
from bridges.onnx.convert.llama import convert
from bridges.onnx.locks import hold_lock
from bridges.onnx.machine import total_memory
from bridges.onnx.manifest import sidecar_path, write_manifest
from bridges.onnx.pull.download import Download, Source, list_files
from bridges.onnx.pull.plan import TOKENIZER_FILES, plan_for
from bridges.protocol import BridgeError, Progress

_DOWNLOAD_SHARE = 0.8
_CONVERTED_SHARE = 0.6
"""The size at 8 bits of a checkpoint at 16."""
_LOCK_SECONDS = 2 * 60 * 60

Report = Callable[[Progress], None]


def install(source: Source, kind: str, folder: Path, report: Report, *, force: bool = False) -> None:
    """Make `folder` hold the model, or raise `BridgeError`. Safe to kill, and to run twice."""
    scratch = sidecar_path(folder, "partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with hold_lock(FileLock(sidecar_path(folder, "lock")), "pull this model", _LOCK_SECONDS, report):
            if not folder.exists():
                _build(source, kind, scratch, report, force).rename(folder)
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise BridgeError(
            "unavailable_model",
            f"Cannot write to {folder.parent} ({error.strerror}). "
            "Make room there, or set HOBGATE_MODELS_DIR to another folder.",
        ) from error


def _build(source: Source, kind: str, scratch: Path, report: Report, force: bool) -> Path:
    def downloaded(fraction: float) -> None:
        report(Progress("downloading", _DOWNLOAD_SHARE * fraction))

    def converted(fraction: float) -> None:
        report(Progress("converting", _DOWNLOAD_SHARE + (1 - _DOWNLOAD_SHARE) * fraction))

    source, listed = list_files(source)
    plan = plan_for(source.repository, listed, source.subfolder, kind)
    files, model = scratch / source.revision, scratch / "model"
    shutil.rmtree(model, ignore_errors=True)
    files.mkdir(parents=True, exist_ok=True)
    download = Download(source, plan.files, files)
    if not force:
        size = download.total if plan.is_ready else int(download.total * _CONVERTED_SHARE)
        _check_room(scratch, download.remaining + (0 if plan.is_ready else size), size)
    if plan.is_ready:
        download.complete(downloaded)
        model = files
    else:
        try:
            _convert(download, files, model, downloaded, converted)
        except (ValueError, KeyError) as error:
            shutil.rmtree(scratch, ignore_errors=True)
            raise BridgeError("unavailable_model", f"Cannot convert {source.repository}: {error}.") from error
    write_manifest(model, source.repository, source.revision)
    return model


def _convert(
    download: Download,
    files: Path,
    model: Path,
    downloaded: Callable[[float], None],
    converted: Callable[[float], None],
) -> None:
    download.complete(downloaded, weights=False)  # What cannot work is refused before the gigabytes.
    settings = (
        json.loads((files / "tokenizer_config.json").read_bytes()) if (files / "tokenizer_config.json").exists() else {}
    )
    if not (settings.get("chat_template") or (files / "chat_template.jinja").exists()):
        raise ValueError("it has no chat template. Pull its instruction-tuned version")
    try:
        is_ours = bool(read_config(files))
    except ValueError as error:
        if not builder.is_installed():
            raise ValueError(f"{error}. {builder.INSTALL}") from error
        is_ours = False
    download.complete(downloaded)
    model.mkdir()
    if is_ours:
        convert(files, model, converted)
    else:
        builder.build(files, model, lambda: converted(0))
    for name in TOKENIZER_FILES:
        if (files / name).exists():
            shutil.copyfile(files / name, model / name)


def _check_room(folder: Path, disk: int, memory: int) -> None:
    for what, needed, there in (
        ("free disk", disk, shutil.disk_usage(folder).free),
        ("memory", memory, total_memory()),
    ):
        if needed > there:
            message = f"It needs {needed / 1e9:.1f} GB of {what}, and this machine has {there / 1e9:.1f} GB."
            raise BridgeError("unavailable_model", f"{message} Make room, or add --force.")
