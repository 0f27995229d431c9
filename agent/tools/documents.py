"""The tools here read and summarize documents."""

import asyncio
from collections import OrderedDict
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from agent.knowledge.tables import is_delimited, split_keeping_headers
from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.asking import NO_VISION_MESSAGE, find_vision_model, prompt_model
from agent.tools.offload import offload, require_extra
from agent.tools.reading import Encoding, FilePath, read_text_and_note

DOCUMENT_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".xls", ".ods", ".html", ".htm", ".xhtml")
MAX_DOCUMENT_BYTES = 100_000_000
MAX_CACHED_DOCUMENTS = 8
MIN_PAGE_CHARACTERS = 20
"""A page of a PDF that has less text than this is taken for a scan."""
MAX_EXTRACT_CHARACTERS = 1200
MAX_SUMMARY_CHUNKS = 24
MAX_CONCURRENT_SUMMARIES = 4
MAX_CHUNK_CHARACTERS_FOR_SMALL_MODEL = 3000
MAX_SUMMARY_TOKENS_FOR_SMALL_MODEL = 250
_OLD_OFFICE_SUFFIXES = (".doc", ".ppt")
_PDF_SIGNATURE = b"%PDF-"
_READ_SCAN_PROMPT = "Write out all the text on this page, in reading order. Describe any figure in a sentence."

_conversion_cache: OrderedDict[tuple[Path, int, int], list[str]] = OrderedDict()
"""The last few converted documents, by path, time of change and size, so that paging does not convert them again."""

PageNumber = Annotated[int, Field(ge=1)]


class _Document(NamedTuple):
    """This class holds a file's text: one section for each page of a PDF, or a single section for any other file."""

    sections: list[str]
    is_pdf: bool


def is_html(file: Path) -> bool:
    """Return whether the file is HTML, which can be converted without the extra `documents`."""
    return "htm" in file.suffix.lower()


def format_page(pages: list[str], page: int, name: str) -> str:
    """Return one page, with its number if there are several. If it is absent, raise `ToolError` about `name`."""
    if page > max(len(pages), 1):
        raise ToolError(Failure.MISSING_INPUT, f"{name} has {len(pages)} page(s).", "Ask for a page that it has.")
    if not pages:
        return ""
    if len(pages) == 1:
        return pages[0]
    return f"{pages[page - 1]}\n\n[Page {page} of {len(pages)}.]"


def split_into_pages(context: Context, text: str, name: str) -> list[str]:
    """Split the text of the file `name` into pages. A table that goes on over a page's end has its header again."""
    chunks = split_keeping_headers(text, context.page_characters, delimited=is_delimited(name))
    return [chunk.header + chunk.text for chunk in chunks]


async def _load_document(context: Context, path: str, encoding: str = "") -> _Document:
    """Read a text file, or convert a document to text."""
    file = await asyncio.to_thread(context.file, path)
    is_pdf = await asyncio.to_thread(_has_pdf_signature, file)
    if not is_pdf and file.suffix.lower() not in (*DOCUMENT_SUFFIXES, *_OLD_OFFICE_SUFFIXES):
        text, note = await asyncio.to_thread(read_text_and_note, context, path, encoding)
        return _Document([text + note], is_pdf=False)
    if not is_html(file):
        require_extra("documents")
    status = await asyncio.to_thread(file.stat)
    if status.st_size > MAX_DOCUMENT_BYTES:
        raise ToolError(Failure.TOOL_ERROR, f"{path} is over {MAX_DOCUMENT_BYTES // 10**6} MB.", "Split it.")
    if encoding and is_html(file):
        page = await offload(context, "pages:read_html", file=str(file), url="", charset=encoding)
        return _Document([page["text"]], is_pdf=False)
    key = (file, status.st_mtime_ns, status.st_size)
    if key not in _conversion_cache:
        _conversion_cache[key] = await offload(context, "documents:convert", file=str(file))
        while len(_conversion_cache) > MAX_CACHED_DOCUMENTS:
            _conversion_cache.popitem(last=False)
    return _Document(_conversion_cache[key], is_pdf)


def _has_pdf_signature(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(_PDF_SIGNATURE)) == _PDF_SIGNATURE


