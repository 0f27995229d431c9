"""This module loads a language model from its folder."""

import json
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from bridges.onnx.signature import VISION_GRAPH, is_our_graph
from bridges.protocol import BridgeError

if TYPE_CHECKING:
    from bridges.onnx.llm.vision.encoder import ImageEncoder

MIN_DEFAULT_CACHE_BYTES = 256_000_000


@dataclass(frozen=True)
class Model:
    """This class holds a loaded language model, and all that is needed to decode it."""

    engine: Engine
    vocabulary: Vocabulary
    template: ChatTemplate
    tool_format: ToolFormat
    context_tokens: int
    vocabulary_size: int
    end_tokens: frozenset[int]
    image_encoder: "ImageEncoder | None"

    @cached_property
    def grammars(self) -> Grammars:
        return Grammars(self.vocabulary, self.vocabulary_size, self.end_tokens)


@contextmanager
def translate_load_errors(folder: Path, options: Options) -> Iterator[None]:
    """Turn any failure of a library in the block into a `BridgeError`, and keep the tokenizer to one thread."""
    tokenizers.set_max_threads(1)
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        cause = type(error).__name__
        if isinstance(error, FileNotFoundError) and error.filename:
            cause = f"it lacks {Path(error.filename).name}"
        advice = "Check that it is whole"
        if options.execution_provider:
            advice += f", and that the provider '{options.execution_provider}' is there"
        message = f"The model in {folder} cannot be loaded ({cause}). {advice}."
        raise BridgeError("unavailable_model", f"{message} The server's log has the details.") from error


def load_model(folder: Path, options: Options) -> Model:
    model_config = json.loads((folder / "genai_config.json").read_bytes())["model"]
    vocabulary = Vocabulary(folder / "tokenizer.json")
    template = ChatTemplate(folder, vocabulary)
    cache_bytes = max(MIN_DEFAULT_CACHE_BYTES, weights_size(folder) // 2)
    if options.prompt_cache_mb is not None:
        cache_bytes = options.prompt_cache_mb * 1_000_000
    context_tokens = model_config["context_length"]
    runner = _create_runner(folder, model_config, options)
    configured_ends = model_config["eos_token_id"]
    if not isinstance(configured_ends, list):
        configured_ends = [configured_ends]
    return Model(
        engine=Engine(runner, context_tokens, cache_bytes=cache_bytes, speculate=options.speculation),
        vocabulary=vocabulary,
        template=template,
        tool_format=detect_format(template.source),
        context_tokens=context_tokens,
        vocabulary_size=model_config["vocab_size"],
        end_tokens=frozenset([*configured_ends, *template.end_tokens]),
        image_encoder=_load_image_encoder(folder, vocabulary, runner, options),
    )


def _load_image_encoder(
    folder: Path, vocabulary: Vocabulary, runner: Runner[Any], options: Options
) -> "ImageEncoder | None":
    """Return the model's image encoder, if it has one that can be used. Only the direct runner takes images."""
    if not ((folder / VISION_GRAPH).exists() and runner.can_copy_and_batch and find_spec("PIL")):
        return None
    from bridges.onnx.llm.vision.encoder import ImageEncoder

    return ImageEncoder(folder, vocabulary, options)


def _create_runner(folder: Path, model_config: dict[str, Any], options: Options) -> Runner[Any]:
    """Return the direct runner for our own graph on the CPU, and otherwise the one for any build."""
    provider = options.execution_provider
    if provider in (None, "cpu") and is_our_graph(folder / model_config["decoder"]["filename"]):
        from bridges.onnx.engine.direct import DirectRunner

        return DirectRunner(folder, model_config, options)
    from bridges.onnx.engine.genai import GenaiRunner

    return GenaiRunner(folder, model_config, options.threads or thread_count(), provider)
