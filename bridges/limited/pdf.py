"""This module extracts the text of a PDF's pages, inside the limited worker."""

# A long line may run off its page. A provider would still read it, so a scan for secrets must too.
_EVERYWHERE = (-1e6, -1e6, 1e6, 1e6)


def read_pages(data: bytes, first_index: int, max_count: int) -> tuple[int, list[str]]:
    """Return the number of pages, and the texts of some. The message of a `ValueError` is about the file."""
    import pypdfium2  # The server imports this module too, and must not load the parser.

    try:
        with pypdfium2.PdfDocument(data) as document:
            indexes = range(first_index, min(first_index + max_count, len(document)))
            texts = [document[index].get_textpage().get_text_bounded(*_EVERYWHERE) for index in indexes]
            return len(document), [text.replace("\r\n", "\n").strip() for text in texts]
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise ValueError("has a password") from None
        raise ValueError("is damaged, or is not a PDF") from None
