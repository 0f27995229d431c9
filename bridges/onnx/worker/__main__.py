"""python -P -m bridges.onnx.worker FOLDER"""

import sys
from functools import partial
from pathlib import Path

from bridges.protocol import BridgeError, Ready
from bridges.stdio import Channel


def main(folder: str) -> None:
    channel = Channel()
    from bridges.onnx.worker.generation import answer
    from bridges.onnx.worker.model import load
    from bridges.onnx.worker.scheduler import Scheduler

    try:
        model = load(Path(folder))
    except BridgeError as error:
        channel.send(error.line())
        return
    channel.send(Ready(model.context_tokens, model.vocabulary.longest_token))
    scheduler = Scheduler(partial(answer, model), channel.send)
    while True:
        while command := channel.receive(wait=scheduler.idle):
            scheduler.obey(command)
        scheduler.take_turn()


if __name__ == "__main__":
    main(*sys.argv[1:])
