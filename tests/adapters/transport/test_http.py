"""This module tests both transports against servers that send exact bytes."""

import asyncio
import gc
import gzip
import random
import socket
import ssl
import sys
import zlib
from contextlib import AsyncExitStack, aclosing, suppress

import pytest
import trustme

from adapters.anthropic.adapter import AnthropicAdapter
from adapters.base import Endpoint
from adapters.errors import GatewayError
from adapters.gemini.adapter import GeminiAdapter
from adapters.openai.adapter import OpenAIAdapter
from adapters.responses.adapter import ResponsesAdapter
from adapters.transport.compression import StreamDecompressor
from adapters.transport.http import HttpClient

OK = b"HTTP/1.1 200 OK\r\n"
HI = OK + b"content-length: 2\r\n\r\nhi"
ZIPPED = gzip.compress(b"hi")


@pytest.fixture
async def serve():
    async with AsyncExitStack() as stack:

        async def start(talk, tls=None):
            async def handle(reader, writer):
                with suppress(OSError, asyncio.IncompleteReadError):
                    await talk(reader, writer)
                writer.close()

            server = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls)
            stack.callback(server.close)
            return server.sockets[0].getsockname()[1]

        yield start


def answering(reply, heard, times=1):
    async def talk(reader, writer):
        for _ in range(times):
            heard.append((writer.get_extra_info("peername"), await reader.readuntil(b"\r\n\r\n")))
            writer.write(reply)

    return talk


def client_of(url, **fields):
    return HttpClient(Endpoint(prefix="lab", base_url=url, **fields), {})


async def get(client):
    async with client.open("GET", client.url("a b")) as response:
        return await response.read_body()


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nlink: x\r\n\r\n" + HI,
        b"HTTP/1.0 200 OK\r\n\r\nhi",
        OK + b"Transfer-Encoding: chunked\r\n\r\n1;x=y\r\nh\r\n1\r\ni\r\n0\r\ntrailer: 1\r\n\r\n",
        OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(ZIPPED), ZIPPED),
        HI + OK + b"content-length: 5\r\n\r\nother",
    ],
    ids=["interim", "until the end", "chunks", "gzip", "a second reply unasked"],
)
async def test_each_way_to_send_a_body(serve, reply):
    client = client_of(f"http://127.0.0.1:{await serve(answering(reply, []))}")
    assert await get(client) == b"hi"
    await asyncio.sleep(0.05)
    assert await get(client) == b"hi"


def encoded(encoding, body):
    return OK + b"content-encoding: %b\r\ncontent-length: %d\r\n\r\n%b" % (encoding, len(body), body)


CHUNKED_HI = b"\r\n2\r\nhi\r\n0\r\n\r\n"
ODD_REPLIES = {
    "folded header": OK + b"x-note: one\r\n\t two\r\ncontent-length: 2\r\n\r\nhi",
    "bare line feeds": b"HTTP/1.1 200 OK\ncontent-length: 2\n\nhi",
    "bare line feeds after an interim reply": b"HTTP/1.1 100 Continue\r\n\r\n" + HI.replace(b"\r", b""),
    "repeated length": OK + b"content-length: 2\r\nContent-Length: 2\r\n\r\nhi",
    "list of lengths": OK + b"content-length: 2, 2\r\n\r\nhi",
    "length before chunks": OK + b"content-length: 1\r\ntransfer-encoding: chunked\r\n" + CHUNKED_HI,
    "length after chunks": OK + b"transfer-encoding: chunked\r\ncontent-length: 99\r\n" + CHUNKED_HI,
    "deflate": encoded(b"deflate", zlib.compress(b"hi")),
    "raw deflate": encoded(b"deflate", zlib.compress(b"hi", wbits=-15)),
    "two gzip members": encoded(b"gzip", gzip.compress(b"h") + gzip.compress(b"i")),
    "padded gzip": encoded(b"x-gzip", ZIPPED + bytes(9)),
}


