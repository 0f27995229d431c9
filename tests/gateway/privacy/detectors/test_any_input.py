"""These tests hold the detectors to what they promise for every text."""

import json
import subprocess
import sys
from random import Random

import pytest

from gateway.privacy.detectors import find_values
from gateway.privacy.detectors.scanner import MAX_STEP_CHARACTERS
from gateway.privacy.findings import KINDS
from tests.support.made_up_keys import make_key, make_private_key

KEY = make_key("github", Random(1))
KEY_LINES = make_private_key(Random(1))[0]
VALUES = [KEY, "ann@example.com", "+44 20 7946 0958", "4111 1111 1111 1111", "536-90-4399", "203.0.113.7"]
PIECES = [
    *VALUES,
    *KEY_LINES[:2],
    KEY_LINES[-1],
    *("password", "API_KEY=", "password: ", "token", "Bearer ", "Basic ", "://", "curl -u ", "mysql -p", "tiger42"),
    *("phone ", "DE89", "2001:db8::", "%40", "%20", ":AA", "12345678", "\r\n", "\x1b[0m", "\\u", "\\n"),
    *"\n\t \"'`\\:=@./+-(),;&<>nu0é→😀\ud800\u2028\x00",
]


def find(text, kinds=KINDS):
    return find_values(text, kinds, lambda: None)


def make_texts(count):
    random = Random(7)
    return ["".join(random.choices(PIECES, k=random.randint(1, 14))) for _ in range(count)]


def test_a_finding_lies_in_the_text_and_holds_no_line_break():
    for text in make_texts(3000):
        for finding in find(text):
            assert 0 <= finding.start < finding.end <= len(text), ascii(text)
            value = text[finding.start : finding.end]
            assert value.splitlines() == [value], ascii(text)


def test_json_keeps_its_form_and_its_lines_when_a_finding_is_replaced():
    for text in make_texts(3000):
        document = json.dumps([text, "next"])
        for finding in find(document):
            replaced = json.loads(f"{document[: finding.start]}X{document[finding.end :]}")
            assert (replaced[0].count("\n"), replaced[1]) == (text.count("\n"), "next"), document


@pytest.mark.parametrize("value", VALUES)
def test_a_value_is_found_across_the_end_of_a_step(value):
    for start in range(MAX_STEP_CHARACTERS - len(value) - 1, MAX_STEP_CHARACTERS + 2):
        found = find("\ud800" * (start - 1) + f" {value} ")
        assert [(finding.start, finding.end) for finding in found] == [(start, start + len(value))]


@pytest.mark.parametrize("form", ["password={}", 'token = "{}"', "Bearer {}", KEY_LINES[0] + "\n{}\n"])
def test_a_value_longer_than_a_step_is_found_whole(form):
    value = make_key("mistral", Random(2)) * 2000
    text = form.format(value)
    assert [text[finding.start : finding.end] for finding in find(text)] == [value]


@pytest.mark.parametrize("kind", ["secrets", "email", "phone", "card", "iban", "ssn", "ip"])
def test_the_checkpoint_can_end_a_scan_that_finds_nothing(kind):
    calls = iter(range(10))
    with pytest.raises(TimeoutError):

        def checkpoint():
            if next(calls, None) is None:
                raise TimeoutError

        find_values("word " * 100_000, [kind], checkpoint)


def test_only_the_kinds_that_were_asked_for_are_found():
    assert [finding.kind for finding in find(", ".join(VALUES), ["ssn", "name"])] == ["ssn"]


def test_secrets_alone_load_no_library_for_numbers():
    script = (
        "import sys; from gateway.privacy.detectors import find_values; find_values('a', ['secrets'], lambda: None);"
        "print({'phonenumbers', 'stdnum'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60).strip() == "set()"
