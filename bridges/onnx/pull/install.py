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
_CONVERTED_SIZE_RATIO = 0.6
"""The size at 8 bits of a checkpoint at 16."""
MAX_LOCK_WAIT_SECONDS = 2 * 60 * 60

Report = Callable[[Progress], None]


def install(source: Source, kind: str, folder: Path, report: Report, *, force: bool = False) -> None:
    """Make `folder` hold the model, or raise `BridgeError`. Safe to kill, and to run twice."""
    scratch = sidecar_path(folder, "partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with hold_lock(FileLock(sidecar_path(folder, "lock")), "pull this model", MAX_LOCK_WAIT_SECONDS, report):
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
    def report_download(fraction: float) -> None:
        report(Progress("downloading", _DOWNLOAD_SHARE * fraction))

    def report_conversion(fraction: float) -> None:
        report(Progress("converting", _DOWNLOAD_SHARE + (1 - _DOWNLOAD_SHARE) * fraction))

    source, file_names = list_files(source)
    plan = plan_for(source.repository, file_names, source.subfolder, kind)
    files, model = scratch / source.revision, scratch / "model"
    shutil.rmtree(model, ignore_errors=True)
    files.mkdir(parents=True, exist_ok=True)
    download = Download(source, plan.files, files)
    if not force:
        size = download.total if not plan.needs_conversion else int(download.total * _CONVERTED_SIZE_RATIO)
        _check_room(scratch, download.remaining + (0 if not plan.needs_conversion else size), size)
    if not plan.needs_conversion:
        download.complete(report_download)
        model = files
    else:
        try:
            _convert(download, files, model, report_download, report_conversion)
        except (ValueError, KeyError) as error:
            shutil.rmtree(scratch, ignore_errors=True)
            raise BridgeError("unavailable_model", f"Cannot convert {source.repository}: {error}.") from error
    write_manifest(model, source.repository, source.revision)
    return model


def _convert(
    download: Download,
    files: Path,
    model: Path,
    report_download: Callable[[float], None],
    report_conversion: Callable[[float], None],
) -> None:
    download.complete(report_download, weights=False)  # What cannot work is refused before the gigabytes.
    settings = (
        json.loads((files / "tokenizer_config.json").read_bytes()) if (files / "tokenizer_config.json").exists() else {}
    )
    if not (settings.get("chat_template") or (files / "chat_template.jinja").exists()):
        raise ValueError("it has no chat template. Pull its instruction-tuned version")
    try:
        is_supported = bool(read_config(files))
    except ValueError as error:
        if not builder.is_installed():
            raise ValueError(f"{error}. {builder.INSTALL_ADVICE}") from error
        is_supported = False
    download.complete(report_download)
    model.mkdir()
    if is_supported:
        convert(files, model, report_conversion)
    else:
        builder.build(files, model, lambda: report_conversion(0))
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
