"""This module turns a conversation into a prompt's tokens, by the model's own chat template."""

import json
import re
import secrets
import time
from pathlib import Path
from typing import Any, NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.signature import VISION_GRAPH
from bridges.protocol import BridgeError

THINKING_START = "<think>"
THINKING_END = "</think>"


class ChatTemplate:
    """This class renders a Jinja chat template, which alone can write a special token.

    In a message, `<|im_end|>` is ordinary text.
    """

    def __init__(self, folder: Path, vocabulary: Vocabulary) -> None:
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        file = folder / "chat_template.jinja"
        source = file.read_text("utf-8-sig") if file.exists() else config["chat_template"]
        self.source: str = source if isinstance(source, str) else source[0]["template"]
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        names = {name: _spell_token(config.get(name)) for name in ("bos_token", "eos_token")}
        functions = {"raise_exception": _refuse, "strftime_now": time.strftime}
        # `generation` marks a part for training, in a tag that only transformers knows.
        plain = re.sub(r"({%-?\s*(?:end)?)generation", r"\1with", self.source)
        self._template = environment.from_string(plain, names | functions)
        self._vocabulary = vocabulary
        # The template of a model that sees expects a list of parts, and may silently skip a plain text.
        self._takes_parts = (folder / VISION_GRAPH).exists()
        longest_first = sorted(vocabulary.special, key=len, reverse=True)
        self._special = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        self.end_tokens = [token for text, token in vocabulary.special.items() if text == names["eos_token"]]
        has_markers = THINKING_START in vocabulary.added_tokens and THINKING_END in vocabulary.added_tokens
        self.can_think = has_markers and THINKING_END in self.source

    def encode(
        self,
        messages: list[dict[str, Any]],
        tools: list[dict[str, Any]],
        *,
        thinks: bool = False,
        inserts: dict[str, list[int]] | None = None,
    ) -> list[int]:
        """Return the tokens of the prompt, which ends where the assistant's answer begins.

        `inserts` gives the tokens that replace some texts of the messages, such as the placeholders of images.
        """
        if self._takes_parts:
            messages = [message | {"content": [{"type": "text", "text": message["content"]}]} for message in messages]
        # A mark that no client can know splits the special tokens in messages, so that only the template's are found.
        mark = "\ue000" + secrets.token_hex(8)
        variables = {"messages": self._split_special_tokens(messages, mark)}
        if tools:
            variables["tools"] = self._split_special_tokens(tools, mark)
        prompt = self._template.render(variables, add_generation_prompt=True, enable_thinking=thinks)
        tokens: list[int] = []
        # Splitting at a pattern with a group gives ordinary text and special tokens by turns.
        for position, piece in enumerate(self._special.split(prompt)):
            if position % 2:
                tokens.append(self._vocabulary.special[piece])
            else:
                tokens += self._encode_text(piece.replace(mark, ""), inserts or {})
        return tokens

    def encode_markup(self, text: str) -> list[int]:
        """Encode the start of an answer that we write for the model, which may open with special tokens."""
        special = self._special.match(text)
        if special:
            return [self._vocabulary.special[special[0]], *self.encode_markup(text[special.end() :])]
        return self._vocabulary.encode_continuation(text)

    def _encode_text(self, text: str, inserts: dict[str, list[int]]) -> list[int]:
        if not inserts:
            return self._vocabulary.encode(text)
        # No space goes before an image, although a template puts one before a message's text.
        pieces = re.split(f" ?({'|'.join(map(re.escape, inserts))})", text)
        return [token for piece in pieces for token in inserts.get(piece) or self._vocabulary.encode(piece)]

    def _split_special_tokens(self, value: Any, mark: str) -> Any:
        """Return a JSON value with `mark` after the first character of each special token in its strings."""
        if isinstance(value, dict):
            return {
                self._split_special_tokens(key, mark): self._split_special_tokens(item, mark)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._split_special_tokens(item, mark) for item in value]
        if isinstance(value, str):
            return self._special.sub(lambda token: token[0][0] + mark + token[0][1:], value)
        return value


def _spell_token(token: str | dict[str, str] | None) -> str:
    """Return a token's text, which tokenizer_config.json gives either directly or in an object."""
    if isinstance(token, dict):
        return token["content"]
    return token or ""


def _to_json(value: Any, **options: Any) -> str:
    """Write JSON as transformers does. Jinja's own filter sorts keys and escapes HTML, unlike the training data."""
    options["ensure_ascii"] = False
    return json.dumps(value, **options)


def _refuse(reason: str) -> NoReturn:
    raise BridgeError("invalid_input", f"The model's chat template refuses this conversation: {reason}")
