"""This module replaces the values of one request by their placeholders, wherever in it they stand.

A value that is found in one text is also replaced in all the others. A password, say, is known by the assignment in a
file, but a model's earlier reply may repeat it in a plain sentence.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from adapters import jsontext
from gateway.privacy.findings import KINDS, Finding, merge_overlaps
from gateway.privacy.literals import LiteralSearch
from gateway.privacy.placeholders import PATTERN, PREFIX
from gateway.privacy.scanner import Scanner, check_count
from gateway.privacy.texts import Text
from gateway.privacy.threads import Checkpoint

MIN_REPEATED_CHARACTERS = 3
MIN_REPEATED_SECRET_CHARACTERS = 6
MIN_UNMISTAKABLE_CHARACTERS = 12
"""A value of this length is no ordinary word, and no part of one."""
MAX_REPEATED_CHARACTERS = 4096
_LOOKALIKE = Finding("text", 0, 0)
"""This stands for a text that is one of the request's own placeholders already."""
_ESCAPABLE = re.compile(r"[^A-Za-z0-9 _.@:-]")
"""Some writer of JSON or other may escape any of these characters."""


class Replacement:
    """This class holds the values that one request's texts have, and rewrites each text. Its methods block."""

    def __init__(
        self,
        findings_by_text: Mapping[Text, Sequence[Finding]],
        scanner: Scanner,
        make_placeholder: Callable[[str, str], str],
        checkpoint: Checkpoint,
    ) -> None:
        """`make_placeholder` takes a kind and a value."""
        self.values: dict[str, str] = {}
        """This table holds the real value of each placeholder. It lasts only as long as the request."""
        self._findings_by_text = findings_by_text
        self._scanner = scanner
        self._make_placeholder = make_placeholder
        self._checkpoint = checkpoint
        self._counted: dict[str, str] = {}
        """This table holds the kind of each value that has been replaced, but no further line of a value."""
        self._first_findings: dict[str, Finding] = {}
        """The first finding of a value decides its kind, so that the value has one placeholder."""
        for text, findings in findings_by_text.items():
            for finding in merge_overlaps(findings):
                checkpoint()
                self._first_findings.setdefault(text.content[finding.start : finding.end], finding)
        self._placeholders = {
            value: self._add_value(first.kind, value) for value, first in self._first_findings.items()
        }

        repeated = [value for value, first in self._first_findings.items() if _is_worth_repeating(first.kind, value)]
        for value in list(repeated):
            escaped = jsontext.to_text(value)[1:-1]
            if escaped not in self._first_findings:
                self._first_findings[escaped] = self._first_findings[value]
                repeated.append(escaped)
        long_values = [value for value in repeated if len(value) >= MIN_UNMISTAKABLE_CHARACTERS]
        short_values = [value for value in repeated if len(value) < MIN_UNMISTAKABLE_CHARACTERS]
        self._searches = (
            LiteralSearch.for_values(long_values, checkpoint, whole_words=False),
            LiteralSearch.for_values(short_values, checkpoint, whole_words=True),
        )
        self._repeated = repeated
        self._repeats: dict[str, list[Finding]] = {}
        self._repeat_count = 0

    @property
    def counts(self) -> dict[str, int]:
        """Return how many distinct values of each kind have been replaced."""
        counts = Counter(self._counted.values())
        return {kind: counts[kind] for kind in KINDS if counts[kind]}

    def may_occur_in(self, encoded: bytes) -> bool:
        """Return False only if no value stands in some JSON. Asking is far quicker than visiting the JSON's texts."""
        return self._plain_parts.occurs_in(encoded)

    @cached_property
    def _plain_parts(self) -> LiteralSearch:
        """Return a search for the longest part of each value that no JSON escapes."""
        parts = {max(_ESCAPABLE.split(value), key=len) for value in [*self._repeated, PREFIX]}
        return LiteralSearch.for_values(parts, self._checkpoint, whole_words=False)

    def find_all(self, text: Text) -> list[Finding]:
        """Return, in order, all that is to be replaced in a text."""
        if text.content not in self._repeats:
            repeats = list(self._find_repeats(text.content))
            self._repeats[text.content] = self._scanner.without_allowed(text.content, repeats, self._checkpoint)
        return merge_overlaps([*self._findings_by_text.get(text, ()), *self._repeats[text.content]])

    def rewrite(self, text: Text) -> str:
        """Return the text with placeholders, or the same object if it has nothing to hide."""
        self._checkpoint()
        content = text.content
        pieces = []
        position = 0
        for finding in self.find_all(text):
            self._checkpoint()
            pieces.append(content[position : finding.start])
            pieces.append(self._replace_value(text, finding))
            position = finding.end
        return "".join([*pieces, content[position:]]) if pieces else content

    def _find_repeats(self, content: str) -> Iterator[Finding]:
        for start, end in self._find_spans(content):
            self._repeat_count += 1
            check_count(self._repeat_count)
            first = self._first_findings.get(content[start:end], _LOOKALIKE)
            yield first._replace(start=start, end=end)

    def _find_spans(self, content: str) -> Iterator[tuple[int, int]]:
        """Yield where the text has any of the request's values or placeholders."""
        for search in self._searches:
            yield from search.find(content, self._checkpoint)
        for match in PATTERN.finditer(content):
            self._checkpoint()
            if match[0] in self.values:
                yield match.span()

    def _replace_value(self, text: Text, finding: Finding) -> str:
        value = text.content[finding.start : finding.end]
        if value in self.values:
            # In reasoning, a placeholder is the model's own word for the value. Anywhere else it only looks like one,
            # and is hidden in its turn so that it does not come back as the value.
            return value if text.is_reasoning else self._add_value(_LOOKALIKE.kind, value)
        first = self._first_findings.get(value, finding)
        if not first.is_continuation:
            self._counted[value] = first.kind
        if value not in self._placeholders:
            self._placeholders[value] = self._add_value(first.kind, value)
        return self._placeholders[value]

    def _add_value(self, kind: str, value: str) -> str:
        """Return the value's placeholder, and note what that stands for."""
        self._checkpoint()
        placeholder = self._make_placeholder(kind, value)
        if self.values.setdefault(placeholder, value) != value:
            raise ValueError("Two values have the same placeholder.")
        return placeholder


def _is_worth_repeating(kind: str, value: str) -> bool:
    """Return whether to look for a value in other texts. A password such as `postgres` is also an ordinary word."""
    if not MIN_REPEATED_CHARACTERS <= len(value) <= MAX_REPEATED_CHARACTERS:
        return False
    if kind != "secrets" or len(value) >= MIN_UNMISTAKABLE_CHARACTERS:
        return True
    is_plain_word = value.isalpha() and value in (value.lower(), value.upper(), value.title())
    return len(value) >= MIN_REPEATED_SECRET_CHARACTERS and not is_plain_word
