"""This program installs one model. It waits for a `setup` line, and then reports its progress.

Run it as `python -P -m bridges.onnx.pull REPOSITORY REVISION FOLDER`.
"""

import os
import sys
from pathlib import Path

from bridges.protocol import BridgeError, Ready, Setup
from bridges.stdio import Channel


def main(repository: str, revision: str, folder: str) -> None:
    channel = Channel()
    from bridges.network.hub import configure_hub
    from bridges.onnx.pull.download import Source
    from bridges.onnx.pull.install import install

    configure_hub(os.environ)
    setup = channel.receive(wait=True)
    assert isinstance(setup, Setup)
    settings = setup.settings
    source = Source(repository, revision, settings.get("subfolder", ""), settings.get("token"))
    try:
        install(
            source, settings["kind"], Path(folder), channel.send, bits=int(settings["bits"]), force="force" in settings
        )
    except BridgeError as error:
        channel.send(error.line())
    else:
        channel.send(Ready())


if __name__ == "__main__":
    main(*sys.argv[1:])
