"""This module tests the bound on the memory of all the replies that are being read at once."""

import asyncio
import gzip
from contextlib import aclosing

import pytest

from adapters.transport.framing import MAX_REPLY_BYTES, Lines, ReplyTooLarge, ServerSentEvents
from adapters.transport.response import Response
from tests.adapters.transport.test_http import OK, answering, client_of, serve  # noqa: F401

MB = 1024 * 1024
ONE_MB = b"x" * MB


class PausedResponse(Response):
    """This response gives its chunks, and ends only when `may_end` is set. The chunks can share their memory."""

    def __init__(self, chunks):
        self.headers = {}
        self.may_end = asyncio.Event()
        self._chunks = iter(chunks)

    async def read(self):
        chunk = next(self._chunks, b"")
        if not chunk:
            await self.may_end.wait()
        return chunk


async def read_body(response):
    return len(await response.read_body())


async def read_lines(response):
    return sum([len(line) async for line in response.read_frames(Lines())])


async def read_events(response):
    return sum([len(event) async for event in response.read_frames(ServerSentEvents())])


async def read_to_end(read, chunks):
    response = PausedResponse(chunks)
    response.may_end.set()
    return await read(response)


@pytest.fixture
async def hold():
    """Give a function that starts to read a reply that never ends, and returns the reading task."""
    tasks = []

    async def hold(read, chunks):
        tasks.append(asyncio.create_task(read(PausedResponse(chunks))))
        await asyncio.sleep(0)
        return tasks[-1]

    yield hold
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.mark.parametrize("read", [read_body, read_lines, read_events])
async def test_large_replies_share_one_limit_and_give_their_room_back(hold, read):
    first = await hold(read, [ONE_MB] * 250)
    second = await hold(read, [ONE_MB] * 250)
    assert second.done()
    with pytest.raises(ReplyTooLarge, match="384 MB in all"):
        await second
    third = await hold(read, [ONE_MB] * 130)
    assert not third.done()
    first.cancel()
    await asyncio.wait([first])
    fourth = await hold(read, [ONE_MB] * 250)
    assert not fourth.done()


async def test_small_replies_and_small_frames_fit_when_there_is_no_room(hold):
    tasks = [await hold(read_body, [ONE_MB] * 192) for _ in range(2)]
    assert not any(task.done() for task in tasks)
    assert await read_to_end(read_body, [b"x" * 1000] * 200) == 200_000
    assert await read_to_end(read_lines, [b"x" * 1000, b"\n"] * 2000) == 2_000_000
    with pytest.raises(ReplyTooLarge):
        await read_to_end(read_body, [ONE_MB])


async def test_a_finished_frame_gives_its_room_back(hold):
    await hold(read_lines, [*[ONE_MB] * 10, b"\n"])
    tasks = [await hold(read_body, [ONE_MB] * 192) for _ in range(2)]
    assert not any(task.done() for task in tasks)


@pytest.mark.parametrize("read", [read_body, read_lines])
async def test_a_stated_length_over_the_limit_is_refused_unread(serve, read):  # noqa: F811
    head = OK + b"content-length: %d\r\n\r\n" % (MAX_REPLY_BYTES + 1)
    client = client_of(f"http://127.0.0.1:{await serve(answering(head, []))}")
    with pytest.raises(ReplyTooLarge, match="over 256 MB"):
        async with aclosing(client), client.open("GET", client.url("a")) as response:
            await read(response)


async def test_a_compressed_reply_is_expanded_a_piece_at_a_time(serve):  # noqa: F811
    body = gzip.compress(ONE_MB * 8)
    reply = OK + b"content-encoding: gzip\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
    client = client_of(f"http://127.0.0.1:{await serve(answering(reply, []))}")
    sizes = []
    async with aclosing(client), client.open("GET", client.url("a")) as response:
        while chunk := await response.read():
            sizes.append(len(chunk))
    assert sum(sizes) == 8 * MB
    assert max(sizes) < MB
