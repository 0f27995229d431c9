"""This module fits a text completion to what its provider's route takes."""

import re
from collections.abc import Callable
from contextlib import aclosing

from msgspec.structs import replace

from adapters.base import Events
from adapters.errors import invalid_input
from adapters.events import Extra, Finish, Start, TextDelta, Usage
from adapters.kinds import KINDS, CompletionRequest
from adapters.profile import Profile
from adapters.repair.foreign import list_foreign_fields
from adapters.request import Json
from adapters.translate.fit import METADATA_FIELDS, untranslatable

_LACKS_BY_PROTOCOL = {
    "ollama": ("batches", "token_ids", "echo", "best_of"),
    "local": ("batches", "echo", "best_of"),
}
_DROPPABLE_FIELDS = ("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty", "best_of")
# Without these fields of Ollama's, the answer would not be the one that the client asked for.
_ESSENTIAL_NATIVE_FIELDS = ("format", "images")
_TEMPLATE_PLACEHOLDER = re.compile(r"\{(prompt|suffix)\}")


class FittedCompletion:
    """This class holds a completion in the form that the provider takes. Making it raises if there is no such form."""

    def __init__(self, request: CompletionRequest, profile: Profile, protocol: str) -> None:
        if not profile.completions_path:
            raise invalid_input(KINDS[CompletionRequest].advice, "model")
        self._lacks = profile.completions_lack + _LACKS_BY_PROTOCOL.get(protocol, ())
        self.dropped: list[str] = []
        """This list names the parameters that are left out."""
        if request.suffix and profile.suffix_template:
            request = _apply_template(request, profile.suffix_template)
        self._refuse_essentials(request)
        rejected = [*profile.drop, *self._lacks]
        if profile.accepted_fields is not None:
            rejected += [name for name in request.extra if name not in profile.accepted_fields]
        self.request = self._drop_parameters(request, rejected)
        for name in list_foreign_fields(request.native, protocol):
            if name in _ESSENTIAL_NATIVE_FIELDS:
                raise untranslatable(request, f"`{name}` in a text completion", name)
            self.dropped.append(name)

    def send(self, call: Callable[[CompletionRequest], Events]) -> Events:
        """Return the reply's events. A provider that writes only one text at a time is called once for each."""
        if "batches" in self._lacks and self.request.choice_count > 1:
            return _send_one_by_one(self.request, call)
        return call(self.request)

    def _refuse_essentials(self, request: CompletionRequest) -> None:
        if request.suffix and "suffix" in self._lacks:
            advice = "Put the model's own markers in the prompt, or set its `suffix_template` under [profiles]."
            raise invalid_input(f"This provider takes no `suffix` for '{request.model}'. {advice}", "suffix")
        if request.logprobs is not None and "logprobs" in self._lacks:
            raise untranslatable(request, "`logprobs`", "logprobs")
        if request.echo and "echo" in self._lacks:
            raise untranslatable(request, "`echo` with `logprobs`, token ids or no output", "echo")
        if "token_ids" in self._lacks and list in map(type, request.prompts):
            raise untranslatable(request, "a prompt of token ids", "prompt")

    def _drop_parameters(self, request: CompletionRequest, rejected: list[str]) -> CompletionRequest:
        changes: Json = {}
        extra = dict(request.extra)
        for name in rejected:
            if name in _DROPPABLE_FIELDS and getattr(request, name) is not None:
                changes[name] = None
            elif extra.pop(name, None) is None:
                continue
            if name not in METADATA_FIELDS:
                self.dropped.append(name)
        return replace(request, extra=extra, **changes)


def _apply_template(request: CompletionRequest, template: str) -> CompletionRequest:
    """Return the request with the suffix inside each prompt, between the model's own markers."""
    # Splitting at a pattern with a group gives markers and the names of placeholders by turns.
    pieces = _TEMPLATE_PLACEHOLDER.split(template)
    prompts: list[str | list[int]] = []
    for prompt in request.prompts:
        texts = {"prompt": str(prompt), "suffix": request.suffix or ""}
        prompts.append("".join(texts[piece] if position % 2 else piece for position, piece in enumerate(pieces)))
    return replace(request, prompts=prompts, suffix=None)


async def _send_one_by_one(request: CompletionRequest, call: Callable[[CompletionRequest], Events]) -> Events:
    """Ask for each choice in turn, and yield all their events as one reply."""
    total_usage: Usage | None = None
    for choice in range(request.choice_count):
        prompt_index, repeat = divmod(choice, request.n)
        # With one seed, the choices of a prompt would all be the same.
        seed = None if request.seed is None else request.seed ^ repeat
        single = replace(request, prompts=[request.prompts[prompt_index]], n=1, seed=seed)
        async with aclosing(call(single)) as events:
            async for event in events:
                match event:
                    case Usage():
                        total_usage = total_usage + event if total_usage else event
                    case Start() | Extra(level="reply"):
                        if choice == 0:
                            yield event
                    case TextDelta() | Extra() | Finish():
                        yield replace(event, choice=choice)
                    case _:
                        pass
    if total_usage:
        yield total_usage
