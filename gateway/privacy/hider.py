"""This module hides the values in a whole request. A message or a tool that was clean before is not read again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.kinds import CompletionRequest, EmbeddingRequest, Request
from adapters.repair.documents import PDF_AS_TEXT
from adapters.request import ChatRequest, Node
from adapters.translate.media import PDF, find_media_type
from gateway.config.privacy import NAME_KIND
from gateway.privacy.cache import make_key
from gateway.privacy.documents import list_documents, read_documents
from gateway.privacy.findings import Finding, join_lines
from gateway.privacy.placeholders import Placeholders
from gateway.privacy.replacement import Replacement
from gateway.privacy.scanner import Scanner, check_count
from gateway.privacy.texts import Text, TextRewriter
from gateway.privacy.threads import Checkpoint, run_in_thread


class HiddenRequest(NamedTuple):
    """This tuple holds a request as it may be sent, and what is needed to read its reply."""

    request: Request
    values: Mapping[str, str]
    """This table holds the real value of each placeholder in the request."""
    counts: Mapping[str, int]
    dropped: Sequence[str] = ()
    """This names what was lost in hiding, for `x-hobgate-dropped`."""


class Preview(NamedTuple):
    """This tuple holds a text as it would be sent, and where the values stand in the original."""

    text: str
    findings: list[Finding]


@dataclass
class _Section:
    """This class holds one message or one tool."""

    node: Any
    encoded: bytes
    key: bytes
    texts: list[Text] | None
    """This is None if an earlier scan found the section clean."""


@dataclass
class Hider:
    """This class hides the values of one request, or of one text. Its private methods block."""

    scanner: Scanner
    placeholders: Placeholders
    kinds: tuple[str, ...]
    owner: str
    _findings: dict[Text, Sequence[Finding]] = field(default_factory=dict)
    _finding_count: int = 0
    _documents: Mapping[str, str] = field(default_factory=dict)
    _sections: list[_Section] = field(default_factory=list)

    async def hide_request(self, request: Request) -> HiddenRequest:
        """Return the request with placeholders, or raise `GatewayError` if any of its texts cannot be scanned."""
        _refuse_token_ids(request)
        self._documents = await read_documents(request)
        await run_in_thread(partial(self._scan_request, request))
        await self._add_names()
        return await run_in_thread(partial(self._replace_values, request))

    async def preview(self, content: str) -> Preview:
        """Return a text as it would be sent."""
        text = Text(content)
        await run_in_thread(partial(self._scan_texts, [text]))
        await self._add_names()

        def rewrite(checkpoint: Checkpoint) -> Preview:
            replacement = self._plan_replacement(checkpoint)
            return Preview(replacement.rewrite(text), join_lines(replacement.find_all(text)))

        return await run_in_thread(rewrite)

    def _scan_request(self, request: Request, checkpoint: Checkpoint) -> None:
        nodes, remainder = _split_request(request)
        for node in nodes:
            checkpoint()
            encoded = jsontext.encode(node)
            section = _Section(node, encoded, make_key(f"{self.owner} {self.kinds}", encoded), None)
            # A document's text is in base64, where a value from another message would not be seen.
            if self.scanner.clean_sections.get(section.key) is None or list_documents([node]):
                section.texts = self._list_texts(node, checkpoint)
                self._scan_texts(section.texts, checkpoint)
            self._sections.append(section)
        self._scan_texts(self._list_texts(remainder, checkpoint), checkpoint)

    def _list_texts(self, node: Node, checkpoint: Checkpoint) -> list[Text]:
        texts = []

        def collect(text: Text) -> str:
            checkpoint()
            texts.append(text)
            return text.content

        TextRewriter(collect, self._documents).visit(node)
        return texts

    def _scan_texts(self, texts: Iterable[Text], checkpoint: Checkpoint) -> None:
        for text in texts:
            checkpoint()
            if text not in self._findings:
                self._findings[text] = self.scanner.scan(text, self.kinds, self.owner, checkpoint)
                self._finding_count += len(self._findings[text])
                check_count(self._finding_count)

    async def _add_names(self) -> None:
        if NAME_KIND not in self.kinds:
            return
        texts = [text for text in self._findings if not text.is_identifier]
        names = await self.scanner.scan_for_names(dict.fromkeys(text.content for text in texts), self.owner)
        for text in texts:
            if names[text.content]:
                self._findings[text] = [*self._findings[text], *names[text.content]]

    def _plan_replacement(self, checkpoint: Checkpoint) -> Replacement:
        findings = {text: found for text, found in self._findings.items() if found}
        return Replacement(findings, self.scanner, partial(self.placeholders.make, self.owner), checkpoint)

    def _replace_values(self, request: Request, checkpoint: Checkpoint) -> HiddenRequest:
        for section in self._sections:
            checkpoint()
            if section.texts is not None and not any(self._findings[text] for text in section.texts):
                self.scanner.clean_sections.put(section.key, ())
        if not any(self._findings.values()):
            return HiddenRequest(request, {}, {})

        replacement = self._plan_replacement(checkpoint)
        rewriter = TextRewriter(replacement.rewrite, self._documents)
        nodes = []
        for section in self._sections:
            checkpoint()
            is_untouched = section.texts is None and not replacement.may_occur_in(section.encoded)
            nodes.append(section.node if is_untouched else rewriter.visit(section.node))
        _, remainder = _split_request(request)
        hidden = rewriter.visit(remainder)
        dropped = []
        if isinstance(request, ChatRequest):
            message_count = len(request.messages)
            hidden = replace(hidden, messages=nodes[:message_count], tools=nodes[message_count:])
            if _count_pdfs(nodes) < _count_pdfs(request.messages):
                dropped.append(PDF_AS_TEXT)
        return HiddenRequest(hidden, replacement.values, replacement.counts, dropped)


def _split_request(request: Request) -> tuple[Sequence[Node], Request]:
    """Return a request's messages and tools, and the request without them."""
    if isinstance(request, ChatRequest):
        return [*request.messages, *request.tools], replace(request, messages=[], tools=[])
    return (), request


def _count_pdfs(nodes: Iterable[Node]) -> int:
    return [find_media_type(document.url) for document in list_documents(nodes)].count(PDF)


def _refuse_token_ids(request: Request) -> None:
    """Raise `GatewayError` for an input of token ids, which the provider can read and Hobgate cannot."""
    inputs: Sequence[str | list[int]] = ()
    if isinstance(request, EmbeddingRequest):
        inputs = request.inputs
    elif isinstance(request, CompletionRequest):
        inputs = request.prompts
    if not all(isinstance(item, str) for item in inputs):
        remedy = "Send text. In LangChain, set check_embedding_ctx_length=False."
        raise invalid_input(f"Token ids cannot be scanned for values to hide, so nothing was sent. {remedy}")
