"""The tools here index the workspace's documents, and search them."""

import asyncio
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapters.request import Json
from agent.knowledge.index import Method
from agent.knowledge.passages import Passage, Unit, split_into_passages, without_header
from agent.knowledge.tables import is_delimited
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.documents import (
    DOCUMENT_SUFFIXES,
    MAX_DOCUMENT_BYTES,
    PageNumber,
    format_page,
    is_html,
    split_into_pages,
)
from agent.tools.offload import offload, why_missing
from agent.tools.reading import FilePath, FolderPath, read_text
from agent.walk import iter_project_files

MAX_FILES = 200_000
MAX_PASSAGES = 500_000
MAX_FILES_PER_BATCH = 50
MAX_PASSAGES_PER_BATCH = 64
MAX_REPORTED_REASONS = 10
MAX_UNASKED_TABLE_BYTES = 200_000
"""A larger CSV or TSV file is taken for a data set, and is indexed only if its path or its suffix is given."""
READER_VERSION = 2
"""Raise this when files are converted or split differently, so that the next ingest reads them all again."""
DEFAULT_RESULTS = 5
DEFAULT_RESULTS_FOR_SMALL_MODEL = 2
_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org", ".tex")
_NAMES_WITHOUT_SUFFIX = ("readme", "license", "changelog", "notes", "contributing")
_INGEST_FIRST = "Call knowledge_ingest_workspace_docs first."

_Stamps = dict[str, str]
"""The stamp of each file, by its name. A stamp is the reader's version, and the file's size and times."""
_ReadResult = list[Passage] | str
"""A file's passages, or the reason why the file is skipped."""


@tool(
    risk="medium",
    permissions=("read",),
    timeout=6 * 3600,
    keywords="index knowledge base",
    topic="index ingest knowledge",
    rare=("suffixes", "path"),
)
async def knowledge_ingest_workspace_docs(
    context: Context,
    path: FolderPath = ".",
    suffixes: Annotated[tuple[str, ...], Field(description="More kinds of text file to index, such as .py.")] = (),
) -> Json:
    """Index the workspace's documents for kb_search. Only what has changed is read."""
    knowledge = context.knowledge
    async with knowledge.ingesting:
        indexed = await knowledge.store.stamps()
        present, removed = await asyncio.to_thread(_scan_folder, context, path, suffixes, indexed)
        await knowledge.store.replace(dict.fromkeys(removed))
        changed = {name: stamp for name, stamp in present.items() if indexed.get(name) != stamp}
        skipped = await _index_files(context, changed, indexed)
        await _embed_new_passages(context)
    stored = changed.keys() - skipped.keys()
    result: Json = {
        "added": len(stored - indexed.keys()),
        "updated": len(stored & indexed.keys()),
        "removed": len(removed),
        "unchanged": len(present) - len(changed),
        "passages": await _count_indexed(context, "passages"),
    }
    if skipped:
        result["skipped"] = len(skipped)
        result["reasons"] = dict(islice(skipped.items(), MAX_REPORTED_REASONS))
    why_no_embeddings = knowledge.why_no_embeddings
    if why_no_embeddings:
        result["note"] = f"Search goes by words alone. {why_no_embeddings}"
    return result


def _scan_folder(
    context: Context, path: str, extra_suffixes: tuple[str, ...], indexed: _Stamps
) -> tuple[_Stamps, list[str]]:
    """Return the stamps of the documents beneath `path`, and the indexed files that are no longer there."""
    workspace = context.policy.workspace
    root = context.policy.path(path)
    if not root.is_relative_to(workspace):
        raise ToolError(Failure.POLICY_BLOCK, "Only the workspace's own files are indexed.")
    suffixes = {*_TEXT_SUFFIXES, *DOCUMENT_SUFFIXES}
    suffixes |= {"." + suffix.lower().lstrip("*.") for suffix in extra_suffixes}
    present = {}
    for file in iter_project_files(context.policy, root):
        name = context.shown(file)
        is_document = file.suffix.lower() in suffixes or file.name.lower() in _NAMES_WITHOUT_SUFFIX
        if is_document or name in indexed or file == root or _is_small_table(file):
            status = file.stat()
            present[name] = f"{READER_VERSION} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if len(present) > MAX_FILES:
            raise ToolError(Failure.TOOL_ERROR, f"There are over {MAX_FILES:,} documents.", "Name a folder.")
    removed = [name for name in indexed if name not in present and (workspace / name).is_relative_to(root)]
    return present, removed


def _is_small_table(file: Path) -> bool:
    return is_delimited(file.name) and file.stat().st_size <= MAX_UNASKED_TABLE_BYTES


