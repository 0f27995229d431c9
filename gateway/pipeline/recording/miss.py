"""Says how a request differs from the recording that is most like it."""

import difflib
import json
import re
from itertools import islice

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.pipeline.recording.index import RecordingIndex
from gateway.pipeline.recording.normalizer import key_of

_MOST_COMPARED = 5000
_MOST_SHOWN = 60
_PIECE = re.compile(r".{1,150}?(?:\\n|[.!?] |$)|.{1,150}")


def miss(request: Json, shelf: RecordingIndex) -> GatewayError:
    """Blocks."""
    message, requests, words = "No recording matches this request.", shelf.requests, _words(request)
    for file, problem in islice(shelf.problems.items(), 5):
        message += f" {file.relative_to(shelf.folder)} cannot be read: {problem[:200]}."
    if requests:
        nearest = max(requests, key=lambda file: len((theirs := _words(requests[file])) & words) / len(theirs | words))
        name = nearest.relative_to(shelf.folder).as_posix()
        lines = difflib.unified_diff(
            *_apart(_lines(requests[nearest]), _lines(request)), name, "this request", lineterm="", n=2
        )
        shown = "\n".join(islice((line for line in lines if not line.startswith("@@")), _MOST_SHOWN))
        message += f" Record it with --record, or hide what varies with --mask. The nearest differs so:\n{shown}"
    else:
        message += f" There are none in {shelf.folder}. Make them with --record."
    return GatewayError(ErrorCode.FILE_NOT_FOUND, message, type="replay_miss")


def _words(request: Json) -> set[str]:
    return set(re.findall(r"\w+", key_of(request)))


def _lines(request: Json) -> list[str]:
    """A long text is cut into sentences, so that only those that differ are shown."""
    lines = json.dumps(request, indent=1, sort_keys=True, ensure_ascii=False).split("\n")
    return [piece for line in lines for piece in (_PIECE.findall(line) if len(line) > 150 else [line])]


def _apart(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """From just before the first difference. difflib is slow on long lists."""
    same = next((n for n, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), 0)
    window = slice(max(same - 2, 0), same + _MOST_COMPARED)
    return first[window], second[window]
