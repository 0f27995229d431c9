"""This module times the detectors on real code, and on texts that are made to be slow."""

import gc
import time
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.privacy.scanning import Scan
from gateway.config.privacy import PATTERN_KINDS
from gateway.privacy.detectors import find_values
from tests.support.made_up_keys import PREFIXED_FORMATS, make_key

MIN_SECRETS_MB_A_SECOND = 20
_GROWTH = 4

_BEGIN = "-----BEGIN " + "PRIVATE KEY-----"
_END = _BEGIN.replace("BEGIN", "END")
# Each of these is repeated to fill a text. They are near misses, dense hits, and runs with no end.
_HOSTILE_UNITS = (
    *("a", "1", " ", "\\", "\n", "é", "\\u0041", "pw=", "pw=a ", "key_", "key:", "KEY\n", "password=", 'password="'),
    *("pw=a1b2 ", "token" + " " * 400, "sk-", "eyJ", "AKIA", "sk-aaaaaa ", "Bearer ", "Basic aaaaaaaa ", " -pa"),
    *("://a:", "://a:" + "b/" * 2000, "a:b@c:11", "@a", _BEGIN, _END, f"{_BEGIN}\n" + "a " * 200, "\n" * 9000 + _END),
    *("a@", "a@a.", "a@a.a", "a.", "a@b.co ", "a" * 120 + "@b.co/", "a@" + "a." * 130),
    *("1 ", "1-", "1.", "+1 ", "(1)", "1234 ", "1234567, ", "+99 12 34 56 78 90 12 34, ", "099 999 999, "),
    *("4111111111111112 ", "123-45-6789 ", "123456789 ", "DE00", "DE00 ", "1.1.1.1 ", "1:", "1::", "a:b:", "2001::1 "),
)


class Timing(NamedTuple):
    seconds: float
    longest_step_seconds: float


def report(code: str, hostile_characters: int) -> None:
    """Prints the speed of each kind's detectors, in this process."""
    # A full garbage collection of the benchmark's own objects would count as a step of the scan.
    gc.freeze()
    hostile = {ascii(unit[:24]): unit for unit in _HOSTILE_UNITS} | {"pieces of keys": _mix_pieces_of_keys()}
    columns = [
        "Kind",
        "Code, MB/s",
        "Worst text, MB/s",
        "That text repeats",
        f"{_GROWTH} times as long",
        "Longest step",
    ]
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for kind in PATTERN_KINDS:
        _time(kind, code[:1000])
        timings = {name: _time(kind, _fill(unit, hostile_characters)) for name, unit in hostile.items()}
        worst = max(timings, key=lambda name: timings[name].seconds)
        short = _time(kind, _fill(hostile[worst], hostile_characters))
        long = _time(kind, _fill(hostile[worst], hostile_characters * _GROWTH))
        cells = [
            kind,
            f"{len(code) / 1e6 / _time(kind, code).seconds:.0f}",
            f"{hostile_characters / 1e6 / short.seconds:.2f}",
            f"`{worst}`",
            f"{long.seconds / short.seconds:.1f} times",
            f"{max(timing.longest_step_seconds for timing in timings.values()) * 1000:.1f} ms",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def report_route(code: str, scan: Scan, rounds: int) -> None:
    """Prints the speed that a client sees, with both ends' work on JSON. `scan` asks for secrets alone."""
    seconds = []
    for number in range(rounds):
        # The server remembers a text that it has scanned, so each round sends another.
        text = f"{number}\n{code}"
        began = time.perf_counter()
        scan(text)
        seconds.append(time.perf_counter() - began)
    speed = len(code) / 1e6 / median(seconds)
    verdict = "" if speed >= MIN_SECRETS_MB_A_SECOND else " **short**"
    print(f"\nSecrets in {len(code) / 1e6:.1f} MB of code, through `POST /privacy/scan`: {speed:.0f} MB/s{verdict}")


def _mix_pieces_of_keys() -> str:
    """Returns the starts of keys in a random order, which gives the search's automaton the most states."""
    random = Random(0)
    starts = [make_key(name, random) for name in PREFIXED_FORMATS]
    return "".join(random.choice(starts)[: random.randint(2, 9)] for _ in range(20_000))


def _fill(unit: str, characters: int) -> str:
    return (unit * (characters // len(unit) + 1))[:characters]


def _time(kind: str, text: str) -> Timing:
    """Returns the CPU time of a scan, and the longest time in which it could not have been stopped."""
    began = last = time.thread_time()
    longest = 0.0

    def checkpoint() -> None:
        nonlocal last, longest
        now = time.thread_time()
        longest = max(longest, now - last)
        last = now

    find_values(text, [kind], checkpoint)
    checkpoint()
    # Windows counts CPU time in steps that are longer than a short scan.
    return Timing(max(last - began, 1e-6), longest)
