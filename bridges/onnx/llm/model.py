"""Loads a model folder."""

import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from bridges.onnx.engine.engine import Engine
from bridges.onnx.engine.runner import Runner
from bridges.onnx.llm.formats import ToolFormat, detect_format
from bridges.onnx.llm.grammar import Grammars
from bridges.onnx.llm.template import ChatTemplate
from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.machine import thread_count
from bridges.onnx.manifest import weights_size
from bridges.onnx.options import Options
from bridges.onnx.signature import is_our_graph
from bridges.protocol import BridgeError

_LEAST_CACHE_BYTES = 256_000_000


@dataclass(frozen=True)
class Model:
    engine: Engine
    vocabulary: Vocabulary
    template: ChatTemplate
    tool_format: ToolFormat
    context_tokens: int
    vocabulary_size: int
    end_tokens: frozenset[int]

    @cached_property
    def grammars(self) -> Grammars:
        return Grammars(self.vocabulary, self.vocabulary_size, self.end_tokens)


@contextmanager
def translate_load_errors(folder: Path, options: Options) -> Iterator[None]:
    """Turns any failure of a library into a `BridgeError`."""
    tokenizers.set_max_threads(1)
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        is_missing = isinstance(error, FileNotFoundError) and error.filename
        cause = f"it lacks {Path(getattr(error, 'filename', '')).name}" if is_missing else type(error).__name__
        doubt = f", and that the provider '{options.execution_provider}' is there" * bool(options.execution_provider)
        message = f"The model in {folder} cannot be loaded ({cause}). Check that it is whole{doubt}."
        raise BridgeError("unavailable_model", f"{message} The server's log has the details.") from error


def load_model(folder: Path, options: Options) -> Model:
    facts = json.loads((folder / "genai_config.json").read_bytes())["model"]
    vocabulary = Vocabulary(folder / "tokenizer.json")
    template = ChatTemplate(folder, vocabulary)
    cache_bytes = max(_LEAST_CACHE_BYTES, weights_size(folder) // 2)
    if options.prompt_cache_mb is not None:
        cache_bytes = options.prompt_cache_mb * 1_000_000
    context_tokens, ends = facts["context_length"], facts["eos_token_id"]
    engine = Engine(
        _runner(folder, facts, options), context_tokens, cache_bytes=cache_bytes, speculate=options.speculation
    )
    end_tokens = frozenset([*(ends if isinstance(ends, list) else [ends]), *template.end_tokens])
    return Model(
        engine, vocabulary, template, detect_format(template.source), context_tokens, facts["vocab_size"], end_tokens
    )


def _runner(folder: Path, facts: dict[str, Any], options: Options) -> Runner[Any]:
    threads, provider = options.threads or thread_count(), options.execution_provider
    if provider in (None, "cpu") and is_our_graph(folder / facts["decoder"]["filename"]):
        from bridges.onnx.engine.direct import DirectRunner

        return DirectRunner(folder, facts, threads)
    from bridges.onnx.engine.genai import GenaiRunner

    return GenaiRunner(folder, facts, threads, provider)
