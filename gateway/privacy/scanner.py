"""This module finds the values to hide in one text: by their form, from the settings' lists, and by a model."""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from itertools import accumulate, islice
from typing import TypeAlias

from adapters.errors import GatewayError, invalid_input
from gateway.config.privacy import PrivacySettings
from gateway.config.redaction import MIN_SECRET_CHARACTERS
from gateway.privacy.cache import FindingCache, make_key
from gateway.privacy.detectors import find_values
from gateway.privacy.findings import Finding
from gateway.privacy.literals import LiteralSearch
from gateway.privacy.texts import Text
from gateway.privacy.threads import Checkpoint, run_in_thread

NameFinder: TypeAlias = Callable[[Sequence[str]], Awaitable[list[list[tuple[int, int]]]]]
"""This function returns, for each text, where people's names start and end in it."""

MAX_FINDINGS = 100_000
MAX_NAME_SCAN_SECONDS = 600
MAX_NAME_BATCH_CHARACTERS = 20_000
"""Each batch is remembered when it ends, so a client that gives up and tries again does not begin anew."""
MIN_WORDLIKE_KEY_CHARACTERS = 12
"""A shorter key of letters alone is a stand-in, such as `ollama` or `EMPTY`, and hiding it would only garble texts."""
_PRODUCTS_NAMED_LIKE_PEOPLE = ("Claude Code",)


class Scanner:
    """This class scans texts under one set of settings, and scans each only once. Creating it blocks."""

    def __init__(
        self, settings: PrivacySettings, held_keys: Iterable[str], find_names: NameFinder, checkpoint: Checkpoint
    ) -> None:
        """`held_keys` are the keys and passwords that Hobgate itself has, which are secrets whatever their form."""
        self._cache = FindingCache()
        self.clean_sections = FindingCache()
        """This cache has an empty entry for each whole message or tool in which nothing was found."""
        self._held_keys = LiteralSearch.for_values(filter(_is_real_key, held_keys), checkpoint, whole_words=False)
        self._terms = LiteralSearch.for_terms(settings.terms, checkpoint)
        self._allowed = LiteralSearch.for_terms([*settings.allow, *_PRODUCTS_NAMED_LIKE_PEOPLE], checkpoint)
        self._find_names = find_names

    def scan(self, text: Text, kinds: Collection[str], owner: str, checkpoint: Checkpoint) -> Sequence[Finding]:
        """Return all that is found in the text, except for people's names. This blocks."""
        key = make_key(f"{owner} {kinds} {text.label}", text.content.encode())
        remembered = self._cache.get(key)
        if remembered is not None:
            return remembered
        findings = _find_by_form(text, kinds, checkpoint)
        searches = {"terms": self._terms}
        if "secrets" in kinds:
            searches["secrets"] = self._held_keys
        for kind, search in searches.items():
            spans = islice(search.find(text.content, checkpoint), MAX_FINDINGS + 1)
            findings += [Finding(kind, start, end) for start, end in spans]
        check_count(len(findings))
        findings = self.without_allowed(text.content, findings, checkpoint)
        self._cache.put(key, findings)
        return findings

    async def scan_for_names(self, contents: Collection[str], owner: str) -> dict[str, Sequence[Finding]]:
        """Return the people's names in each text. Raise `GatewayError` if the model fails or takes too long."""
        names, batches = await run_in_thread(lambda checkpoint: self._recall_names(contents, owner, checkpoint))
        try:
            async with asyncio.timeout(MAX_NAME_SCAN_SECONDS):
                for batch in batches:
                    names |= await self._scan_batch_for_names(batch, owner)
        except TimeoutError:
            message = f"Finding names took over {MAX_NAME_SCAN_SECONDS} s, so nothing was sent. Send less at once."
            raise invalid_input(message) from None
        except GatewayError as error:
            raise error.reworded(f"The text cannot be scanned for names, so nothing was sent. {error}") from None
        return names

    def without_allowed(self, content: str, findings: list[Finding], checkpoint: Checkpoint) -> list[Finding]:
        """Return the findings, except for those that lie wholly inside something that the settings allow."""
        if not findings:
            return findings
        allowed = sorted(self._allowed.find(content, checkpoint))
        starts = [start for start, _ in allowed]
        furthest_ends = [0, *accumulate((end for _, end in allowed), max)]
        return [finding for finding in findings if finding.end > furthest_ends[bisect_right(starts, finding.start)]]

    def _recall_names(
        self, contents: Collection[str], owner: str, checkpoint: Checkpoint
    ) -> tuple[dict[str, Sequence[Finding]], list[list[str]]]:
        """Return the names in the texts that have been scanned before, and the other texts in batches."""
        names: dict[str, Sequence[Finding]] = {}
        batches: list[list[str]] = []
        room = 0
        for content in contents:
            checkpoint()
            remembered = self._cache.get(_make_name_key(content, owner))
            if remembered is not None:
                names[content] = remembered
                continue
            if len(content) > room:
                batches.append([])
                room = MAX_NAME_BATCH_CHARACTERS
            batches[-1].append(content)
            room -= len(content)
        return names, batches

    async def _scan_batch_for_names(self, batch: list[str], owner: str) -> dict[str, Sequence[Finding]]:
        spans_by_content = dict(zip(batch, await self._find_names(batch), strict=True))

        def remember(checkpoint: Checkpoint) -> dict[str, Sequence[Finding]]:
            names: dict[str, Sequence[Finding]] = {}
            for content, spans in spans_by_content.items():
                checkpoint()
                findings = [Finding("name", start, end) for start, end in spans]
                names[content] = self.without_allowed(content, findings, checkpoint)
                self._cache.put(_make_name_key(content, owner), names[content])
            return names

        return await run_in_thread(remember)


def check_count(count: int) -> None:
    """Raise `GatewayError` if a request has more findings than it is reasonable to keep in memory."""
    if count > MAX_FINDINGS:
        raise invalid_input(f"There are over {MAX_FINDINGS:,} values to hide, so nothing was sent. Send less at once.")


def _is_real_key(key: str) -> bool:
    return len(key) >= (MIN_WORDLIKE_KEY_CHARACTERS if key.isalpha() else MIN_SECRET_CHARACTERS)


def _make_name_key(content: str, owner: str) -> bytes:
    return make_key(f"{owner} names", content.encode())


def _find_by_form(text: Text, kinds: Collection[str], checkpoint: Checkpoint) -> list[Finding]:
    """Run the detectors. A field's value is shown to them after the field's name, as it would stand in a file."""
    if not text.label:
        return find_values(text.content, kinds, checkpoint)
    quote = "'" if '"' in text.content else '"'
    opening = f'"{text.label}": {quote}'
    findings = []
    for finding in find_values(opening + text.content + quote, kinds, checkpoint):
        start = max(finding.start - len(opening), 0)
        end = min(finding.end - len(opening), len(text.content))
        if start < end:
            findings.append(finding._replace(start=start, end=end))
    return findings
