"""A company's proxy on loopback. It opens TLS itself, with certificates from a private authority."""

import re
import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import trustme


class CompanyProxy(ThreadingTCPServer):
    """Leads names under `company.test`, which no resolver knows, to plain servers of the test's own."""

    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.asked = []
        """The first line of each connection."""
        self.ports = {}
        authority = trustme.CA()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("*.company.test").configure_cert(self.tls)
        self.bundle = folder / "authorities" / "company.pem"
        self.bundle.parent.mkdir()
        authority.cert_pem.write_to_path(self.bundle)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, url):
        """Return an https address that reaches `url` through this proxy alone."""
        self.ports[f"{name}.company.test"] = urlsplit(url).port
        return f"https://{name}.company.test{urlsplit(url).path}"

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        line = self.request.recv(65536).decode("latin-1").partition("\r\n")[0]
        self.server.asked.append(line)
        port = self.server.ports.get(line.removeprefix("CONNECT ").partition(":")[0])
        if not port:
            self.request.sendall(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n")
            return
        self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            while readable := select.select([client, server], [], [], 60)[0]:
                data = readable[0].recv(65536)
                if not data:
                    return
                if readable[0] is client:
                    server.sendall(re.sub(rb"(?i)\r\nhost: \S+", b"\r\nhost: 127.0.0.1:%d" % port, data))
                else:
                    client.sendall(data)
