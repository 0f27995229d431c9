"""A client on a bare socket, which can stop sending or reading at any point."""

import json
import socket


def connect(server):
    return socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60)


def request_bytes(path, document):
    body = json.dumps(document).encode()
    return f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def post(server, path, document):
    """Sends a request and returns the open socket, from which nothing has been read."""
    client = connect(server)
    client.sendall(request_bytes(path, document))
    return client
