"""A document's text comes in reading order, with each value under its column's name, and with nothing left out."""

import io
import re
import zipfile

import pytest

from bridges.work.documents import convert
from tests.support import documents

ROWS = [("Part", "Use", "Price"), ("Valve", "hot | cold", "12"), ("Tap", "cold", "7")]
TABLE = "| Part | Use | Price |\n| --- | --- | --- |\n| Valve | hot \\| cold | 12 |\n| Tap | cold | 7 |"


@pytest.fixture
def read(tmp_path):
    """Convert a file in this process, which is quicker than a worker for each of many layouts."""

    def read(name, data):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return convert(str(tmp_path / name))[0]

    return read


def with_footnote(data, text):
    """Add a footnote to a Word file, which python-docx cannot do."""
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    note = f'<w:footnotes {namespace}><w:footnote w:id="2"><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:footnote>'
    reference = b'<w:p><w:r><w:footnoteReference w:id="2"/></w:r></w:p><w:sectPr'
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<w:sectPr", reference))
        new.writestr("word/footnotes.xml", note + "</w:footnotes>")
    return saved.getvalue()


def test_a_word_file_keeps_its_bars_headers_footers_and_notes(agent):
    def add_margins(document):
        section = document.sections[0]
        section.header.paragraphs[0].text = "Acme\tConfidential"
        section.first_page_header.add_table(1, 1, 10**6).cell(0, 0).text = "Draft 7"
        section.footer.paragraphs[0].text = "Valid until May"
        document.add_comment(document.add_paragraph("Prices are net.").runs, "Check the tax")

    agent.write("a.docx", with_footnote(documents.word_table(*ROWS, edit=add_margins), "Brass only"))
    text = agent.result("read_local_file", path="a.docx")
    assert text.startswith(f"Page header: Acme Confidential\n\nPage header: Draft 7\n\n{TABLE}\n")
    assert text.endswith("Page footer: Valid until May")
    assert "Brass only" in text
    assert "Check the tax" in text


@pytest.mark.parametrize(("name", "make"), [("a.pptx", documents.slide_table), ("a.html", documents.html_table)])
def test_a_bar_stays_in_its_cell(read, name, make):
    assert read(name, make(*ROWS)).endswith(TABLE)


def test_a_cell_merged_down_in_word_is_in_each_of_its_rows(read):
    def merge(document):
        document.tables[0].cell(1, 0).merge(document.tables[0].cell(2, 0))

    data = documents.word_table(("Region", "Sales"), ("North", "10"), ("", "20"), edit=merge)
    assert read("a.docx", data).endswith("| North | 10 |\n| North | 20 |")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (
            "<tr><th rowspan=2>Shop<th colspan=2>2024<tr><th>Q1<th>Q2<tr><td>A<td>1<td>2<tr><td colspan=2>All<td>2",
            "| Shop | 2024 Q1 | 2024 Q2 |\n| --- | --- | --- |\n| A | 1 | 2 |\n| All | | 2 |",
        ),
        (
            "<caption>Stock</caption><tr><td colspan=2>In May<tr><td>a<td>b<tr><td>1<br>2<td><code>x|y</code>",
            "Stock\n\nIn May\n\n| a | b |\n| --- | --- |\n| 1 2 | `x\\|y` |",
        ),
        (
            "<tr><td>a<td>b<tr><td><table><tr><td>x</td><td>y</td></tr></table><td>2",
            "| a | b |\n| --- | --- |\n| x, y; | 2 |",
        ),
        (f"<tr><td>Menu<td>{documents.html_table(*ROWS)}", f"Menu\n\n{TABLE}"),
        ("<tr><td rowspan=999999999 colspan=x>a<td>b<tr><td>c", "| a | b |\n| --- | --- |\n| a | c |"),
        ("<tr>Staff<th>Name<td>Ann<tr><th>Age<td>3", "Staff\n\n| | |\n| --- | --- |\n| Name | Ann |\n| Age | 3 |"),
        (
            "<tr><td rowspan=2>Shop<td colspan=2>2024<tr><td>Q1<td>Q2<tr><td>A<td>10<sup>6</sup><td>m<sup>2</sup>",
            "| Shop | 2024 Q1 | 2024 Q2 |\n| --- | --- | --- |\n| A | 10^6 | m2 |",
        ),
    ],
    ids=["merged", "titles", "nested", "layout", "bad spans", "names and values", "as in Word"],
)
def test_an_html_table_becomes_a_plain_grid(read, markup, expected):
    assert re.sub(" +", " ", read("a.html", f"<table>{markup}</table>")) == expected


