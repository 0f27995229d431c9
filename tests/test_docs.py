import pkgutil
import re
import runpy

import pytest

from tests.agents import matrix
from tests.released.interface import PUBLIC_MODULES, PUBLIC_NAMES
from tests.support.needs import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "bridges" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_provider_table_is_that_of_the_rows():
    script = runpy.run_path(str(ROOT / "docs" / "provider_table.py"))
    assert script["updated_page"]() == script["PAGE"].read_text("utf-8"), "run docs/provider_table.py"


def test_the_table_of_coding_agents_is_that_of_their_tests():
    assert matrix.updated_page() == matrix.PAGE.read_text("utf-8"), "run python -m tests.agents.matrix"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_files_that_a_page_names_exist(page):
    paths = re.findall(r"`((?:gateway|agent|adapters|bridges|tests|benchmarks)/[a-z_/.-]*)`", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_page_of_the_python_interface_lists_what_is_promised():
    page = (ROOT / "docs" / "python-api.md").read_text("utf-8")
    promised = {*PUBLIC_MODULES, *(part for name in PUBLIC_NAMES for part in name.split(":"))}
    assert [name for name in promised if name not in page] == []
    for name in re.findall(r"`((?:gateway|agent|adapters)\.[\w.]+)`", page):
        pkgutil.resolve_name(name)
