"""Tools that read and summarize documents."""

import asyncio
from collections import OrderedDict
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.asking import NO_VISION, ask_in_words, vision_model
from agent.tools.offload import offload, require, why_missing
from agent.tools.reading import FilePath, read_text

DOCUMENTS = (".pdf", ".docx", ".pptx", ".xlsx", ".html", ".htm", ".xhtml")
LARGEST_DOCUMENT = 100_000_000
_MOST_KEPT = 8
_SUMMARY_CHARACTERS = 1200
_MOST_PARTS, _PARTS_AT_ONCE = 24, 4
_READ_SCAN = "Write out all the text on this page, in reading order. Describe any figure in a sentence."
_converted: OrderedDict[tuple[Path, int, int], list[str]] = OrderedDict()
Page = Annotated[int, Field(ge=1)]


async def document(context: Context, path: str) -> tuple[list[str], bool]:
    """The file's text, and whether its parts are real pages. The last few documents are kept, for paging."""
    file, start = await asyncio.to_thread(_look, context, path)
    is_pdf = start.startswith(b"%PDF-")
    if not (is_pdf or file.suffix.lower() in (*DOCUMENTS, ".doc", ".ppt")):
        return [await asyncio.to_thread(read_text, context, path)], False
    if "htm" not in file.suffix.lower():
        require("documents")
    status = await asyncio.to_thread(file.stat)
    if status.st_size > LARGEST_DOCUMENT:
        raise ToolError(Failure.TOOL_ERROR, f"{path} is over {LARGEST_DOCUMENT // 10**6} MB.", "Split it.")
    if (key := (file, status.st_mtime_ns, status.st_size)) not in _converted:
        _converted[key] = await offload(context, "documents:convert", file=str(file))
        while len(_converted) > _MOST_KEPT:
            _converted.popitem(last=False)
    return _converted[key], is_pdf


def _look(context: Context, path: str) -> tuple[Path, bytes]:
    with (file := context.file(path)).open("rb") as stream:
        return file, stream.read(8)


def page_of(pages: list[str], page: int, name: str) -> str:
    if page > max(len(pages), 1):
        raise ToolError(Failure.MISSING_INPUT, f"{name} has {len(pages)} page(s).", "Ask for a page that it has.")
    text = pages[page - 1] if pages else ""
    return text + f"\n\n[Page {page} of {len(pages)}.]" * (len(pages) > 1)


@tool(risk="low", permissions=("read",), timeout=600, keywords="open says document slides word", suffixes=DOCUMENTS)
async def read_local_file(context: Context, path: FilePath, page: Page = 1) -> str:
    """Read a page of a PDF, Word, PowerPoint, Excel, HTML or text file, to answer a question about what it says."""
    parts, is_pdf = await document(context, path)
    pages = list(parts) if is_pdf else await asyncio.to_thread(split_text, parts[0], context.page_characters)
    if is_pdf and page <= len(pages) and len(pages[page - 1]) < 20:
        pages[page - 1] = f"{pages[page - 1]}\n{await _scanned(context, path, page)}".strip()
    return page_of(pages, page, path)


async def _scanned(context: Context, path: str, page: int) -> str:
    file = await asyncio.to_thread(context.file, path)
    name = (await offload(context, "documents:render", file=str(file), page=page))["artifact"]
    note = f"This page has little or no text of its own, as a scan has. Its image is artifact:{name}."
    if not (model := vision_model(context)):
        return f"[{note} {NO_VISION}]"
    picture = await offload(context, "media:image", file=str(context.artifacts / name))
    text = await ask_in_words(context, model, _READ_SCAN, picture["images"], None)
    return f"[{note} {model} reads it as follows.]\n{text}"


@tool(risk="low", permissions=("read",), timeout=1800, keywords="summary summarise overview gist about")
async def summarize_file(context: Context, path: FilePath) -> str:
    """Summarize a text file or a document of any length."""
    parts, is_pdf = await document(context, path)
    text = "\n\n".join(parts).strip()
    scans = sum(not part for part in parts) * is_pdf
    note = f"\n[{scans} scanned page(s) are left out. read_local_file reads them.]" * bool(scans)
    if not text:
        return note.strip() or "The file is empty."
    # A run's small model words the answer itself, and would only garble a summary of its own.
    if context.model and not (context.run_id and context.is_small):
        try:
            return await _by_model(context, context.model, text) + note
        except ToolError as error:
            note += f"\n[These are the file's own sentences, as no model answered. {error}]"
    return await _extract(context, text, _SUMMARY_CHARACTERS) + note


async def _by_model(context: Context, model: str, text: str) -> str:
    """Part by part, and then the parts together. What is too long even for that is thinned out first."""
    room = 3000 if context.is_small else context.models.profile(model).context_tokens * 3 // 2
    if len(text) > (most := room * (1 if context.is_small else _MOST_PARTS)):
        text = await _extract(context, text, most * 2 // 3)
    turns = asyncio.Semaphore(_PARTS_AT_ONCE)

    async def summary_of(part: str) -> str:
        prompt = f"{part}\n\n---\nSummarize the text above in a few sentences. Keep its main facts and figures."
        async with turns:
            return await ask_in_words(context, model, prompt, [], 250 if context.is_small else None)

    parts = [text] if context.is_small else split_text(text, room)
    if len(parts) > 1:
        text = "\n\n".join(summary[: room // len(parts)] for summary in await asyncio.gather(*map(summary_of, parts)))
    return await summary_of(text)


async def _extract(context: Context, text: str, characters: int) -> str:
    return str(await offload(context, "summary:extract", text.encode(errors="replace"), characters=characters))


def can_convert(name: str) -> bool:
    return "htm" in Path(name).suffix.lower() or not why_missing("documents")
