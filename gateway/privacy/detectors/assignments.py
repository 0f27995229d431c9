"""This module finds the values that are assigned to a name such as `password` or `api_key`."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from gateway.privacy.detectors.literals import Literal, read_literal
from gateway.privacy.detectors.plausibility import is_made_of_words, is_stand_in, looks_random
from gateway.privacy.detectors.scanner import Anchor, Scanner, read_before
from gateway.privacy.findings import Finding

MAX_NAME_CHARACTERS = 64
MIN_PASSWORD_CHARACTERS = 4
MIN_CREDENTIAL_CHARACTERS = 8
MIN_RANDOM_CHARACTERS = 16


class Evidence(Enum):
    """This is what a name says about its value. The less it says, the more the value must look like a secret."""

    PASSWORD = auto()
    CREDENTIAL = auto()
    HINT = auto()


_KEYWORD = r"(?i:pass(word|wd|phrase|code)?|pwd|pw|secret|token|key|credentials?|auth|salt|sig(nature)?|sess(ion)?_?id)"
_QUOTE = r"""(\\*["']|\?{6})"""
_ANCHOR = Anchor(
    rf"{_KEYWORD}([_-][A-Za-z0-9_]+|[0-9]+|Value|Base)?"
    rf"(({_QUOTE}\]?)?( |\t|\\t)*[:=]|{_QUOTE}, *{_QUOTE}|>[^\s<]| string *=|({_QUOTE})? value=)"
    r"|-(?i:pass(word|wd|phrase)?|secret|token|key) +[^\s-]"
    rf"|((?i:password)|IDENTIFIED BY) +{_QUOTE}|(?i:pass(word|phrase) is:? )|login \S+\s+password "
    r"|ENV [A-Z_]*(PASSWORD|SECRET|TOKEN|KEY) "
    # Kubernetes and ECS give a variable's name and its value in two fields.
    rf"|(PASSWORD|SECRET|TOKEN|KEY)({_QUOTE})?,?"
    rf"(\s|\\[rn])(\s|\\n)?([^\s\\]+:[0-9]+:)?([^a-zA-Z]|\\[nt])*value({_QUOTE})?:"
)
_NAME_END = re.compile(r"login \S+\s+password|ENV \w+|IDENTIFIED BY|-?[A-Za-z]+(?:[_-]?[A-Za-z0-9_]+)?")
_NAME_START = re.compile(r"[A-Za-z0-9_.-]*")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPACE = r"(?:[ \t]|\\t){0,80}+"
_FILE_NAME = r"(?:[^\s\\]{1,200}:[0-9]+:)?"
# A formatter moves a long value to the next line, and YAML does so after `|` or `>`.
_TO_NEXT_LINE = re.compile(
    rf"(?P<block>[|>]-?)?\(?(?:\r?\n|(?:\\r)?\\n){_FILE_NAME}"
    r"(?: *[0-9]+(?:→|\\u2192|\t|\\t|\|)|[+-])?" + _SPACE
)
_SEPARATOR = re.compile(
    rf"""
    (?:(?:\\{{0,3}}["']|\\u002[27])\]?)?
    (?:
        (?P<typed>(?::\ ?&?[\w.\[\]|'\ ]{{3,30}}?\ |\ string\ ?)=(?!=))
      | (?P<field>,?(?:\s|\\[rn]){{1,2}}{_FILE_NAME}(?:\\[nt]|\\u2192|[^a-zA-Z]){{0,80}}+value(?:\\?["'])?[:=])
      | {_SPACE}(?P<operator>:=|=>|=(?![=~])|:(?!:))
      | (?P<argument>,)
      | (?P<element>>)
      | (?P<prose>\ is:?\ )
      | (?P<space>\ )
    )
    {_SPACE}
    """,
    re.VERBOSE,
)

_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "passcode", "dbpass")
_SHORT_PASSWORD_WORDS = {"pass", "pwd", "pw"}
_QUALIFIERS = (
    "api|access|auth|secret|private|client|app|master|signing|encryption|license|account|admin|bot|bearer|refresh"
    "|session|subscription|webhook|security|service|deploy|shared|hmac|jwt|consumer"
)
_CREDENTIAL_NAME = re.compile(rf"(?:{_QUALIFIERS})(?:key|token)$|secret$")
_HINT_WORDS = {"token", "key", "credential", "credentials", "auth", "salt", "sig", "signature"}
_NOT_SECRET_NAME = re.compile(
    r"(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object|row|host|gpg|page|next"
    r"|continuation|first|second|last)(?:key|token|pass)$"
)
# These words may follow the telling word, as in `SECRET_KEY_BASE` and `DB_PASSWORD_PROD`.
_SUFFIX_WORDS = {"base", "value", "prod", "production", "dev", "staging", "test", "live", "old", "new", "b", "hex"}
# After these words, the value describes the secret and is not the secret.
_DESCRIBING_WORDS = {
    *("id", "ids", "name", "file", "path", "dir", "url", "uri", "endpoint", "arn", "ref", "type", "format", "prefix"),
    *("re", "regex", "pattern", "chars", "header", "field", "env", "var", "version", "algorithm", "fingerprint"),
    *("sha", "hash", "digest", "checksum"),
}
_NOT_A_PASSWORD = re.compile(
    r"""
    (?:none|null|nil|true|false|yes|undefined|required|optional|empty|unset|hidden|default|string|str|bytes|text|any
      |bool|boolean|int|integer|number|object|unknown|varchar|char|value|input|prompt|write|read|inherit|include|auto)
    [?!:.]?
    | [a-z_.\ -]*(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)s?[:.]?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PATH_OR_URL = re.compile(r"(?:~|\.{1,2})/|/[a-z]{2,}/|[A-Za-z]:\\|\w+://|---|[\w/-]+\.(?:pem|key|json|txt|crt|p12)$")
_EXPRESSION = re.compile(
    r"""
    [*&!@$(\[{-]{0,2}[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:!?\(|\[|<[A-Za-z]|\{)  # This is a call or an index.
    | [*&!@$]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[!:]?$                           # This is an attribute.
    | [(\[{<|>*&!][A-Za-z_"'(\[{]*[:,]?$ | [(\[{]\W | \$\(
    """,
    re.VERBOSE,
)
_SETTING_CALL = re.compile(r"""(?i:env|get|set|put|config|property|header|define)\w*\( ?\\?["']\Z""")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KEY_CLASS = re.compile(r"(?:Private|Public|Signing)Key")
_IDENTIFIER = re.compile(r"[A-Za-z_]+[0-9]?:?")
_SNAKE_CASE = re.compile(r"_*[a-z][a-z0-9]*(?:_[a-z0-9]+)+|_*[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_LINE_END = re.compile(r"""[ \t]*(?:[\r\n#]|\\[rn]|\Z)|"(?:[,}\]]|\Z)""")
_INDENTED = re.compile(r"(?:  |[\n\t]\v?\t|\w |, |\()\Z")
_SENTENCE = re.compile(r"^\W|\W$|^[A-Z]\w*,? |[%{(:=]|pass|secret|token|\b(?:the|is|to|of|not|for)\b")


def find(scanner: Scanner) -> Iterator[Finding]:
    for start, _ in scanner.find_anchors(_ANCHOR):
        name_end = _NAME_END.match(scanner.text, start, start + MAX_NAME_CHARACTERS)
        if name_end is None:
            continue
        scanner.resume_at(name_end.end())
        literal = _read_assignment(scanner, start, name_end.end())
        if literal:
            end = literal.read_end(scanner)
            scanner.resume_at(end)
            yield Finding("secrets", literal.start, end)


def _read_assignment(scanner: Scanner, anchor_start: int, name_end: int) -> Literal | None:
    """Returns the value that is assigned to the name, if it is a secret."""
    text = scanner.text
    separator = _SEPARATOR.match(text, name_end)
    if separator is None:
        return None
    before = read_before(text, anchor_start, MAX_NAME_CHARACTERS)
    name_start = _NAME_START.match(before[::-1])
    length = name_start.end() if name_start else 0
    lead = before[: len(before) - length]
    name = before[len(lead) :] + text[anchor_start:name_end]
    evidence = _weigh_name(name)
    if evidence is None:
        return None
    next_line = _TO_NEXT_LINE.match(text, separator.end())
    if next_line:
        return _read_next_line(scanner, name, next_line)
    literal = read_literal(scanner, separator.end(), _choose_terminator(lead, separator))
    if literal is None or len(literal.sample) < MIN_PASSWORD_CHARACTERS:
        return None
    value = literal.sample
    if separator.lastgroup == "argument" and not _SETTING_CALL.search(lead):
        evidence = Evidence.HINT
    if _NOT_A_PASSWORD.fullmatch(value) and not _is_chosen_phrase(name, literal, separator):
        return None
    if is_stand_in(value) or _PATH_OR_URL.match(value) or _labels_a_session(name, literal):
        return None
    if not literal.is_quoted and not _is_bare_value(text, lead, name, separator, literal):
        return None
    return literal if _fits(evidence, name, value) else None


def _read_next_line(scanner: Scanner, name: str, next_line: re.Match[str]) -> Literal | None:
    """Returns a value that stands below its name. It might be the next setting instead, so it must look random."""
    literal = read_literal(scanner, next_line.end())
    if literal is None or not (literal.is_quoted or next_line["block"]) or is_stand_in(literal.sample):
        return None
    return literal if _fits(Evidence.HINT, name, literal.sample) else None


def _weigh_name(name: str) -> Evidence | None:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while len(words) > 1 and words[-1] in _SUFFIX_WORDS:
        words.pop()
    joined = "".join(words)
    if not words or words[-1] in _DESCRIBING_WORDS or _NOT_SECRET_NAME.search(joined):
        return Evidence.HINT if joined.endswith(("sessionid", "sessid", "secretid")) else None
    if joined.endswith(_PASSWORD_ENDINGS) or joined == "identifiedby":
        return Evidence.PASSWORD
    if words[-1] in _SHORT_PASSWORD_WORDS:
        return Evidence.PASSWORD if len(words) > 1 or name != "PASS" else Evidence.HINT
    if _CREDENTIAL_NAME.search(joined):
        return Evidence.CREDENTIAL
    if joined.endswith(("token", "sessid", "sessionid")) or _HINT_WORDS.intersection(words):
        return Evidence.HINT
    return Evidence.HINT if "password" in words or "secret" in words else None


def _labels_a_session(name: str, literal: Literal) -> bool:
    """Says whether this is an id such as Claude Code and Codex put on every request. A cookie's has no quotes."""
    is_uuid = _UUID.fullmatch(literal.sample) is not None
    return is_uuid and literal.is_quoted and name.lower().endswith(("session_id", "sessionid"))


def _choose_terminator(lead: str, separator: re.Match[str]) -> str:
    if separator.lastgroup == "element":
        return "<"
    if lead.endswith((",", "{", "(")):
        return ","
    if separator[0] != "=":
        return ""
    if lead.endswith(("?", "&", "&amp;")):
        return "&"
    return ";" if lead.endswith((";", "; ")) else ""


def _is_chosen_phrase(name: str, literal: Literal, separator: re.Match[str]) -> bool:
    """Says whether a value such as `supersecret` is a weak password, rather than the name of a field or variable."""
    value = literal.sample
    is_data = name.isupper() or literal.is_quoted or separator["operator"] == ":"
    is_one_word = value.isalpha() and value.islower() and len(value) > len("undefined")
    return is_data and is_one_word and value not in name.lower().replace("_", "")


def _is_bare_value(text: str, lead: str, name: str, separator: re.Match[str], literal: Literal) -> bool:
    """Says whether a value without quotes is data, as in a .env or YAML file, rather than code or prose."""
    value = literal.sample
    form = separator.lastgroup
    is_variable = separator[0] == "=" and name.isupper()
    if form in ("typed", "argument") or separator["operator"] in (":=", "=>"):
        return False
    if _KEY_CLASS.search(value):
        return False
    if _EXPRESSION.match(value) and not _is_random_despite_punctuation(value, is_variable):
        return False
    is_name = _IDENTIFIER.fullmatch(value) is not None
    if form == "prose":
        return not is_name and not value.rstrip(".").replace("-", "").isalpha()
    end = literal.start + len(value)
    is_generated = len(value) >= MIN_RANDOM_CHARACTERS and looks_random(value) and not _SNAKE_CASE.fullmatch(value)
    if is_generated:
        return True
    if not is_name and not _SNAKE_CASE.fullmatch(value):
        # A word of a sentence, such as `user's` or `(optional)`, has no digit and does not end its line.
        return is_variable or any(map(str.isdigit, value)) or looks_random(value) or _is_last_word(text, value, end)
    if value.isupper() or value.endswith(":"):
        return False
    if is_variable or form in ("element", "field") or name.startswith(("--", "login ", "ENV ")):
        return not text.startswith((",", ")"), end)
    if separator[0] == "=" and lead.endswith((";", "?", "&")):
        return True
    if "_" in value or name.startswith(("self.", "this.")) or not _LINE_END.match(text, end):
        return False
    if separator["operator"] == ":":
        return value[0].islower() or value[-1].isdigit()
    # INI files do not indent their lines, and programs nearly always do.
    return _INDENTED.search(lead) is None


def _is_last_word(text: str, value: str, end: int) -> bool:
    return value[0].isalnum() and not value.endswith((".", ":")) and _LINE_END.match(text, end) is not None


def _is_random_despite_punctuation(value: str, is_variable: bool) -> bool:
    """Says whether a value that could be an expression, such as `k9Xq(2vB` or `x7Fq.Zp3k`, is a generated one."""
    first_name = re.split(r"[^\w]", value.lstrip("*&!@$([{-"), maxsplit=1)[0]
    if is_made_of_words(value):
        return False
    if is_variable and not value.startswith("$") and not value.endswith((")", "]", "(", "[")):
        return looks_random(value)
    has_both_cases = not first_name.islower() and not first_name.isupper()
    return has_both_cases and looks_random(first_name) and not first_name.isalpha()


def _fits(evidence: Evidence, name: str, value: str) -> bool:
    """Says whether the value looks enough like a secret for this name."""
    if " " in value:
        return evidence is Evidence.PASSWORD and not _SENTENCE.search(value)
    match evidence:
        case Evidence.PASSWORD:
            return any(map(str.isalnum, value)) and not re.fullmatch(r"[A-Z]+(_[A-Z]+)+|(\W*%[sd])+", value)
        case Evidence.CREDENTIAL:
            if len(value) < MIN_CREDENTIAL_CHARACTERS:
                return name.isupper() and len(value) >= 6 and not value.isalpha()
            if name.isupper() and not value.isupper() and not _repeats_name(name, value):
                return True
            return looks_random(value) or any(map(str.isdigit, value)) or not _could_be_name(value)
        case Evidence.HINT:
            is_variable = name.isupper() and name.endswith(("TOKEN", "_KEY"))
            minimum = MIN_CREDENTIAL_CHARACTERS if is_variable else MIN_RANDOM_CHARACTERS
            is_token = re.fullmatch(r"(?:[\w.~+/=|:%-]|\\/)+", value, re.ASCII) is not None
            return len(value) >= minimum and is_token and looks_random(value) and not _SNAKE_CASE.fullmatch(value)


def _repeats_name(name: str, value: str) -> bool:
    """Says whether a constant holds the name of a field or a header, as `API_KEY = "x-api-key"` does."""
    words = re.split("[-_]", value.lower())
    return len(words) > 1 and _could_be_name(value) and len(set(words) & set(name.lower().split("_"))) > 1


def _could_be_name(value: str) -> bool:
    return is_made_of_words(value) or re.fullmatch(r"[a-z_.-]+|[A-Z_]+", value) is not None
