"""This module frames the messages between the server and the worker. Both are Hobgate's code, so they use pickle."""

from typing import IO, Literal, NamedTuple

MAX_MEMORY_BYTES = 512 << 20
MAX_ELAPSED_SECONDS = 60
"""A call is given processor time, which a busy machine does not use up. This limit is for a call that is stuck."""
_HEADER_BYTES = 8


class Outcome(NamedTuple):
    """This class says how a call ended. `value` holds its result or its exception."""

    kind: Literal["ready", "returned", "raised", "out of time", "out of memory", "crashed", "overloaded"]
    value: object = None


def write_message(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(_HEADER_BYTES))
    stream.write(message)
    stream.flush()


def read_message(stream: IO[bytes]) -> bytes:
    """Return the next message, or raise `EOFError` if the other end has gone."""
    size = int.from_bytes(stream.read(_HEADER_BYTES))
    message = stream.read(size)
    if size == 0 or len(message) < size:
        raise EOFError
    return message
