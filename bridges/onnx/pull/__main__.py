"""python -P -m bridges.onnx.pull REPOSITORY REVISION FOLDER"""

import sys
from pathlib import Path

from bridges.protocol import BridgeError, Ready
from bridges.stdio import Channel


def main(repository: str, revision: str, folder: str) -> None:
    channel = Channel()
    from bridges.onnx.pull.install import install

    try:
        install(repository, revision, Path(folder), channel.send)
    except BridgeError as error:
        channel.send(error.line())
    else:
        channel.send(Ready())


if __name__ == "__main__":
    main(*sys.argv[1:])