@pytest.mark.parametrize(("label", "codec", "text"), [("iso-8859-1", "cp1252", "€5"), ("shift_jis", "cp932", "①東京")])
def test_a_declared_encoding_is_read_as_a_browser_reads_it(read, label, codec, text):
    assert read("a.html", f'<meta charset="{label}"><p>{text}'.encode(codec)) == text


def prose(x, y, first, count=6):
    """Return a column's lines, which are numbered in reading order."""
    return [(x, y + 12 * line, f"and line{first + line} goes on. So it does") for line in range(count)]


def table(xs, y, rows=ROWS):
    return [(x, y + 12 * number, text) for number, row in enumerate(rows) for x, text in zip(xs, row, strict=True)]


def reading_order(text):
    """Return the numbers of the lines of prose, and `table` where the whole table stands."""
    found = re.findall(r"line(\d+)|TABLE", text.replace(TABLE, "TABLE"))
    return [int(number) if number else "table" for number in found]


def test_a_page_with_two_columns_and_a_table_is_read_column_by_column(agent):
    title = (200, 60, "A title that runs over both of the columns")
    above = [*prose(60, 100, 0), *prose(320, 100, 6)]
    below = [*prose(60, 300, 12), *prose(320, 300, 18)]
    agent.write("a.pdf", documents.laid_out_pdf(title, *above, *table((60, 200, 400), 220), *below))
    text = agent.result("read_local_file", path="a.pdf")
    assert text.startswith(title[2])
    assert reading_order(text) == [*range(12), "table", *range(12, 24)]


LAYOUTS = {
    "in the left column": ([*prose(60, 100, 0), *table((60, 130, 230), 184), *prose(320, 100, 6, 12)], None, 6, 18),
    "in the right column": ([*prose(60, 100, 0, 12), *prose(320, 105, 12), *table((320, 390, 490), 190)], None, 18, 18),
    "alone in its column": ([*prose(60, 100, 0, 12), *table((320, 390, 490), 124)], None, 12, 12),
    "under one column": ([*prose(60, 100, 0), *table((60, 200, 400), 200)], None, 6, 6),
    "above the columns": ([*table((60, 290, 450), 60), *prose(60, 120, 0), *prose(320, 120, 6)], None, 0, 12),
    "under three columns": (
        [*prose(40, 100, 0), *prose(220, 100, 6), *prose(400, 100, 12), *table((40, 220, 400), 200)],
        None,
        18,
        18,
    ),
    "ruled": (
        [*prose(60, 100, 0), *prose(320, 100, 6), *table((64, 204, 404), 209)],
        ((60, 200, 400, 500), (200, 212, 224, 236)),
        12,
        12,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_among_columns_is_whole_and_in_its_place(read, layout):
    texts, grid, lines_before, line_count = LAYOUTS[layout]
    text = read("a.pdf", documents.laid_out_pdf(*texts, grid=grid))
    assert reading_order(text) == [*range(lines_before), "table", *range(lines_before, line_count)]


def test_a_table_with_no_rules_and_an_empty_cell_keeps_its_rows(read):
    rows = [("Part", "Qty", "Price"), ("Valve", "", "12"), ("Tap", "3", "7")]
    text = read("a.pdf", documents.laid_out_pdf(*prose(60, 100, 0), *table((100, 140, 170), 184, rows)))
    assert text.endswith("| Valve |  | 12 |\n| Tap | 3 | 7 |")


def test_a_table_with_wordy_cells_is_not_taken_for_columns(read):
    rows = [(f"Repair of pump {n} in the hall", f"Done on the spot by team {n}", f"{n}0") for n in range(1, 9)]
    text = read("a.pdf", documents.laid_out_pdf(*table((60, 260, 480), 100, [("Work", "Note", "Sum"), *rows])))
    assert re.search(r"pump 3 in the hall.*team 3.*30", text)
