"""Small documents, made as their programs would save them."""

import io

import docx
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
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


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return _saved(book)


def png(colour="red"):
    return _saved(Image.new("RGB", (40, 30), colour), "PNG")
