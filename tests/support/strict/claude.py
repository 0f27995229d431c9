"""What Claude demands of a request, at Anthropic and on Bedrock alike.

The facts about each model are from pydantic-ai 2.84, `profiles/anthropic.py`, unless a comment gives another source.
"""

import hashlib
import json
import re
from base64 import b64decode
from typing import NamedTuple

from tests.support.strict.refusal import Refusal, demand

BINDING_BETA = "thinking-binding-controls-2026-08-01"
MAX_CACHE_BREAKPOINTS = 4
MIN_BUDGET_TOKENS = 1024
OLD_WINDOW_TOKENS = 200_000
MAX_CHARACTERS_PER_TOKEN = 5
BOUND = "bound:"
IMAGE_OPENINGS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


class Claude(NamedTuple):
    family: str
    version: tuple

    @property
    def always_thinks(self):
        first_versions = {"fable": (5, 0), "mythos": (5, 0), "opus": (5, 5), "sonnet": (5, 6)}
        return self.version >= first_versions.get(self.family, (99, 0))

    @property
    def binds_thinking(self):
        return self.version >= (5, 1) and self != ("mythos", (5, 1))

    @property
    def takes_forced_calls(self):
        return self.version < (5, 1) or self.family == "haiku"

    @property
    def takes_schemas(self):
        return self.version >= (4, 1)

    @property
    def efforts(self):
        if self.version >= (4, 7):
            return ("low", "medium", "high", "xhigh", "max")
        if self.version == (4, 6):
            return ("low", "medium", "high", "max")
        return ("low", "medium", "high") if self == ("opus", (4, 5)) else ()

    @property
    def max_output_tokens(self):
        """The limits before 4.5 are from https://platform.claude.com/docs/en/about-claude/models/overview."""
        if self.version >= (4, 6):
            return 128_000
        if self.family == "opus" and self.version in ((4, 0), (4, 1)):
            return 32_000
        return {(3, 0): 4096, (3, 5): 8192}.get(self.version, 64_000)


def identify(name):
    """Return the model that a name stands for, or None if it is no known Claude."""
    found = re.search(r"claude-(?P<family>[a-z]+)-(?P<major>\d)(-(?P<minor>\d)(?!\d))?", name)
    found = found or re.search(r"claude-(?P<major>\d)(-(?P<minor>\d))?-(?P<family>[a-z]+)", name)
    return found and Claude(found["family"], (int(found["major"]), int(found["minor"] or 0)))


def check_max_tokens(model, max_tokens, text_characters, betas):
    if not any(beta.startswith("output-") for beta in betas):
        demand(max_tokens <= model.max_output_tokens, f"max_tokens: {max_tokens} > {model.max_output_tokens}")
    if model.version < (4, 5) and not any(beta.startswith("context-1m") for beta in betas):
        fits = text_characters // MAX_CHARACTERS_PER_TOKEN + max_tokens <= OLD_WINDOW_TOKENS
        demand(fits, "input length and `max_tokens` exceed context limit")


def check_thinking(model, fields, max_tokens, betas):
    """Check `thinking` and `output_config.effort`, which `fields` holds as a Messages request does."""
    thinking = fields.get("thinking") or {}
    kind = thinking.get("type")
    effort = (fields.get("output_config") or {}).get("effort")
    demand(effort is None or effort in model.efforts, f"This model does not support the effort '{effort}'.")
    is_supported = {
        "enabled": (3, 7) <= model.version < (4, 7),
        "adaptive": model.version >= (4, 6),
        "disabled": not model.always_thinks and model != ("sonnet", (5, 5)),
        "between_tools": model == ("sonnet", (5, 5)),
    }
    demand(is_supported.get(kind, True), f'"thinking.type.{kind}" is not supported for this model.')
    if kind in ("disabled", "between_tools") and model.version >= (5, 0) and model != ("sonnet", (5, 0)):
        demand(effort not in ("xhigh", "max"), f"The effort '{effort}' is not supported while thinking is off.")
    if kind == "enabled":
        # https://platform.claude.com/docs/en/build-with-claude/extended-thinking
        budget = thinking["budget_tokens"]
        demand(budget >= MIN_BUDGET_TOKENS, "thinking.enabled.budget_tokens: Input should be at least 1024")
        is_interleaved = "interleaved-thinking-2025-05-14" in betas
        demand(is_interleaved or budget < max_tokens, "`max_tokens` must be greater than `thinking.budget_tokens`")
    # https://github.com/BerriAI/litellm/pull/41203
    if thinking.get("block_binding") is not None:
        demand(BINDING_BETA in betas, f"thinking.{kind}.block_binding: Extra inputs are not permitted")


