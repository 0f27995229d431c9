"""This module runs a model's Python code against tests, in the sandbox."""

import ast
import re
import secrets

from msgspec import Struct

from gateway.evals.context import EvalContext
from gateway.evals.types import Score

_CODE_BLOCK = re.compile(r"^[ \t]*```[^\n]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_DEFINITION = re.compile(r"^(def|class|import|from) ", re.MULTILINE)
_MAX_DETAIL_CHARACTERS = 300


class Tests(Struct, forbid_unknown_fields=True):
    """This is the value of a `python` check."""

    tests: str
    prefix: str = ""
    """The prefix is the start of the program. The reply may continue it, or write it again."""


async def run_tests(context: EvalContext, reply: str, tests: Tests) -> Score:
    """Run the code in the reply and then the tests. A failing score has the last line of the output as its detail."""
    code = extract_code(reply)
    is_function_body = code.lstrip("\n").startswith((" ", "\t"))
    prefix = tests.prefix if is_function_body else _complete_prefix(tests.prefix)
    # Setting __name__ keeps the reply's own main block from running. The marker shows that it did not exit early.
    end_marker = secrets.token_hex(8)
    program = f"__name__ = 'solution'\nexec({prefix + code!r})\nexec({tests.tests!r})\nprint({end_marker!r})\n"
    exit_status, output = await context.run_python(program)
    if exit_status == 0 and end_marker in output:
        return Score.pass_or_fail(True)
    last_line = output.strip().rpartition("\n")[2]
    return Score.pass_or_fail(False, last_line[:_MAX_DETAIL_CHARACTERS] or "It ended before the tests.")


def extract_code(reply: str) -> str:
    """Return the Markdown code blocks that define something, or else the first block, or else the whole reply."""
    blocks: list[str] = _CODE_BLOCK.findall(reply)
    if not blocks:
        return reply
    definitions = [block for block in blocks if _DEFINITION.search(block)]
    return "\n".join(definitions) if definitions else blocks[0]


def _complete_prefix(prefix: str) -> str:
    """Make the prefix valid Python by giving its last function a body, if that has none.

    A reply that writes the function again may still need the prefix's imports and other functions.
    """
    try:
        ast.parse(prefix)
    except (SyntaxError, ValueError):
        return f"{prefix.rstrip()}\n    pass\n"
    return f"{prefix}\n"
