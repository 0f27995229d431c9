import pkgutil
import re
import runpy

import pytest

from adapters.local.settings import read_settings as read_local_settings
from gateway.config.settings import load_settings
from gateway.config.variables import Variables
from tests.agents import matrix
from tests.released.interface import PUBLIC_MODULES, PUBLIC_NAMES
from tests.support.needs import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "bridges" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
VARIABLES_FOR_CHILD_PROCESSES = {"HOBGATE_SHARED_MEMORY", "HOBGATE_SMALL_MODEL", "HOBGATE_COMPRESSION_THRESHOLD"}
"""Hobgate sets these for the programs that it starts, so they are no settings."""


def test_the_provider_table_is_that_of_the_rows():
    script = runpy.run_path(str(ROOT / "docs" / "provider_table.py"))
    assert script["updated_page"]() == script["PAGE"].read_text("utf-8"), "run docs/provider_table.py"


def test_the_pages_of_settings_and_commands_are_those_of_the_code():
    script = runpy.run_path(str(ROOT / "docs" / "reference_pages.py"))
    for page in script["PAGES"]:
        assert script["updated_page"](page) == page.read_text("utf-8"), "run docs/reference_pages.py"


def test_every_variable_that_the_code_names_is_on_the_page_of_settings():
    named = set()
    for package in ("gateway", "agent", "adapters", "bridges"):
        for source in (ROOT / package).rglob("*.py"):
            named.update(re.findall(r"\bHOBGATE_[A-Z_]*[A-Z]\b", source.read_text("utf-8")))
    assert named - VARIABLES_FOR_CHILD_PROCESSES <= documented_variables()


def test_every_variable_that_is_made_from_a_key_is_on_the_page_of_settings(tmp_path, monkeypatch):
    asked_for = set()

    def note_absent(_variables, name):
        asked_for.add(name)
        return False

    monkeypatch.setattr(Variables, "__contains__", note_absent)
    read_local_settings(load_settings(environ={"HOBGATE_HOME": str(tmp_path)}).variables)
    assert {"HOBGATE_CACHE_MAX_MB", "HOBGATE_THREADS"} <= asked_for <= documented_variables()


def documented_variables():
    return set(re.findall(r"`([A-Z_]+)`", (ROOT / "docs" / "settings.md").read_text("utf-8")))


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
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## The Python interface")[2]
    promised = {*PUBLIC_MODULES, *(part for name in PUBLIC_NAMES for part in name.split(":"))}
    assert [name for name in promised if name not in page] == []
    for name in re.findall(r"`((?:gateway|agent|adapters)\.[\w.]+)`", page):
        pkgutil.resolve_name(name)