async def _index_files(context: Context, changed: _Stamps, indexed: _Stamps) -> dict[str, str]:
    """Read the changed files in batches and store their passages. Return the reason for each that was skipped."""
    names = list(changed)
    skipped = {}
    passage_count = await _count_indexed(context, "passages")
    for start in range(0, len(names), MAX_FILES_PER_BATCH):
        context.progress(f"Reading {start} of {len(names)} files\n")
        results = await _read_files(context, names[start : start + MAX_FILES_PER_BATCH])
        replacements: dict[str, tuple[str, list[Passage]] | None] = {}
        for name, result in results.items():
            if isinstance(result, str):
                skipped[name] = result
                replacements[name] = None
                continue
            replacements[name] = (changed[name], result)
            if name not in indexed:
                passage_count += len(result)
        if passage_count > MAX_PASSAGES:
            message = f"The index is full, at {MAX_PASSAGES:,} passages."
            raise ToolError(Failure.TOOL_ERROR, message, "Ignore some files.")
        await context.knowledge.store.replace(replacements)
    return skipped


async def _embed_new_passages(context: Context) -> None:
    """Embed every passage that has no vector yet, if the embedding model is available."""
    knowledge = context.knowledge
    embedded_count = 0
    while not knowledge.why_no_embeddings:
        texts = await knowledge.store.without_vectors(MAX_PASSAGES_PER_BATCH)
        if not texts:
            return
        vectors = await knowledge.embed(list(texts.values()), context.options)
        await knowledge.store.set_vectors(dict(zip(texts, vectors, strict=True)))
        embedded_count += len(texts)
        context.progress(f"Embedded {embedded_count} passages\n")


async def _count_indexed(context: Context, unit: str) -> int:
    """Return how many `files` or `passages` the index holds."""
    totals = await context.knowledge.store.sources(0)
    return int(totals[unit])


async def _read_files(context: Context, names: list[str]) -> dict[str, _ReadResult]:
    """Read the text files in a thread and convert the other documents in one worker, and return the results by name."""
    results = await asyncio.to_thread(_read_text_files, context, names)
    documents = [name for name in names if name not in results]
    if documents:
        files = [str(context.policy.workspace / name) for name in documents]
        conversions = await offload(context, "documents:convert_many", files=files)
        for name, conversion in zip(documents, conversions, strict=True):
            results[name] = await asyncio.to_thread(_split_conversion, name, conversion)
    return {name: results[name] for name in names}


def _read_text_files(context: Context, names: list[str]) -> dict[str, _ReadResult]:
    """Return the results for text files, and for documents that cannot be converted. The others are left out."""
    results: dict[str, _ReadResult] = {}
    for name in names:
        try:
            if Path(name).suffix.lower() not in DOCUMENT_SUFFIXES:
                text = read_text(context, name)
                results[name] = list(split_into_passages([text], "line", delimited=is_delimited(name)))
                continue
            reason = _why_not_convertible(context, name)
        except (ToolError, OSError) as error:
            reason = str(error)
        if reason is not None:
            results[name] = reason
    return results


def _why_not_convertible(context: Context, name: str) -> str | None:
    if context.file(name).stat().st_size > MAX_DOCUMENT_BYTES:
        return f"It is over {MAX_DOCUMENT_BYTES // 10**6} MB."
    return None if is_html(Path(name)) else why_missing("documents")


def _split_conversion(name: str, conversion: list[str] | str) -> _ReadResult:
    """Return the passages of a converted document. A conversion that is a string is the worker's error."""
    if isinstance(conversion, str):
        return conversion
    unit: Unit = "page" if name.lower().endswith(".pdf") else "part"
    passages = list(split_into_passages(conversion, unit))
    if not passages:
        return "It has no text of its own."
    return passages


@tool(
    risk="low",
    timeout=120,
    keywords="knowledge base documentation docs notes according look",
    topic="knowledge documentation document docs notes according index indexed",
    rare=("k", "method"),
)
async def kb_search(
    context: Context,
    query: Annotated[str, Field(description="A question, or some words.")],
    k: Annotated[int | None, Field(ge=1, le=200, description="How many passages.")] = None,
    method: Method = "both",
) -> list[Json] | str:
    """Search the indexed documents for the passages that answer a question."""
    if k is None:
        k = DEFAULT_RESULTS_FOR_SMALL_MODEL if context.is_small and context.run_id else DEFAULT_RESULTS
    passages = await context.knowledge.search(query, k, context.options, method)
    if passages or not context.run_id:
        return passages
    if await _count_indexed(context, "files") == 0:
        raise ToolError(Failure.MISSING_INPUT, "Nothing is indexed yet.", _INGEST_FIRST)
    return "Nothing in the indexed documents matches."


@tool(risk="low", keywords="whole", topic="indexed knowledge")
async def knowledge_get_doc(context: Context, path: FilePath, page: PageNumber = 1) -> str:
    """Get the text of an indexed document."""
    name = context.shown(await asyncio.to_thread(context.policy.path, path))
    passages = await context.knowledge.store.document(name)
    if passages is None:
        raise ToolError(Failure.MISSING_INPUT, f"{path} is not indexed.", _INGEST_FIRST)
    text = "".join(map(without_header, passages))
    return format_page(await asyncio.to_thread(split_into_pages, context, text, name), page, path)


@tool(risk="low", keywords="indexed", topic="indexed knowledge source")
async def knowledge_list_sources(context: Context, limit: Annotated[int, Field(ge=1, le=10_000)] = 100) -> Json:
    """List the indexed documents."""
    return await context.knowledge.store.sources(limit)
