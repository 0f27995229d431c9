"""Runs the examples of the README and the guides. `blocks.py` says how a page marks them."""

import shutil
import sys
import tempfile

import pytest

from tests.agents.conftest import PROGRAMS
from tests.agents.sandbox import Sandbox
from tests.manual.blocks import find_missing_line, read_blocks
from tests.manual.reader import follow
from tests.support.needs import ROOT, require

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
REQUESTS_TO_OPENAI = {"secrets": 1, "tests": 1}
"""A shut gate and a replay send nothing, so each of these guides sends one request. The other pages send none."""
PASSWORD = "Harbour-7x"


@pytest.fixture(scope="module")
def sandbox(models_dir):
    bwrap = shutil.which("bwrap")
    require(sys.platform == "linux" and bwrap, "needs bubblewrap, to give the examples a network of their own")
    require(shutil.which("curl"), "needs curl")
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(bwrap, folder, PROGRAMS, readable=[models_dir.resolve()])
        yield sandbox
        sandbox.stop()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_give_what_the_page_promises(sandbox, models_dir, page):
    blocks = read_blocks(page.read_text("utf-8"))
    assert blocks[-1].promised, "The page must end in a result that the reader can see."
    if any("hobgate launch" in block.code for block in blocks):
        require((PROGRAMS / "claude").exists(), "needs the coding agents: run .ci/install-agents")
    sent = sandbox.call(follow, page, models_dir.resolve())
    assert len(sent) == REQUESTS_TO_OPENAI.get(page.stem, 0)
    assert PASSWORD not in "".join(sent)


@pytest.mark.parametrize(
    "markdown",
    [
        "```python\nprint(1)\n```",
        "```text\nNo command printed this.\n```",
        "<!-- not run -->\n```sh\ntrue\n```",
        "<!-- not run: a reason -->\n```sh\ntrue\n```\n```text\nNothing checks this.\n```",
        "- A list\n  ```sh\n  true\n  ```",
    ],
)
def test_no_block_is_passed_over_without_a_reason(markdown):
    with pytest.raises(ValueError, match="block"):
        read_blocks(markdown)


def test_promised_lines_must_be_printed_whole_and_in_order():
    output = "one   1\nnoise\ntwo 2\n"
    assert find_missing_line("one …\ntwo 2", output) is None
    assert find_missing_line("two 2\none 1", output) == "one 1"
    assert find_missing_line("one", output) == "one"
