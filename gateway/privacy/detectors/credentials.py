"""This module finds the credentials that their place gives away: in URLs, in headers and on command lines."""

import base64
import binascii
import re
from collections.abc import Callable, Iterator

from gateway.privacy.detectors.literals import read_literal
from gateway.privacy.detectors.plausibility import is_stand_in, looks_random
from gateway.privacy.detectors.scanner import Anchor, Scanner, read_before, starts_word
from gateway.privacy.findings import Finding

MAX_AUTHORITY_CHARACTERS = 4096
MIN_TOKEN_CHARACTERS = 16

Span = tuple[int, int]

_ANCHOR = Anchor(
    r""":(//|\\/\\/)[^\s/:@"'\\]*[:@]"""
    r"|(?i:bearer|basic|token|bot|apikey) +[A-Za-z0-9._~+/=-]{8}"
    r"|@(tcp|unix)\(|@[A-Za-z0-9.-]+:[0-9]{2}"
    r"| (-u ?|--user[ =]|-p ?|-a )[^\s-]"
    r"|hooks\.slack\.com/[a-z]+/|/api/webhooks/[0-9]|[0-9]{8}:AA"
)
_URL_CHARACTER = r"""(?:[^\s"<>`\\:/@]|:(?!\\?/\\?/)|\\u[0-9a-fA-F]{4}|\\\\)"""
# A password may hold an at sign that was not escaped, so the last one before the path ends it.
_URL_PASSWORD = re.compile(
    rf"(?![0-9]{{1,5}}(?:[/?#,;']|\\/))(?:{_URL_CHARACTER}|\\?/)*+(?:@{_URL_CHARACTER}*+(?=@))*(?=@[\w\[$%{{<(/])"
)
_BARE_PASSWORD = re.compile(r"""(?<![\w./])(?!mailto:)[A-Za-z_][\w.]*+:([^\s"'`:/\\]++)\Z""")
_TOKEN = re.compile(r"(?:\.?(?:[A-Za-z0-9_~+/=|-]++|\\/|\\u00(?:2[bB]|3[dD])|%[0-9A-F]{2}|:(?=\w)))*+")
_PATH = re.compile(r"[A-Za-z0-9_/-]*")
_TELEGRAM_SECRET = re.compile(r"[A-Za-z0-9_-]{30,60}")
_AUTHORIZATION = re.compile(r"authorization\W{1,10}\Z", re.IGNORECASE)
_USER = re.compile(r"""(\\?["']?)[^\s:"'\\]{0,100}:""")
_COMMANDS = {
    "-u": re.compile(r"\bcurl\b"),
    "--": re.compile(r"\bcurl\b"),
    "-p": re.compile(r"\b(?:(?:mysql|mariadb)\w*|sshpass|(?:docker|podman|az) login|mongo\w*)(?: [^\n|;&]*)?\Z"),
    "-a": re.compile(r"\b(?:redis|valkey)-cli(?: [^\n|;&]*)?\Z"),
}
_STOCK_PASSWORDS = {"pass", "passwd", "password", "passphrase", "pwd", "pw", "secret", "token"}


def find(scanner: Scanner) -> Iterator[Finding]:
    for start, end in scanner.find_anchors(_ANCHOR):
        span = _choose_reader(scanner.text[start:end])(scanner, start, end)
        if span is None:
            # Another anchor may begin in the last characters of this one.
            scanner.resume_at(max(start + 1, end - 8))
            continue
        value = scanner.text[span[0] : span[1]]
        scanner.resume_at(max(span[1], start + 1))
        if value.lower() not in _STOCK_PASSWORDS and not is_stand_in(value):
            yield Finding("secrets", *span)


def _choose_reader(anchor: str) -> Callable[[Scanner, int, int], Span | None]:
    if anchor.startswith(":"):
        return _read_url
    if anchor.startswith("@"):
        return _read_connection_string
    if anchor.startswith(" "):
        return _read_flag
    if anchor.startswith(("hooks", "/")):
        return _read_webhook
    if anchor.endswith(":AA"):
        return _read_telegram_token
    return _read_header


def _read_url(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads the password in `scheme://user:password@host`, or a token that stands in the user's place."""
    text = scanner.text
    password = None
    if text[end - 1] == ":":
        password = _URL_PASSWORD.match(text, end, end + MAX_AUTHORITY_CHARACTERS)
        if password and password[0] not in ("", "x-oauth-basic"):
            return password.span()
        if password is None:
            return None
    user_start = text.rindex("/", start, end) + 1
    user = text[user_start : end - 1]
    is_token = len(user) >= MIN_TOKEN_CHARACTERS and user.isascii() and user.isprintable() and looks_random(user)
    return (user_start, end - 1) if is_token else None


def _read_connection_string(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads the password in `user:password@host:port` and in Go's `user:password@tcp(host)`."""
    before = read_before(scanner.text, start, 200)
    match = _BARE_PASSWORD.search(before)
    if match is None or scanner.text.startswith(("@sha256:", "@sha512:"), start):
        return None
    return start - len(match[1]), start


def _read_header(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads the credentials after a scheme of HTTP's Authorization header."""
    text = scanner.text
    if not starts_word(text, start):
        return None
    scheme = text[start:end].split()[0].lower()
    is_in_header = _AUTHORIZATION.search(read_before(text, start, 30)) is not None
    if not is_in_header and scheme not in ("bearer", "basic"):
        return None
    first = end - 8
    sample = _TOKEN.match(text, first, first + 200)
    if sample is None:
        return None
    if scheme == "basic":
        is_secret = _holds_user_and_password(sample[0])
    elif is_in_header:
        is_secret = looks_random(sample[0]) or any(map(str.isdigit, sample[0]))
    else:
        is_secret = len(sample[0]) >= MIN_TOKEN_CHARACTERS and looks_random(sample[0])
    return (first, scanner.read_run(_TOKEN, first)) if is_secret else None


def _holds_user_and_password(token: str) -> bool:
    try:
        decoded = base64.b64decode(token + "==")
    except (binascii.Error, ValueError):
        return False
    return b":" in decoded and decoded.decode("utf-8", "surrogateescape").isprintable()


def _read_flag(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads the password that a well-known program takes after a short flag."""
    text = scanner.text
    flag = text[start + 1 : start + 3]
    command = _COMMANDS[flag].search(read_before(text, start, 300))
    if command is None:
        return None
    # MySQL takes its password with no space. After a space comes the name of a database.
    if command[0].startswith(("mysql", "mariadb")) and text[end - 2] == " ":
        return None
    position = end - 1
    if flag in ("-u", "--"):
        user = _USER.match(text, position)
        if user is None:
            return None
        position = user.end()
    literal = read_literal(scanner, position)
    if literal is None or re.fullmatch(r"[0-9.]{1,15}(:[0-9]+)+|[0-9]{1,5}", literal.sample):
        return None
    return literal.start, literal.read_end(scanner)


def _read_webhook(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads the path of a Slack or Discord webhook. Whoever knows it can post."""
    first = scanner.text.rindex("/", start, end) + 1
    path = _PATH.match(scanner.text, first, first + 200)
    return path.span() if path and len(path[0]) >= 40 else None


def _read_telegram_token(scanner: Scanner, start: int, end: int) -> Span | None:
    """Reads a Telegram bot's token, which begins with the bot's number."""
    before = read_before(scanner.text, start, 12)
    digits = len(before) - len(before.rstrip("0123456789"))
    rest = _TELEGRAM_SECRET.match(scanner.text, end)
    return (start - digits, rest.end()) if rest else None
