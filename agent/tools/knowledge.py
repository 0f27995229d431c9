"""Tools that index the workspace's documents, and search them."""

import asyncio
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapters.request import Json
from agent.knowledge.index import Method
from agent.knowledge.passages import Passage, passages_of
from agent.text import split_text
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.documents import DOCUMENTS, LARGEST_DOCUMENT, Page, can_convert, page_of
from agent.tools.offload import offload, why_missing
from agent.tools.reading import FilePath, FolderPath, read_text
from agent.walk import project_files

_TEXTS = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org", ".tex")
_BARE_NAMES = ("readme", "license", "changelog", "notes", "contributing")
_MOST_FILES, _MOST_PASSAGES = 200_000, 500_000
_FILES_AT_ONCE, _PASSAGES_AT_ONCE = 50, 64
_TOPIC = "knowledge documentation document docs notes according index indexed"
_INGEST_FIRST = "Call knowledge_ingest_workspace_docs first."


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
    knowledge, counts, skipped = context.knowledge, Counter[str](), dict[str, str]()
    async with knowledge.ingesting:
        known = await knowledge.store.stamps()
        present, gone = await asyncio.to_thread(_survey, context, path, suffixes, known)
        await knowledge.store.replace(dict.fromkeys(gone))
        changed = [name for name, stamp in present.items() if known.get(name) != stamp]
        total = (await knowledge.store.sources(0))["passages"]
        for start in range(0, len(changed), _FILES_AT_ONCE):
            context.progress(f"Reading {start} of {len(changed)} files\n")
            read = await _read(context, changed[start : start + _FILES_AT_ONCE])
            good = {name: (present[name], found) for name, found in read.items() if isinstance(found, list)}
            skipped |= {name: found for name, found in read.items() if isinstance(found, str)}
            if (
                total := total + sum(len(found) for name, (_, found) in good.items() if name not in known)
            ) > _MOST_PASSAGES:
                raise ToolError(
                    Failure.TOOL_ERROR, f"The index is full, at {_MOST_PASSAGES:,} passages.", "Ignore some files."
                )
            await knowledge.store.replace({name: good.get(name) for name in read})
            counts.update("updated" if name in known else "added" for name in good)
        embedded = 0
        while not knowledge.why_no_embeddings and (texts := await knowledge.store.without_vectors(_PASSAGES_AT_ONCE)):
            vectors = await knowledge.embed(list(texts.values()), context.options)
            await knowledge.store.set_vectors(dict(zip(texts, vectors, strict=True)))
            context.progress(f"Embedded {(embedded := embedded + len(texts))} passages\n")
    result: Json = {"added": counts["added"], "updated": counts["updated"], "removed": len(gone)}
    result |= {"unchanged": len(present) - len(changed), "passages": (await knowledge.store.sources(0))["passages"]}
    result |= {"skipped": len(skipped), "reasons": dict(islice(skipped.items(), 10))} if skipped else {}
    return result | ({"note": f"Search goes by words alone. {why}"} if (why := knowledge.why_no_embeddings) else {})


def _survey(
    context: Context, path: str, more: tuple[str, ...], known: dict[str, str]
) -> tuple[dict[str, str], list[str]]:
    """The stamp of each file to index, and the known files that are no longer there."""
    root, present = context.policy.path(path), {}
    if not root.is_relative_to(context.policy.workspace):
        raise ToolError(Failure.POLICY_BLOCK, "Only the workspace's own files are indexed.")
    kinds = {*_TEXTS, *DOCUMENTS, *(f".{suffix.lower().lstrip('*.')}" for suffix in more)}
    for file in project_files(context.policy, root):
        name = context.shown(file)
        if file.suffix.lower() in kinds or file.name.lower() in _BARE_NAMES or name in known or file == root:
            present[name] = f"{(status := file.stat()).st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if len(present) > _MOST_FILES:
            raise ToolError(Failure.TOOL_ERROR, f"There are over {_MOST_FILES:,} documents.", "Name a folder.")
    return present, [n for n in known if n not in present and (context.policy.workspace / n).is_relative_to(root)]


async def _read(context: Context, names: list[str]) -> dict[str, list[Passage] | str]:
    """Each file's passages, or why it is skipped."""

    def as_text(name: str) -> list[Passage] | str | None:
        try:
            if Path(name).suffix.lower() not in DOCUMENTS:
                return list(passages_of([read_text(context, name)], "line"))
            if context.file(name).stat().st_size > LARGEST_DOCUMENT:
                return f"It is over {LARGEST_DOCUMENT // 10**6} MB."
        except (ToolError, OSError) as error:
            return str(error)
        return None if can_convert(name) else why_missing("documents")

    read = await asyncio.to_thread(lambda: {name: as_text(name) for name in names})
    if documents := [name for name in names if read[name] is None]:
        files = [str(context.policy.workspace / name) for name in documents]
        for name, parts in zip(documents, await offload(context, "documents:convert_many", files=files), strict=True):
            unit = "page" if name.lower().endswith(".pdf") else "part"
            read[name] = (
                parts if isinstance(parts, str) else list(passages_of(parts, unit)) or "It has no text of its own."
            )
    return {name: found for name, found in read.items() if found is not None}


@tool(
    risk="low",
    timeout=120,
    keywords="knowledge base documentation docs notes according look",
    topic=_TOPIC,
    rare=("k", "method"),
)
async def kb_search(
    context: Context,
    query: Annotated[str, Field(description="A question, or some words.")],
    k: Annotated[int | None, Field(ge=1, le=200, description="How many passages.")] = None,
    method: Method = "both",
) -> list[Json]:
    """Search the indexed documents for the passages that answer a question."""
    found = await context.knowledge.search(
        query, k or (2 if context.is_small and context.run_id else 5), context.options, method
    )
    if not found and context.run_id and not (await context.knowledge.store.sources(0))["files"]:
        raise ToolError(Failure.MISSING_INPUT, "Nothing is indexed yet.", _INGEST_FIRST)
    return found


@tool(risk="low", keywords="whole", topic="indexed knowledge")
async def knowledge_get_doc(context: Context, path: FilePath, page: Page = 1) -> str:
    """Get the text of an indexed document."""
    name = context.shown(await asyncio.to_thread(context.policy.path, path))
    if (passages := await context.knowledge.store.document(name)) is None:
        raise ToolError(Failure.MISSING_INPUT, f"{path} is not indexed.", _INGEST_FIRST)
    return page_of(split_text("".join(passage.text for passage in passages), context.page_characters), page, path)


@tool(risk="low", keywords="indexed", topic="indexed knowledge source")
async def knowledge_list_sources(context: Context, limit: Annotated[int, Field(ge=1, le=10_000)] = 100) -> Json:
    """List the indexed documents."""
    return await context.knowledge.store.sources(limit)
