"""This module finds the tools that a request needs. Shown any tools, a small model calls one whether it fits or not."""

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
# These three are log odds of "Yes" against "No".
MIN_ODDS = -0.6
MIN_ODDS_AFTER_A_CALL = 0.5
MAX_ODDS_BELOW_BEST = 1.5
MAX_REQUEST_TOKENS = 96
MAX_TEXT_CHARACTERS = 600
MAX_NEEDED_TOOLS = 4
# A tool must gain this much for each token of the request, within the bounds. A long request gains more by chance.
_GAIN_NATS_PER_TOKEN = 0.2
MIN_REQUIRED_GAIN_NATS = 2.5
MAX_REQUIRED_GAIN_NATS = 6


class Screening(NamedTuple):
    """This tuple holds the result of screening the tools that have not been used yet."""

    needed: list[Function]
    rivals: list[Function]
    """These tools are nearly as good as the best. The model may call one in its place."""
    best: Function


def screen_by_question(model: Model, request: str, tools: list[Function], used: list[Function]) -> Work[Screening]:
    """Ask the model whether each tool fits the request, and read its odds of yes against no."""
    yes = model.vocabulary.encode_continuation(" Yes")[0]
    no = model.vocabulary.encode_continuation(" No")[0]
    request = request.strip()[:MAX_TEXT_CHARACTERS]
    odds = []
    with model.engine.sequence(model.vocabulary.encode(_QUESTIONS), can_batch=False) as sequence:
        for tool in tools:
            question = f"{_QUESTIONS}{_describe_tool(tool)}Request: {request}\n{_QUESTION}"
            logits = yield from sequence.logits_after(model.vocabulary.encode(question)[-model.context_tokens :], [])
            odds.append(float(logits[yes] - logits[no]))
    ranking = sorted(range(len(tools)), key=lambda index: -odds[index])
    threshold = MIN_ODDS_AFTER_A_CALL if used else max(MIN_ODDS, max(odds) - MAX_ODDS_BELOW_BEST)
    needed = [tools[index] for index in ranking if odds[index] > threshold]
    return Screening(needed[:MAX_NEEDED_TOOLS], [], tools[ranking[0]])


def screen_by_likelihood(model: Model, request: str, tools: list[Function], used: list[Function]) -> Work[Screening]:
    """Find the tools whose descriptions make the request more likely, for a model that only guesses when asked.

    A tool is needed if it explains a part of the request which the better ones do not.
    """
    request_tokens = model.vocabulary.encode_continuation(f" {request.strip()[:2000]}")[:MAX_REQUEST_TOKENS]
    required_gain = float(
        np.clip(_GAIN_NATS_PER_TOKEN * len(request_tokens), MIN_REQUIRED_GAIN_NATS, MAX_REQUIRED_GAIN_NATS)
    )
    with model.engine.sequence(model.vocabulary.encode(_EXAMPLES), can_batch=False) as sequence:
        current_scores = yield from _score_request(model, sequence, used, request_tokens)
        scores_by_tool = []
        for tool in tools:
            scores = yield from _score_request(model, sequence, [*used, tool], request_tokens)
            scores_by_tool.append(scores)
        gains = [_measure_gain(current_scores, scores) for scores in scores_by_tool]
        ranking = sorted(range(len(tools)), key=lambda index: -gains[index])
        useful = [index for index in ranking if gains[index] > required_gain][:MAX_NEEDED_TOOLS]

        needed: list[Function] = []
        for index in useful:
            scores = scores_by_tool[index]
            if needed:  # The tool is scored again, beside the better ones.
                scores = yield from _score_request(model, sequence, [*used, *needed, tools[index]], request_tokens)
            if _measure_gain(current_scores, scores) > required_gain:
                needed.append(tools[index])
                current_scores = scores

    close_to_best = [tools[index] for index in useful if gains[useful[0]] - gains[index] < MIN_REQUIRED_GAIN_NATS]
    rivals = [tool for tool in close_to_best if tool not in used + needed]
    return Screening(needed, rivals, tools[ranking[0]])


def _measure_gain(before: list[float], after: list[float]) -> float:
    """Return the largest gain in log likelihood over any run of tokens. The words around it change by chance."""
    totals = np.cumsum([0, *np.subtract(after, before)])
    return float((totals - np.minimum.accumulate(totals)).max())


def _score_request(
    model: Model, sequence: Sequence, tools: list[Function], request_tokens: list[int]
) -> Work[list[float]]:
    """Return the log probability of each of the request's tokens, after a description of the tools."""
    prompt = model.vocabulary.encode(f"{_EXAMPLES}{''.join(map(_describe_tool, tools))}Request:")
    room = model.context_tokens - len(request_tokens)
    return (yield from log_likelihoods(sequence, prompt[-room:], request_tokens))


def _describe_tool(tool: Function) -> str:
    properties = tool.parameters.get("properties")
    parameters = ", ".join(properties) if isinstance(properties, dict) else ""
    signature = f"{tool.name}({parameters[:MAX_TEXT_CHARACTERS]})"
    return f"Function: {signature}\nPurpose: {tool.description[:MAX_TEXT_CHARACTERS]}\n"