def check_sampling(model, sampling, thinking_type):
    """`sampling` holds those of `temperature`, `top_p` and `top_k` that the request sets."""
    demand(not sampling or model.version < (4, 7), f"{', '.join(sampling)}: not supported for this model")
    demand(0 <= sampling.get("temperature", 1) <= 1, "temperature: range: 0..1")
    if model.version >= (4, 5):
        demand(not {"temperature", "top_p"} <= sampling.keys(), "`temperature` and `top_p` cannot both be specified")
    if thinking_type in ("enabled", "adaptive"):
        demand(sampling.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled")
        demand(sampling.get("top_p", 1) >= 0.95, "`top_p` must be at least 0.95 when thinking is enabled")
        demand("top_k" not in sampling, "`top_k` must be unset when thinking is enabled")


def check_forced_call(model, thinking_type):
    demand(model.takes_forced_calls, 'tool_choice: type "tool" and "any" are not supported for this model.')
    demand(thinking_type != "enabled", "Thinking may not be enabled when tool_choice forces tool use.")


def check_prefill(model, text, thinking_type):
    # https://github.com/langchain-ai/langchain-aws/pull/599
    demand(text == text.rstrip(), "final assistant content cannot end with trailing whitespace")
    # https://github.com/vertesia/llumiverse/pull/562
    demand(not model or model.version < (4, 6), "This model does not support assistant message prefill.")
    # https://platform.claude.com/docs/en/build-with-claude/extended-thinking#feature-compatibility
    demand(thinking_type != "enabled", "A response cannot be prefilled when thinking is enabled.")


def check_cache_breakpoints(breakpoints):
    """Check the breakpoints in the order of tools, system text and messages.

    https://platform.claude.com/docs/en/build-with-claude/prompt-caching
    """
    demand(len(breakpoints) <= MAX_CACHE_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be provided.")
    lifetimes = [breakpoint.get("ttl") or "5m" for breakpoint in breakpoints]
    demand(lifetimes == sorted(lifetimes), "a ttl='1h' cache_control block must not come after a ttl='5m' one")


def decode_file(data):
    try:
        return b64decode(data, validate=True)
    except ValueError:
        raise Refusal("invalid base64 data") from None


def check_image(image_format, data):
    """The API reads an image's format from its bytes: https://platform.claude.com/docs/en/build-with-claude/vision."""
    actual_format = next((name for opening, name in IMAGE_OPENINGS.items() if data.startswith(opening)), image_format)
    demand(actual_format == image_format, f"Image does not match the provided media type image/{image_format}")


def bound_signature(system, tools, messages):
    """Return a signature that is good only after this prefix, as the newest models' signatures are.

    The fakes keep no state, so the signature holds a digest of its prefix. They take any other signature on trust.
    """
    prefix = json.dumps(_without_breakpoints([system, tools, messages]), sort_keys=True)
    return BOUND + hashlib.sha256(prefix.encode()).hexdigest()


def check_binding(model, thinking, signature, prefix):
    """anthropic, `types/beta/beta_thinking_block_binding_param.py`."""
    binding = thinking.get("block_binding") or {}
    if model.binds_thinking and signature.startswith(BOUND) and "drop_block" not in binding.values():
        demand(signature == bound_signature(*prefix), "The block is bound to a different conversation.")


def _without_breakpoints(node):
    if isinstance(node, dict):
        return {name: _without_breakpoints(value) for name, value in node.items() if name != "cache_control"}
    if isinstance(node, list):
        return [_without_breakpoints(item) for item in node if not (isinstance(item, dict) and "cachePoint" in item)]
    return node