@pytest.mark.parametrize("step", [1, 1000], ids=["byte by byte", "at once"])
@pytest.mark.parametrize("reply", ODD_REPLIES.values(), ids=ODD_REPLIES)
async def test_an_odd_reply_with_one_meaning_is_read(serve, reply, step):
    async def talk(reader, writer):
        while await reader.readuntil(b"\r\n\r\n"):
            for start in range(0, len(reply), step):
                writer.write(reply[start : start + step])
                await asyncio.sleep(0)

    async with aclosing(client_of(f"http://127.0.0.1:{await serve(talk)}")) as client:
        assert [await get(client), await get(client)] == [b"hi", b"hi"]


@pytest.mark.parametrize("seed", range(20))
def test_gzip_members_are_read_however_they_are_cut(seed):
    rng = random.Random(seed)
    texts = [rng.randbytes(rng.randrange(30_000)) + bytes(rng.randrange(30_000)) for _ in range(3)]
    body = b"".join(map(gzip.compress, texts))
    step = rng.choice([7, 999, 99_999])
    max_bytes = rng.choice([100, 99_999])
    decompressor = StreamDecompressor()
    pieces = []
    for start in range(0, len(body), step):
        decompressor.feed(body[start : start + step])
        pieces += iter(lambda: decompressor.read(max_bytes), b"")
    assert b"".join(pieces) == b"".join(texts)
    assert max(map(len, pieces)) <= max_bytes


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b"", "hung up"),
        (b"SSH-2.0\r\n", "does not speak HTTP"),
        (OK + b"content-length: 2\r\ncontent-length: 1\r\n\r\nhi", "does not speak HTTP"),
        (OK + b"no colon\r\n\r\n", "does not speak HTTP"),
        (b"HTTP/1.1 200 OK\nx: " + b"y" * 1_000_000, "headers are too long"),
        (OK + b"x: " + b"y" * 1_000_000, "headers are too long"),
        (OK + b"content-length: 9\r\n\r\nhi", "broke off"),
        (OK + b"transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n", "broke off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_broken_reply_is_a_retryable_error(serve, reply, cause):
    with pytest.raises(GatewayError, match=cause) as raised:
        await get(client_of(f"http://127.0.0.1:{await serve(answering(reply, []))}"))
    assert raised.value.retryable


async def test_a_connection_is_kept_and_a_large_body_arrives_whole(serve):
    heard = []
    body = bytes(range(256)) * 20_000
    port = await serve(answering(OK + b"content-length: %d\r\n\r\n%b" % (len(body), body), heard, times=3))
    client = client_of(f"http://me:p%40ss@127.0.0.1:{port}/v1?x=1")
    assert [await get(client) == body for _ in range(3)] == [True] * 3
    assert len({peer for peer, _ in heard}) == 1
    assert heard[0][1].startswith(b"GET /v1/a%%20b?x=1 HTTP/1.1\r\nhost: 127.0.0.1:%d\r\n" % port)
    assert b"authorization: Basic bWU6cEBzcw==" in heard[0][1]
    with pytest.raises(GatewayError, match="no header may have"):
        client.open("GET", client.url("a"), headers={"x": "1\r\ny: 2"})


@pytest.mark.parametrize("status", [200, 201, 204])
@pytest.mark.parametrize(("name", "is_trusted"), [("127.0.0.1", True), ("other.example", False)])
async def test_tls_goes_through_a_proxys_tunnel_and_checks_the_name(serve, tmp_path, name, is_trusted, status):
    authority = trustme.CA()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    heard = []
    tunnels = []
    authority.issue_cert(name).configure_cert(tls)
    bundle = tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(bundle)
    port = await serve(answering(HI, heard, times=2), tls)

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)

    async def tunnel(reader, writer):
        tunnels.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 %d Connection established\r\n\r\n" % status)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    proxy = {"HTTPS_PROXY": f"http://me:secret@127.0.0.1:{await serve(tunnel)}"}
    client = client_of(f"https://127.0.0.1:{port}", remote=True, variables=proxy, ca_bundle=str(bundle))
    if is_trusted:
        assert [await get(client), await get(client)] == [b"hi", b"hi"]
        assert b"proxy-authorization" not in heard[0][1]
    else:
        with pytest.raises(GatewayError, match="TLS with"):
            await get(client)
    (asked,) = tunnels
    assert asked.startswith(b"CONNECT 127.0.0.1:%d " % port) and b"proxy-authorization: Basic bWU6c2VjcmV0" in asked


