"""This module installs a model so that its folder is either whole or absent."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from bridges.onnx.convert import builder
from bridges.onnx.convert.config import read_config
from bridges.onnx.convert.llama import convert
from bridges.onnx.convert.matrices import FourBitMatrix
from bridges.onnx.locks import hold_lock
from bridges.onnx.machine import total_memory
from bridges.onnx.manifest import sidecar_path, write_manifest
from bridges.onnx.names.convert import convert_token_classifier
from bridges.onnx.pull.download import Download, Source, list_files
from bridges.onnx.pull.plan import TOKENIZER_FILES, plan_for
from bridges.onnx.rerank.bert import convert_cross_encoder
from bridges.protocol import BridgeError, Progress

_DOWNLOAD_SHARE = 0.8
"""The download counts for this share of the reported progress, and the conversion for the rest."""
_CONVERTED_SIZE_RATIOS = {8: 0.6, 4: 0.42}
"""A 16-bit checkpoint shrinks to about this share of its size, by the number of bits."""
_BERT_CONVERTERS = {"rerank": convert_cross_encoder, "names": convert_token_classifier}
MAX_LOCK_WAIT_SECONDS = 2 * 60 * 60

Report = Callable[[Progress], None]


def install(source: Source, kind: str, folder: Path, report: Report, *, bits: int = 8, force: bool = False) -> None:
    """Make `folder` hold the model, or raise `BridgeError`. The process is safe to kill, and to run twice."""
    scratch = sidecar_path(folder, "partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with hold_lock(FileLock(sidecar_path(folder, "lock")), "pull this model", MAX_LOCK_WAIT_SECONDS, report):
            if not folder.exists():
                _build(source, kind, bits, scratch, report, force).rename(folder)
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise BridgeError(
            "unavailable_model",
            f"Cannot write to {folder.parent} ({error.strerror}). "
            "Make room there, or set HOBGATE_MODELS_DIR to another folder.",
        ) from error


def _build(source: Source, kind: str, bits: int, scratch: Path, report: Report, force: bool) -> Path:
    """Download the model under `scratch`, convert it if it needs that, and return the finished folder."""

    def report_download(fraction: float) -> None:
        report(Progress("downloading", _DOWNLOAD_SHARE * fraction))

    def report_conversion(fraction: float) -> None:
        report(Progress("converting", _DOWNLOAD_SHARE + (1 - _DOWNLOAD_SHARE) * fraction))

    source, file_names = list_files(source)
    plan = plan_for(source.repository, file_names, source.subfolder, kind)
    files = scratch / source.revision
    model = scratch / "model"
    shutil.rmtree(model, ignore_errors=True)
    files.mkdir(parents=True, exist_ok=True)
    download = Download(source, plan.files, files)
    if not force:
        model_bytes = download.total
        disk_bytes = download.remaining
        if plan.needs_conversion:
            if kind == "chat":
                model_bytes = int(download.total * _CONVERTED_SIZE_RATIOS[bits])
            disk_bytes += model_bytes
        _check_room(scratch, disk_bytes, model_bytes)
    if not plan.needs_conversion:
        download.complete(report_download)
        model = files
    else:
        try:
            if kind in _BERT_CONVERTERS:
                download.complete(report_download)
                model.mkdir()
                _BERT_CONVERTERS[kind](files, model)
            else:
                _convert(download, files, model, bits, report_download, report_conversion)
        except (ValueError, KeyError) as error:
            shutil.rmtree(scratch, ignore_errors=True)
            raise BridgeError("unavailable_model", f"Cannot convert {source.repository}: {error}.") from error
    write_manifest(model, source.repository, source.revision)
    return model


def _convert(
    download: Download,
    files: Path,
    model: Path,
    bits: int,
    report_download: Callable[[float], None],
    report_conversion: Callable[[float], None],
) -> None:
    """Download a checkpoint into `files`, and convert it into `model` with our converter or the official builder."""
    # The small files come first, so that a model that cannot work is refused before gigabytes are downloaded.
    download.complete(report_download, weights=False)
    if not _has_chat_template(files):
        raise ValueError("it has no chat template. Pull its instruction-tuned version")
    needs_builder = False
    try:
        read_config(files)
    except ValueError as error:
        if not builder.is_installed():
            raise ValueError(f"{error}. {builder.INSTALL_ADVICE}") from error
        needs_builder = True
    download.complete(report_download)
    model.mkdir()
    if needs_builder:
        builder.build(files, model, lambda: report_conversion(0))
    else:
        convert(files, model, report_conversion, FourBitMatrix if bits == 4 else None)
    for name in TOKENIZER_FILES:
        if (files / name).exists():
            shutil.copyfile(files / name, model / name)


def _has_chat_template(folder: Path) -> bool:
    config_path = folder / "tokenizer_config.json"
    if config_path.exists() and json.loads(config_path.read_bytes()).get("chat_template"):
        return True
    return (folder / "chat_template.jinja").exists()


def _check_room(folder: Path, disk: int, memory: int) -> None:
    """Raise `BridgeError` unless this machine has `disk` bytes of free disk and `memory` bytes of memory."""
    _require_bytes("free disk", disk, shutil.disk_usage(folder).free)
    _require_bytes("memory", memory, total_memory())


def _require_bytes(resource: str, needed: int, available: int) -> None:
    if needed > available:
        message = f"It needs {needed / 1e9:.1f} GB of {resource}, and this machine has {available / 1e9:.1f} GB."
        raise BridgeError("unavailable_model", f"{message} Make room, or add --force.")
