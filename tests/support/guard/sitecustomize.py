"""Refuses connections beyond loopback. Python runs this at start in each server that the tests launch."""

import contextlib
import ipaddress
import os
import sys


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "localhost", b"localhost")


def _refuse_outside(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        with contextlib.suppress(OSError), open(os.path.expanduser("~/refused-connections"), "r+") as log:  # noqa: PTH111, PTH123
            log.write(f"{host}\n")  # Only a test that asks for it has this file.
        raise PermissionError(f"the tests refuse to reach {host!r}")


sys.addaudithook(_refuse_outside)
sys.modules["uv"] = None  # The `builder` extra, if it is installed, would fetch torch from a process beyond this guard.