def closing_on_the_second_request(heard, last_words=b"", delay=0):
    """Return a server that answers one request on each connection, and hangs up when it gets another."""

    async def talk(reader, writer):
        await answering(HI, heard)(reader, writer)
        await answering(last_words, heard)(reader, writer)
        await asyncio.sleep(delay)

    return talk


async def test_a_kept_connection_that_the_server_closes_is_replaced(serve):
    heard = []
    client = client_of(f"http://127.0.0.1:{await serve(closing_on_the_second_request(heard))}")
    assert [await get(client), await get(client)] == [b"hi", b"hi"]
    first, lost, repeated = (peer for peer, _ in heard)
    assert first == lost != repeated


@pytest.mark.parametrize("last_words", [b"H", b"HTTP/1.1 100 Continue\r\n\r\n", OK + b"content-length: 2\r\n\r\n"])
async def test_a_request_is_not_repeated_once_a_byte_of_its_reply_has_come(serve, last_words):
    heard = []
    client = client_of(f"http://127.0.0.1:{await serve(closing_on_the_second_request(heard, last_words))}")
    await get(client)
    with pytest.raises(GatewayError):
        await get(client)
    assert len(heard) == 2


async def test_a_request_is_not_repeated_if_the_server_had_time_to_work_on_it(serve, monkeypatch):
    monkeypatch.setattr("adapters.transport.http.MAX_RESEND_SECONDS", 0.05)
    heard = []
    client = client_of(f"http://127.0.0.1:{await serve(closing_on_the_second_request(heard, delay=0.1))}")
    await get(client)
    with pytest.raises(GatewayError, match="hung up"):
        await get(client)
    assert len(heard) == 2


@pytest.mark.parametrize("has_kept_connection", [False, True])
async def test_a_new_connection_that_the_server_closes_is_not_replaced(serve, has_kept_connection):
    heard = []
    replies = [HI] if has_kept_connection else []

    async def talk(reader, writer):
        if replies:
            await answering(replies.pop(), [])(reader, writer)
        await answering(b"", heard)(reader, writer)

    client = client_of(f"http://127.0.0.1:{await serve(talk)}")
    if has_kept_connection:
        await get(client)
    with pytest.raises(GatewayError, match="hung up"):
        await get(client)
    assert len(heard) == (2 if has_kept_connection else 1)


@pytest.fixture(params=[OpenAIAdapter, AnthropicAdapter, GeminiAdapter, ResponsesAdapter])
async def list_models(request):
    """Give a function that lists the models at a port, through our own client or through one of the SDKs."""

    async def call(port):
        adapter = request.param(Endpoint(prefix="lab", base_url=f"http://127.0.0.1:{port}"))
        async with aclosing(adapter):
            return await adapter.list_models()

    return call


@pytest.mark.parametrize("status", [401, 429])
async def test_an_error_whose_body_is_cut_keeps_its_status(serve, list_models, status):
    reply = b'HTTP/1.1 %d No\r\nretry-after: 7\r\ncontent-length: 99\r\n\r\n{"error":' % status
    with pytest.raises(GatewayError) as raised:
        await list_models(await serve(answering(reply, [])))
    assert (raised.value.status, raised.value.retry_after) == (status, 7)


def find_own_socket(address):
    for candidate in gc.get_objects():
        with suppress(OSError):
            if type(candidate) is socket.socket and candidate.getsockname() == address:
                return candidate
    raise LookupError(address)


async def test_a_connection_has_tcp_keep_alive(serve, list_models):
    options = []

    async def talk(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        client_socket = find_own_socket(writer.get_extra_info("peername"))
        idle_option = socket.TCP_KEEPALIVE if sys.platform == "darwin" else socket.TCP_KEEPIDLE
        options.append(bool(client_socket.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)))
        options.append(client_socket.getsockopt(socket.IPPROTO_TCP, idle_option))
        writer.write(OK + b'content-length: 11\r\n\r\n{"data":[]}')

    assert await list_models(await serve(talk)) == []
    assert options == [True, 60]
