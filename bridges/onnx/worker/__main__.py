"""python -P -m bridges.onnx.worker FOLDER chat|embedding|speech LOCK OPTIONS"""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from filelock import FileLock

from bridges.onnx.locks import hold_lock
from bridges.onnx.machine import free_memory
from bridges.onnx.manifest import MANIFEST, verify, weights_size
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Scheduler
from bridges.protocol import BridgeError, Ready
from bridges.stdio import Channel


def main(folder: str, kind: str, lock: str, options: str) -> None:
    channel = Channel()
    try:
        with _loading(Path(folder), Path(lock), channel):
            scheduler = _load(Path(folder), kind, msgspec.json.decode(options, type=Options), channel)
    except BridgeError as error:
        channel.send(error.line())
        return
    while True:
        while command := channel.receive(wait=scheduler.idle):
            scheduler.handle(command)
        scheduler.run_step()


@contextmanager
def _loading(folder: Path, lock: Path, channel: Channel) -> Iterator[None]:
    """One model loads at a time, whichever server asks, so that each sees the memory that is really free."""
    with ExitStack() as stack:
        with suppress(OSError):  # A folder of models may be read-only.
            stack.enter_context(hold_lock(FileLock(lock), "load a model", 600, channel.send))
        needed, free = weights_size(folder), free_memory()
        if needed > free:
            message = f"The model needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free."
            raise BridgeError("unavailable_model", f"{message} Close other programs, or use a smaller model.")
        if (folder / MANIFEST).exists():
            verify(folder, contents=True)
        yield


def _load(folder: Path, kind: str, options: Options, channel: Channel) -> Scheduler:
    from bridges.onnx.llm.model import load_model, translate_load_errors
    from bridges.onnx.speech.transcriber import Transcriber
    from bridges.onnx.worker.embedding import Embedder
    from bridges.onnx.worker.generation import answer

    with translate_load_errors(folder, options):
        if kind != "chat":
            start = Embedder(folder, options).embed if kind == "embedding" else Transcriber(folder).transcribe
            scheduler = Scheduler(start, channel.send)
            channel.send(Ready())
            return scheduler
        model = load_model(folder, options)
    scheduler = Scheduler(partial(answer, model), channel.send)
    channel.on_cancel = lambda request_id: model.engine.runner.interrupt() if request_id == scheduler.current else None
    channel.send(Ready(model.context_tokens, model.vocabulary.longest_token))
    return scheduler


if __name__ == "__main__":
    main(*sys.argv[1:])
