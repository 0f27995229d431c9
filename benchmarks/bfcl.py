"""This benchmark scores a model's tool calls on BFCL: `python -m benchmarks.bfcl`.

The prompts and thresholds in bridges/onnx/llm/formats.toml were chosen on one half of each file, which `--tuning`
selects. Reported figures come from the other half.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import openai
import typer
from jsonschema import Draft202012Validator

from gateway.evals.scoring.calls import Calls, calls_match

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
MAX_TOKENS = 400
CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
Case = dict[str, Any]


@app.command()
def bfcl(
    model: str,
    data: Annotated[Path, typer.Option(help="The folder of BFCL's .jsonl files.")] = Path("../shared/data/bfcl"),
    url: Annotated[str, typer.Option(help="A running Hobgate, or any server like it.")] = "http://127.0.0.1:8484/v1",
    count: Annotated[int, typer.Option(min=1, help="Cases of each category.")] = 25,
    tuning: Annotated[bool, typer.Option("--tuning", help="Use the half that is for choosing prompts.")] = False,
    concurrency: Annotated[int, typer.Option(min=1, max=8, help="Requests at a time.")] = 1,
    patience: Annotated[int, typer.Option(min=1, help="This many tokens of words count as no call.")] = MAX_TOKENS,
) -> None:
    """Score a model at temperature 0, with tool_choice left at auto.

    Example: python -m benchmarks.bfcl local:default --count 10
    """
    client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=1800)
    chosen = [(category, case) for category in CATEGORIES for case in cases(data, category, count, tuning=tuning)]
    results: dict[str, list[bool]] = {category: [] for category in CATEGORIES}
    invalid = 0
    errors = 0
    with ThreadPoolExecutor(concurrency) as pool:
        replies = pool.map(lambda pair: _ask_for_calls(client, model, pair[1], patience), chosen)
        for (category, case), calls in zip(chosen, replies, strict=True):
            if calls is None:
                errors += 1
            invalid += sum(not _is_valid(name, arguments, case) for name, arguments in calls or ())
            is_right = calls is not None and calls_match(calls, case["accepted"])
            results[category].append(is_right)
            print(case["id"], "right" if is_right else "wrong", calls, file=sys.stderr)
    scores = {category: 100 * mean(marks) for category, marks in results.items()}
    cells = ", ".join(f"{category} {score:.0f} of {len(results[category])} cases" for category, score in scores.items())
    print(
        f"{model}, percent right: {cells}. Mean {mean(scores.values()):.1f}. Invalid calls {invalid}, errors {errors}."
    )


def cases(folder: Path, category: str, count: int, *, tuning: bool = False) -> list[Case]:
    """Evenly spread over one half of the file. Prompts and thresholds were chosen on the other, `tuning`, half."""
    half = (folder / f"{category}.jsonl").read_bytes().splitlines()[0 if tuning else 1 :: 2]
    count = min(count, len(half))
    return [json.loads(half[number * len(half) // count]) for number in range(count)]


def _ask_for_calls(client: openai.OpenAI, model: str, case: Case, patience: int) -> Calls | None:
    """Return the reply's calls, which may come after some words. Return None if the request fails."""
    try:
        with client.chat.completions.create(
            model=model,
            messages=case["messages"],
            tools=case["tools"],
            temperature=0,
            max_tokens=MAX_TOKENS,
            stream=True,
        ) as chunks:
            found: dict[int, list[str]] = {}
            text_pieces = 0
            for delta in (choice.delta for chunk in chunks for choice in chunk.choices):
                for call in delta.tool_calls or ():
                    pieces = found.setdefault(call.index, ["", ""])
                    pieces[0] += (call.function and call.function.name) or ""
                    pieces[1] += (call.function and call.function.arguments) or ""
                if delta.content:
                    text_pieces += 1
                if text_pieces >= patience and not found:
                    break
        return [(name, json.loads(arguments)) for name, arguments in found.values()]
    except (openai.APIError, ValueError) as error:
        if isinstance(error, openai.APIConnectionError):
            raise
        print(error, file=sys.stderr)
        return None


def _is_valid(name: str, arguments: object, case: Case) -> bool:
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in case["tools"]}
    return name in schemas and Draft202012Validator(schemas[name]).is_valid(arguments)


if __name__ == "__main__":
    app()
