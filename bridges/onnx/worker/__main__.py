"""This is the worker's entry point: `python -P -m bridges.onnx.worker FOLDER KIND LOCK OPTIONS`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock

from bridges.onnx.locks import hold_lock
from bridges.onnx.machine import require_memory
from bridges.onnx.manifest import MANIFEST, verify, weights_size
from bridges.onnx.options import Options
from bridges.onnx.scheduler import MAX_RUNNING_REQUESTS, Job, Scheduler, Send
from bridges.protocol import BridgeError, Ready
from bridges.stdio import Channel

MAX_LOCK_WAIT_SECONDS = 600


def main(folder: str, kind: str, lock: str, options: str) -> None:
    channel = Channel()
    try:
        with _reserve_loading(Path(folder), Path(lock), channel):
            scheduler = _load_scheduler(Path(folder), kind, msgspec.json.decode(options, type=Options), channel)
    except BridgeError as error:
        channel.send(error.line())
        return
    while True:
        while command := channel.receive(wait=scheduler.idle):
            scheduler.handle(command)
        scheduler.run_step()


@contextmanager
def _reserve_loading(folder: Path, lock: Path, channel: Channel) -> Iterator[None]:
    """Check that the model is whole and fits in memory, and keep any other from loading during the block.

    One model loads at a time, whichever server asks, so that each sees the memory that is really free.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # A folder of models may be read-only.
            stack.enter_context(hold_lock(FileLock(lock), "load a model", MAX_LOCK_WAIT_SECONDS, channel.send))
        require_memory("The model", weights_size(folder), "use a smaller model")
        if (folder / MANIFEST).exists():
            verify(folder, contents=True)
        yield


def _load_scheduler(folder: Path, kind: str, options: Options, channel: Channel) -> Scheduler:
    """Load the model, tell the server that it is ready, and return the scheduler of its requests."""
    # These modules load native libraries, which must wait until the channel has taken over standard output.
    from bridges.onnx.llm.model import load_model, translate_load_errors
    from bridges.onnx.worker.generation import answer

    with translate_load_errors(folder, options):
        if kind != "chat":
            # A scan for names holds little memory, and a short one must not wait for the end of long ones.
            max_running = None if kind == "names" else MAX_RUNNING_REQUESTS
            scheduler = Scheduler(_load_small_model(folder, kind, options), channel.send, max_running)
            channel.send(Ready())
            return scheduler
        model = load_model(folder, options)
    scheduler = Scheduler(partial(answer, model), channel.send)

    def interrupt_if_running(request_id: int) -> None:
        if request_id == scheduler.current:
            model.engine.runner.interrupt()

    channel.on_cancel = interrupt_if_running
    channel.send(Ready(model.context_tokens, model.vocabulary.longest_token))
    return scheduler


def _load_small_model(folder: Path, kind: str, options: Options) -> Callable[[Any, Send], Job]:
    """Load a model that does not chat, and return the method that starts its jobs. Only its own kind is imported."""
    if kind == "embedding":
        from bridges.onnx.worker.embedding import Embedder

        return Embedder(folder, options).embed
    if kind == "rerank":
        from bridges.onnx.rerank.reranker import Reranker

        return Reranker(folder, options).rerank
    if kind == "names":
        from bridges.onnx.names.finder import NameFinder

        return NameFinder(folder, options).find
    if kind == "text-to-speech":
        from bridges.onnx.voice.speaker import Speaker

        return Speaker(folder, options).speak
    from bridges.onnx.speech.transcriber import Transcriber

    return Transcriber(folder).transcribe


if __name__ == "__main__":
    main(*sys.argv[1:])
