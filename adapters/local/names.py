"""This module asks a local model's worker where people's names are."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing

from adapters.errors import ErrorCode, GatewayError
from adapters.local.model import LocalModel
from bridges.protocol import FindNames, Names

MIN_SCAN_TIMEOUT_SECONDS = 120
MIN_CHARACTERS_PER_SECOND = 100
"""A scan's timeout grows with its length at this rate, which allows for a slow machine that many callers share."""
_LETTER = re.compile(r"[^\W\d_]")
_SEARCHED_CHARACTERS = 100_000


def select_texts(texts: Sequence[str]) -> dict[int, str]:
    """Return the texts that have a letter, by their index, in a form that a line can carry. This can take long."""
    # A lone surrogate becomes one question mark, so the offsets stay as they are.
    return {index: text.encode(errors="replace").decode() for index, text in enumerate(texts) if _has_letter(text)}


async def scan(model: LocalModel, texts: dict[int, str]) -> list[tuple[int, int, int]]:
    """Return each name as its text's key, its start and its end. Cancelling this stops the worker's work."""
    await model.load()
    keys = list(texts)
    seconds = MIN_SCAN_TIMEOUT_SECONDS + sum(map(len, texts.values())) / MIN_CHARACTERS_PER_SECOND
    names = []
    try:
        async with asyncio.timeout(seconds), aclosing(model.answers(FindNames(0, list(texts.values())))) as answers:
            async for answer in answers:
                if isinstance(answer, Names):
                    names += [(keys[index], start, end) for index, start, end in answer.spans]
    except TimeoutError:
        message = f"{model.name} did not finish looking for names in {seconds:.0f} seconds. Try again later."
        raise GatewayError(ErrorCode.TIMEOUT, message, retry_after=30) from None
    return names


def _has_letter(text: str) -> bool:
    # A search holds the interpreter's lock, so a long text is searched in pieces to let the event loop run.
    starts = range(0, len(text), _SEARCHED_CHARACTERS)
    return any(_LETTER.search(text, start, start + _SEARCHED_CHARACTERS) for start in starts)
