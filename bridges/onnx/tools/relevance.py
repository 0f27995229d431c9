"""Which tools a request needs. Under a prompt that lists tools, a small model calls one whether it fits or not."""

from typing import NamedTuple

import numpy as np

from bridges.onnx.engine.engine import Sequence, Work
from bridges.onnx.llm.model import Model
from bridges.onnx.llm.sampling import log_likelihoods
from bridges.protocol import Function

_EXAMPLES = """Function: send_email(to, subject)
Purpose: Send an email.
Request: Tell anna@example.com that I will be late.

Function: convert_units(value, source, target)
Purpose: Convert between units of measure.
Request: How many kilometres are 12 miles?

"""
_QUESTION = "Can the function do it?"
_QUESTIONS = "Decide whether the function can do what the request asks.\n\n" + "".join(
    f"Function: {function}\nPurpose: {purpose}\nRequest: {request}\n{_QUESTION} {verdict}\n\n"
    for function, purpose, request, verdict in [
        ("send_email(to, subject)", "Send an email.", "Tell anna@example.com that I will be late.", "Yes"),
        ("book_table(restaurant, time)", "Reserve a table at a restaurant.", "How do I cook risotto?", "No"),
        (
            "circle_area(radius)",
            "Compute the area of a circle.",
            "What is the volume of a cube with sides of 3 cm?",
            "No",
        ),
        (
            "convert_units(value, source, target)",
            "Convert between units of measure.",
            "How many kilometres are 12 miles?",
            "Yes",
        ),
        ("find_song(title)", "Look up a song by its title.", "Who won the marathon last year?", "No"),
        (
            "train_times(origin, destination)",
            "List the trains between two stations.",
            "When can I go from Leeds to York by rail?",
            "Yes",
        ),
    ]
)
_LEAST_ODDS, _LEAST_ODDS_LATER, _RIVAL_ODDS = -0.6, 0.5, 1.5
_LONGEST_REQUEST = 96
_LONGEST_TEXT = 600
_MOST_TOOLS = 4
# In nats. A long request gains more by chance.
_GAIN_PER_TOKEN = 0.2
_GAIN_BOUNDS = (2.5, 6)


class Screening(NamedTuple):
    needed: list[Function]
    """Beyond those that were used."""
    rivals: list[Function]
    """Nearly as good as the best. The model may call one in its place."""
    best: Function


def screen_by_question(model: Model, request: str, tools: list[Function], used: list[Function]) -> Work[Screening]:
    """Asks of each tool whether it fits, and reads the odds of yes against no."""
    yes, no = (model.vocabulary.encode_continuation(word)[0] for word in (" Yes", " No"))
    odds = []
    with model.engine.sequence(model.vocabulary.encode(_QUESTIONS), can_batch=False) as sequence:
        for tool in tools:
            question = f"{_QUESTIONS}{_card(tool)}Request: {request.strip()[:_LONGEST_TEXT]}\n{_QUESTION}"
            logits = yield from sequence.logits_after(model.vocabulary.encode(question)[-model.context_tokens :], [])
            odds.append(float(logits[yes] - logits[no]))
    ranked = sorted(range(len(tools)), key=lambda number: -odds[number])
    least = _LEAST_ODDS_LATER if used else max(_LEAST_ODDS, max(odds) - _RIVAL_ODDS)
    return Screening([tools[n] for n in ranked if odds[n] > least][:_MOST_TOOLS], [], tools[ranked[0]])


def screen_by_likelihood(model: Model, request: str, tools: list[Function], used: list[Function]) -> Work[Screening]:
    """For a model so small that it only guesses when asked. It still finds a request likelier after a tool that fits.

    A tool is needed if it explains a part of the request which the better ones do not.
    """
    words = model.vocabulary.encode_continuation(f" {request.strip()[:2000]}")[:_LONGEST_REQUEST]
    enough = float(np.clip(_GAIN_PER_TOKEN * len(words), *_GAIN_BOUNDS))
    with model.engine.sequence(model.vocabulary.encode(_EXAMPLES), can_batch=False) as sequence:
        chosen, so_far, scores = list(used), (yield from _scores(model, sequence, used, words)), []
        for tool in tools:
            scores.append((yield from _scores(model, sequence, [*used, tool], words)))
        gains = [_gain(so_far, after) for after in scores]
        ranked = sorted(range(len(tools)), key=lambda number: -gains[number])
        useful = [number for number in ranked if gains[number] > enough][:_MOST_TOOLS]
        for number in useful:
            after = scores[number]
            if len(chosen) > len(used):
                after = yield from _scores(model, sequence, [*chosen, tools[number]], words)
            if _gain(so_far, after) > enough:
                chosen, so_far = [*chosen, tools[number]], after
    rivals = [tools[n] for n in useful if gains[useful[0]] - gains[n] < _GAIN_BOUNDS[0] and tools[n] not in chosen]
    return Screening(chosen[len(used) :], rivals, tools[ranked[0]])


def _gain(before: list[float], after: list[float]) -> float:
    """Over the run of tokens that gains most. The words around it gain or lose for no good reason."""
    totals = np.cumsum([0, *np.subtract(after, before)])
    return float((totals - np.minimum.accumulate(totals)).max())


def _scores(model: Model, sequence: Sequence, tools: list[Function], words: list[int]) -> Work[list[float]]:
    before = model.vocabulary.encode(f"{_EXAMPLES}{''.join(map(_card, tools))}Request:")
    return (yield from log_likelihoods(sequence, before[len(words) - model.context_tokens :], words))


def _card(tool: Function) -> str:
    listed = tool.parameters.get("properties")
    parameters = ", ".join(listed) if isinstance(listed, dict) else ""
    return f"Function: {tool.name}({parameters[:_LONGEST_TEXT]})\nPurpose: {tool.description[:_LONGEST_TEXT]}\n"