@tool(
    risk="low",
    permissions=("read",),
    timeout=600,
    keywords="open says document slides word",
    suffixes=DOCUMENT_SUFFIXES,
    rare=("encoding",),
)
async def read_local_file(context: Context, path: FilePath, page: PageNumber = 1, encoding: Encoding = "") -> str:
    """Read a page of a PDF, Word, PowerPoint, Excel, HTML or text file, to answer a question about what it says."""
    document = await _load_document(context, path, encoding)
    if not document.is_pdf:
        pages = await asyncio.to_thread(split_into_pages, context, document.sections[0], path)
        return format_page(pages, page, path)
    pages = list(document.sections)
    if page <= len(pages) and len(pages[page - 1]) < MIN_PAGE_CHARACTERS:
        scanned_text = await _read_scanned_page(context, path, page)
        pages[page - 1] = f"{pages[page - 1]}\n{scanned_text}".strip()
    return format_page(pages, page, path)


async def _read_scanned_page(context: Context, path: str, page: int) -> str:
    """Render the page as an artifact, and return a note about it, with its text if a vision model can read it."""
    file = await asyncio.to_thread(context.file, path)
    rendering = await offload(context, "documents:render", file=str(file), page=page)
    artifact = rendering["artifact"]
    note = f"This page has little or no text of its own, as a scan has. Its image is artifact:{artifact}."
    model = find_vision_model(context)
    if not model:
        return f"[{note} {NO_VISION_MESSAGE}]"
    picture = await offload(context, "media:read_image", file=str(context.artifacts / artifact))
    text = await prompt_model(context, model, _READ_SCAN_PROMPT, picture["images"], max_tokens=None)
    return f"[{note} {model} reads it as follows.]\n{text}"


@tool(risk="low", permissions=("read",), timeout=1800, keywords="summary summarise overview gist about")
async def summarize_file(context: Context, path: FilePath) -> str:
    """Summarize a text file or a document of any length."""
    document = await _load_document(context, path)
    text = "\n\n".join(document.sections).strip()
    note = ""
    empty_pages = document.sections.count("")
    if document.is_pdf and empty_pages:
        note = f"\n[{empty_pages} scanned page(s) are left out. read_local_file reads them.]"
    if not text:
        return note.strip() or "The file is empty."
    # In a run, a small model words the answer itself, and would only garble a summary that it had written too.
    is_small_model_run = context.run_id and context.is_small
    if context.model and not is_small_model_run:
        try:
            return await _summarize_with_model(context, context.model, text) + note
        except ToolError as error:
            note += f"\n[These are the file's own sentences, as no model answered. {error}]"
    return await _extract_key_sentences(context, text, MAX_EXTRACT_CHARACTERS) + note


async def _summarize_with_model(context: Context, model: str, text: str) -> str:
    """Summarize each chunk of the text, and then the summaries together. A small model gets only one chunk.

    A text that is too long even for that is first reduced to its key sentences.
    """
    if context.is_small:
        text = await _reduce_if_longer(context, text, MAX_CHUNK_CHARACTERS_FOR_SMALL_MODEL)
        return await _request_summary(context, model, text, MAX_SUMMARY_TOKENS_FOR_SMALL_MODEL)

    # At about three characters a token, a chunk fills half of the model's context.
    chunk_characters = context.models.profile(model).context_tokens * 3 // 2
    text = await _reduce_if_longer(context, text, chunk_characters * MAX_SUMMARY_CHUNKS)
    semaphore = asyncio.Semaphore(MAX_CONCURRENT_SUMMARIES)

    async def summarize_chunk(chunk: str) -> str:
        async with semaphore:
            return await _request_summary(context, model, chunk, max_tokens=None)

    chunks = split_text(text, chunk_characters)
    if len(chunks) > 1:
        summaries = await asyncio.gather(*map(summarize_chunk, chunks))
        characters_per_summary = chunk_characters // len(chunks)
        text = "\n\n".join(summary[:characters_per_summary] for summary in summaries)
    return await summarize_chunk(text)


async def _request_summary(context: Context, model: str, text: str, max_tokens: int | None) -> str:
    prompt = f"{text}\n\n---\nSummarize the text above in a few sentences. Keep its main facts and figures."
    return await prompt_model(context, model, prompt, [], max_tokens)


async def _reduce_if_longer(context: Context, text: str, max_characters: int) -> str:
    """Return the text if it fits the limit, and otherwise its key sentences, up to two thirds of the limit."""
    if len(text) <= max_characters:
        return text
    return await _extract_key_sentences(context, text, max_characters * 2 // 3)


async def _extract_key_sentences(context: Context, text: str, characters: int) -> str:
    """Return about `characters` of the text's own most informative sentences. No model is used."""
    return str(await offload(context, "summary:extract", text.encode(errors="replace"), characters=characters))
