"""Small documents, made as their programs would save them."""

import io

import docx
import matplotlib
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from tests.support.needs import require_module

openpyxl = require_module("openpyxl")
pptx = require_module("pptx")


def _saved(document, *arguments):
    document.save(saved := io.BytesIO(), *arguments)
    return saved.getvalue()


def pdf(*pages):
    """An empty text makes a page that is only a picture."""
    with PdfPages(saved := io.BytesIO()) as document:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text) if text else figure.figimage([[0, 1] * 50] * 50)
            document.savefig(figure)
    return saved.getvalue()


def word(text):
    (document := docx.Document()).add_paragraph(text)
    return _saved(document)


def slides(text):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = text
    return _saved(deck)


def workbook(*rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return _saved(book)


def png(colour="red"):
    return _saved(Image.new("RGB", (40, 30), colour), "PNG")


def laid_out_pdf(*texts, grid=None):
    """Return a page with each `(x, y, text)` on it, in points from the top left. `grid` is the `(xs, ys)` of rules."""
    figure = Figure((8.5, 11))
    for x, y, text in texts:
        figure.text(x / 612, 1 - y / 792, text, fontsize=9)
    if grid:
        xs, ys = [x / 612 for x in grid[0]], [1 - y / 792 for y in grid[1]]
        for x in xs:
            figure.add_artist(Line2D([x, x], [ys[0], ys[-1]]))
        for y in ys:
            figure.add_artist(Line2D([xs[0], xs[-1]], [y, y]))
    saved = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(saved, format="pdf")
    return saved.getvalue()


def _fill(table, rows):
    for row_number, row in enumerate(rows):
        for column, text in enumerate(row):
            table.cell(row_number, column).text = text


def word_table(*rows, edit=None):
    """Return a Word file with one table. `edit` is called with the document before it is saved."""
    document = docx.Document()
    _fill(document.add_table(len(rows), len(rows[0])), rows)
    if edit:
        edit(document)
    return _saved(document)


def slide_table(*rows):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    _fill(slide.shapes.add_table(len(rows), len(rows[0]), 0, 0, 10**6, 10**6).table, rows)
    return _saved(deck)


def html_table(*rows):
    """Return a table that leaves out its end tags, as HTML allows."""
    return "<table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows) + "</table>"
