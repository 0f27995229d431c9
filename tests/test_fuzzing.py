"""The parsers that we wrote, on rubbish made of their own syntax. FUZZ_EXAMPLES makes a longer run."""

import asyncio
import os
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adapters.bridge.link import ProcessLink
from adapters.errors import GatewayError
from adapters.request import Tool
from adapters.translate.tools.forms import TAGS
from adapters.translate.tools.scanner import Scanner
from adapters.transport.connection import Connection, ProtocolError
from adapters.transport.framing import ServerSentEvents
from bridges.protocol import Reply

fuzzing = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300)))
JSON = ["{", "}", "[", "]", '"', ":", ",", "\\", "null", "1e999", "-1", "[" * 2000, '"\\ud800"', "\n", " "]


def pieces_of(words):
    return st.lists(st.sampled_from(words) | st.text(max_size=4), max_size=25)


@fuzzing
@given(
    st.lists(st.sampled_from([b"data", b"error", b":", b" ", b"\r", b"\n", b"\xef\xbb\xbf"]) | st.binary(max_size=4))
)
def test_server_sent_events_are_the_same_in_any_pieces(pieces):
    whole, in_pieces = ServerSentEvents(), ServerSentEvents()
    events = [event for piece in pieces for event in in_pieces.feed(piece)]
    assert events + in_pieces.end() == whole.feed(b"".join(pieces)) + whole.end()


CALLS = [
    '{"name": "f"',
    '"arguments": ',
    '"parameters": {',
    "f(",
    "n=",
    ")",
    "```json",
    "```",
    "<function=f>",
    "<parameter=n>",
]


@fuzzing
@given(pieces_of([*JSON, *CALLS, *TAGS, "</tool_call>", "</parameter>", "</function>", "(" * 500, "\0", "9" * 5000]))
def test_any_text_is_calls_or_stays_text(pieces):
    scanner = Scanner([Tool("f", parameters={"type": "object", "properties": {"n": {"type": "integer"}}})])
    shown = "".join(map(scanner.feed, pieces))
    rest, calls = scanner.end()
    assert all(isinstance(call.name, str) and isinstance(call.arguments, str) for call in calls)
    assert calls or (shown + rest).strip() == "".join(pieces).strip()


KINDS = msgspec.inspect.type_info(Reply).types
OPENINGS = [f'{{"{kind.tag_field}": "{kind.tag}", "id": 1, ' for kind in KINDS]
FIELDS = sorted({f'"{field.encode_name}": ' for kind in KINDS for field in kind.fields})


@fuzzing
@given(st.sampled_from(OPENINGS), pieces_of([*JSON, *FIELDS]), st.binary(max_size=3))
@example(OPENINGS[0], ['"unknown": ', "[" * 100_000], b"")
def test_any_line_of_a_bridge_is_a_reply_or_an_error(opening, pieces, ending):
    async def read():
        output = asyncio.StreamReader()
        output.feed_data((opening + "".join(pieces)).encode() + ending + b"\n")
        with suppress(GatewayError):
            assert isinstance(await ProcessLink("The bridge", SimpleNamespace(), output, None).receive(), Reply)

    asyncio.run(read())


HEADS = [b"HTTP/1.1 200 OK", b"HTTP/1.1 100 Continue", b"HTTP/1.0 204 ", b"HTTP/1.1 101 "]
LINES = [b"content-length: 2", b"transfer-encoding: chunked", b"content-encoding: gzip", b"upgrade: x", b"2", b"0", b""]


@fuzzing
@given(st.sampled_from(HEADS), st.lists(st.sampled_from(HEADS + LINES * 3) | st.binary(max_size=3), max_size=10))
def test_any_reply_is_a_body_or_a_broken_connection(head, lines):
    async def read():
        (connection := Connection()).connection_made(Mock())
        asking = asyncio.create_task(connection.send_request(b""))
        for line in (head, *lines):
            await asyncio.sleep(0)
            connection.data_received(line + b"\r\n")
        connection.connection_lost(None)
        with suppress(ProtocolError):
            await asyncio.wait_for(asking, 5)
            assert len(await asyncio.wait_for(connection.read_body(), 5)) <= sum(len(line) + 2 for line in lines)
        assert not connection.keep_or_close()

    asyncio.run(read())
