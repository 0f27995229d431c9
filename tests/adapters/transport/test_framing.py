"""This module tests the splitting of streams into lines and server-sent events."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from adapters.transport.framing import Lines, ServerSentEvents

LINE = st.text(st.sampled_from('ab :{"é\u2028\u2029\x85\x0b\x0c😀'), max_size=8).map(str.encode)
ENDING = st.sampled_from([b"\n", b"\r\n", b"\r"])
CUTS = st.lists(st.integers(0, 200))


def read(framing, data, cuts):
    pieces = (data[start:end] for start, end in pairwise([0, *sorted(cuts), None]))
    return [frame for piece in pieces for frame in framing.feed(piece)] + framing.end()


@given(st.lists(LINE), ENDING, CUTS)
def test_no_split_of_the_bytes_changes_the_lines(lines, ending, cuts):
    assert read(Lines(), b"".join(line + ending for line in lines), cuts) == lines


@given(st.lists(st.lists(LINE, min_size=1, max_size=3)), ENDING, CUTS, st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_no_split_of_the_bytes_changes_the_events(events, ending, cuts, mark):
    lines = [line for event in events for line in (*(b"data: " + part for part in event), b": ping", b"id: 1", b"")]
    data = mark + ending.join(lines)
    assert read(ServerSentEvents(), data, cuts) == [b"\n".join(event) for event in events]
