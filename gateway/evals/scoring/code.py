"""Runs a model's code against tests, in the sandbox."""

import ast
import re
import secrets

from msgspec import Struct

from gateway.evals.context import EvalContext
from gateway.evals.types import Score

_BLOCK = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)


class Tests(Struct, forbid_unknown_fields=True):
    tests: str
    prefix: str = ""
    """The start of the program, which the reply may go on from, or write again."""


async def run_tests(bench: EvalContext, reply: str, wanted: Tests) -> Score:
    code, ending = extract_code(reply), secrets.token_hex(8)
    is_body = code.lstrip("\n")[:1] in (" ", "\t")
    start = wanted.prefix if is_body else _standing_alone(wanted.prefix)
    # The reply's own main block must not run, and its leaving early is no pass.
    program = f"__name__ = 'solution'\nexec({start + code!r})\nexec({wanted.tests!r})\nprint({ending!r})\n"
    status, output = await bench.run_python(program)
    passed = status == 0 and ending in output
    return Score.of(
        passed, None if passed else output.strip().rpartition("\n")[2][:300] or "It ended before the tests."
    )


def extract_code(reply: str) -> str:
    """The blocks that define something, or else the first, or else the whole reply."""
    blocks: list[str] = _BLOCK.findall(reply)
    defining = [block for block in blocks if re.search(r"^(def|class|import|from) ", block, re.MULTILINE)]
    return "\n".join(defining or blocks[:1] or [reply])


def _standing_alone(prefix: str) -> str:
    """For its imports and helpers. A function with no body yet is given one."""
    try:
        ast.parse(prefix)
    except (SyntaxError, ValueError):
        return f"{prefix.rstrip()}\n    pass\n"
    return f"{prefix}\n"
