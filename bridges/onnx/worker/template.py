"""From a conversation to the prompt's tokens, by the model's own chat template."""

import json
import re
import secrets
from pathlib import Path
from typing import NoReturn

from jinja2.sandbox import ImmutableSandboxedEnvironment

from bridges.onnx.worker.vocabulary import Vocabulary
from bridges.protocol import BridgeError, Turn


class Template:
    """Only the template can write a special token. In a message, `<|im_end|>` is ordinary text."""

    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        config = json.loads(path.read_bytes())
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        names = {name: config.get(name) or "" for name in ("bos_token", "eos_token")}
        self._template = environment.from_string(config["chat_template"], names | {"raise_exception": _refuse})
        self._vocabulary = vocabulary
        longest_first = sorted(vocabulary.special, key=len, reverse=True)
        self._special = re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def encode(self, turns: list[Turn]) -> list[int]:
        # A mark that no client can know breaks up special tokens in messages while the template's are found.
        mark = "\0" + secrets.token_hex(8)
        messages = [{"role": turn.role, "content": self._broken_up(turn.content, mark)} for turn in turns]
        prompt = self._template.render(messages=messages, add_generation_prompt=True)
        tokens: list[int] = []
        for position, piece in enumerate(self._special.split(prompt)):
            if position % 2:
                tokens.append(self._vocabulary.special[piece])
            else:
                tokens += self._vocabulary.encode(piece.replace(mark, ""))
        return tokens

    def _broken_up(self, text: str, mark: str) -> str:
        return self._special.sub(lambda token: token[0][0] + mark + token[0][1:], text)


def _refuse(reason: str) -> NoReturn:
    raise BridgeError("invalid_input", f"The model's chat template refuses this conversation: {reason}")
