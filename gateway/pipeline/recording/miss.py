"""This module explains a replay miss, by showing how the request differs from the most similar recording."""

import difflib
import json
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.pipeline.recording.index import RecordingIndex
from gateway.pipeline.recording.normalizer import to_match_key, without_tools

MAX_COMPARED_LINES = 5000
MAX_DIFF_LINES = 60
MAX_LINE_CHARACTERS = 150
MAX_REPORTED_FILES = 5
MAX_PROBLEM_CHARACTERS = 200
CONTEXT_LINES = 2

# A piece ends at an escaped line break or at the end of a sentence, or else at the greatest length.
_LINE_PIECE = re.compile(rf".{{1,{MAX_LINE_CHARACTERS}}}?(?:\\n|[.!?] |$)|.{{1,{MAX_LINE_CHARACTERS}}}")


def explain_miss(request: Json, index: RecordingIndex, *, by_agent: bool = False) -> GatewayError:
    """Return the error for a request that has no recording. This function blocks."""
    message = "No recording matches this request."
    for file, problem in islice(index.problems.items(), MAX_REPORTED_FILES):
        message += f" {file.relative_to(index.folder)} cannot be read: {problem[:MAX_PROBLEM_CHARACTERS]}."
    recorded_requests = index.requests
    if by_agent:
        # The tools are never why a request of the agent's misses, and they would hide the difference that is.
        request = without_tools(request)
        recorded_requests = {file: without_tools(recorded) for file, recorded in recorded_requests.items()}
    if recorded_requests:
        nearest = _find_nearest(request, recorded_requests)
        diff = _format_diff(recorded_requests[nearest], nearest.relative_to(index.folder).as_posix(), request)
        message += f" Record it with --record, or hide what varies with --mask. The nearest differs so:\n{diff}"
    else:
        message += f" There are none in {index.folder}. Make them with --record."
    return GatewayError(ErrorCode.FILE_NOT_FOUND, message, type="replay_miss")


def _find_nearest(request: Json, recorded_requests: Mapping[Path, Json]) -> Path:
    """Return the file whose request has the greatest share of its words in common with `request`."""
    words = _extract_words(request)

    def jaccard_similarity(file: Path) -> float:
        recorded_words = _extract_words(recorded_requests[file])
        return len(recorded_words & words) / len(recorded_words | words)

    return max(recorded_requests, key=jaccard_similarity)


def _extract_words(request: Json) -> set[str]:
    return set(re.findall(r"\w+", to_match_key(request)))


def _format_diff(recorded: Json, file_name: str, request: Json) -> str:
    """Return the beginning of a unified diff from the recorded request to this one, without its line numbers."""
    recorded_lines = _split_into_lines(recorded)
    request_lines = _split_into_lines(request)
    # difflib is slow on long lists, so it gets only a window that begins just before the first difference.
    first_difference = _find_first_difference(recorded_lines, request_lines)
    window = slice(max(first_difference - CONTEXT_LINES, 0), first_difference + MAX_COMPARED_LINES)
    diff = difflib.unified_diff(
        recorded_lines[window], request_lines[window], file_name, "this request", lineterm="", n=CONTEXT_LINES
    )
    lines = (line for line in diff if not line.startswith("@@"))
    return "\n".join(islice(lines, MAX_DIFF_LINES))


def _split_into_lines(request: Json) -> list[str]:
    """Return the request as lines of JSON. A long text is cut into sentences, so that the diff shows only a few."""
    lines = []
    for line in json.dumps(request, indent=1, sort_keys=True, ensure_ascii=False).split("\n"):
        if len(line) > MAX_LINE_CHARACTERS:
            lines += _LINE_PIECE.findall(line)
        else:
            lines.append(line)
    return lines


def _find_first_difference(first: list[str], second: list[str]) -> int:
    """Return the index of the first line that differs, or 0 if one list begins with the whole of the other."""
    for index, (first_line, second_line) in enumerate(zip(first, second, strict=False)):
        if first_line != second_line:
            return index
    return 0
