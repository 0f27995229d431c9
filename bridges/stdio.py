"""This module is a Python bridge's end of the line protocol."""

import os
import signal
import threading
import traceback
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import BinaryIO

import msgspec

from bridges.protocol import Cancel, Command, Reply


class Channel:
    """A channel takes over standard input and output, and ends the process when the input closes.

    The input closes however the server ends, on every platform. Open the channel before importing a native
    library: from then on, whatever else is printed goes to standard error.
    """

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        # On Windows, loading a DLL can hang while a thread reads descriptor 0, so read a copy.
        commands = os.fdopen(os.dup(0), "rb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # The server bounds the number of requests that it has open, and with that this queue.
        self._commands: SimpleQueue[Command] = SimpleQueue()
        self.on_cancel: Callable[[int], None] = lambda request_id: None
        """The listening thread calls this as soon as a `Cancel` arrives."""
        self._send_lock = threading.Lock()
        threading.Thread(target=self._listen, args=(commands,), daemon=True).start()

    def receive(self, *, wait: bool) -> Command | None:
        """Return the next command. Without `wait`, return None if none has arrived."""
        try:
            return self._commands.get(block=wait)
        except Empty:
            return None

    def send(self, reply: Reply) -> None:
        """Write one line from any thread, and end the process if the server is gone."""
        try:
            with self._send_lock:
                self._output.write(msgspec.json.encode(reply) + b"\n")
                self._output.flush()
        except OSError:
            os._exit(0)

    def _listen(self, commands: BinaryIO) -> None:
        """Queue each command until the input closes, and then end the process."""
        try:
            decoder: msgspec.json.Decoder[Command] = msgspec.json.Decoder(Command)
            for line in commands:
                if line.endswith(b"\n"):  # A server that is killed can leave half a line.
                    command = decoder.decode(line)
                    self._commands.put(command)
                    if isinstance(command, Cancel):
                        self.on_cancel(command.id)
        except OSError:
            pass
        except Exception:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
