import re
import runpy

import pytest

from tests.support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "bridges" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_provider_table_is_that_of_the_rows():
    script = runpy.run_path(str(ROOT / "docs" / "provider_table.py"))
    assert script["updated_page"]() == script["PAGE"].read_text("utf-8"), "run docs/provider_table.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
