"""This module finds IPv4 and IPv6 addresses."""

import ipaddress
import re
from collections.abc import Iterator

from gateway.privacy.detectors.scanner import Anchor, Scanner, read_before, starts_word
from gateway.privacy.findings import Finding

MAX_SECTION_NUMBER = 40

_V4_ANCHOR = Anchor(r"[0-9]+\.[0-9]{1,3}\.[0-9]{1,3}\.[0-9]{1,3}")
_V6_ANCHOR = Anchor(r"[0-9A-Fa-f]{1,4}((:[0-9A-Fa-f]{1,4}){7}|(:[0-9A-Fa-f]{1,4}){0,6}::)")
_V6 = re.compile(r"[0-9A-Fa-f]{1,4}(?::{1,2}[0-9A-Fa-f]{1,4}){1,7}(?:(?:\.[0-9]{1,3}){3}|::)?")
_V4_CONTINUES = re.compile(r"[A-Za-z0-9_]|\.[0-9]|[.+-](?:dev|post|rc|alpha|beta|tar|zip|jar|whl|dist|cp[0-9]|py[0-9])")
_V6_CONTINUES = re.compile(r"[A-Za-z0-9_(]|:[0-9A-Fa-f]{2}:")
_VERSION_LABEL = re.compile(
    r"(?:version\w*|\b(?:ver|v|rev|release|build|firmware|sections?|sec|chapter|clause|oid)"
    r"|ObjectIdentifier|§|\bRFC ?[0-9]+)"
    r"""[ \\"':=.,(>]{0,6}\Z|\w[=~><]=\Z|[~><]= \Z|[0-9]\.\Z|\w@\^\Z""",
    re.IGNORECASE,
)
# Small numbers after these are no address, as in `linux-2.6.8.1` and `// 7.6.3.1`.
_NAME_OR_HEADING = re.compile(r"(?:[a-z]-|(?://|\*|#) \[?)\Z")
# This matches the product in a User-Agent header, such as `Chrome/120.0.0.0`.
_PRODUCT = re.compile(r"(?:^|\s)[A-Z][A-Za-z]+/\Z")


def find(scanner: Scanner) -> Iterator[Finding]:
    yield from _find_v6(scanner)
    yield from _find_v4(scanner)


def _find_v4(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, end in scanner.find_anchors(_V4_ANCHOR):
        # The digits of an escape, as in `%2010.1.2.3`, are no part of the address.
        dot = text.index(".", start, end)
        first = next((at for at in range(max(start, dot - 3), dot) if starts_word(text, at)), None)
        if first is None or _V4_CONTINUES.match(text, end):
            continue
        before = read_before(text, first, 24)
        if _names_a_host(text[first:end]) and not _is_version(before, text[first:end]):
            yield Finding("ip", first, end)


def _is_version(before: str, address: str) -> bool:
    """Says whether four numbers are a version or a section's number, as far as their neighbours tell."""
    if _VERSION_LABEL.search(before) or _PRODUCT.search(before):
        return True
    is_small = max(map(int, address.split("."))) <= MAX_SECTION_NUMBER and not address.startswith("10.")
    return is_small and _NAME_OR_HEADING.search(before) is not None


def _find_v6(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, _ in scanner.find_anchors(_V6_ANCHOR):
        address = _V6.match(text, start) if starts_word(text, start) else None
        if address is None or _V6_CONTINUES.match(text, address.end()) or not _names_a_host(address[0]):
            # A line number may stand before the address, as in `hosts:12:`.
            scanner.resume_at(text.index(":", start) + 1)
            continue
        scanner.resume_at(address.end())
        groups = address[0].split(":")
        # Slices such as `[10::2]`, names such as `Face::add` and fingerprints in pairs of digits parse as addresses.
        if "::" in address[0]:
            is_address = re.fullmatch("[23][0-9a-f]{3}|f[c-e][0-9a-f]{2}", groups[0].lower()) is not None
        else:
            is_address = any(len(group) > 2 for group in groups)
        is_slice = len(groups) == 3 and "".join(groups).isdigit()
        if is_address and not is_slice:
            yield Finding("ip", start, address.end())


def _names_a_host(candidate: str) -> bool:
    """Says whether this is an address that can identify a machine. Loopback, masks and the like cannot."""
    try:
        address = ipaddress.ip_address(candidate)
    except ValueError:
        return False
    if address.is_loopback or address.is_unspecified or address.is_multicast:
        return False
    return address.version == 6 or not (address.is_reserved or candidate.startswith("0."))
