"""The ways from a sample to an answer."""

import base64
import hashlib
import mimetypes
import time
from pathlib import Path

from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.events import Usage
from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool
from bridges.text.decoding import decode_text
from gateway.dialects.openai_chat.request import read_request
from gateway.evals.context import AttemptError, EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.types import Output, Sample, Solver
from gateway.providers.names import ROLES

_REVIEW = "Review the answer below to the task above. Name its mistakes and gaps, briefly.\n\nAnswer:\n{draft}"
_REFINE = (
    "Below are a first answer to the task above, and a review of it. Write the better answer, and nothing else."
    "\n\nFirst answer:\n{draft}\n\nReview:\n{review}"
)


def build_request(sample: Sample, model: str) -> ChatRequest:
    """Raises `GatewayError` for a mistake in the sample."""
    text, images = sample.question, list[Json]()
    for name, data in sample.files.items():
        if (kind := mimetypes.guess_type(name)[0]) in ("image/png", "image/jpeg", "image/gif", "image/webp"):
            images.append({"type": "image_url", "image_url": f"data:{kind};base64,{base64.b64encode(data).decode()}"})
        elif "\0" in (content := decode_text(data)) or content.startswith("%PDF-"):
            raise invalid_input(f"The attached file {name} is neither text nor an image. Only the agent can read it.")
        else:
            text += f"\n\nThe attached file {name}:\n{content}"
    messages: list[Json] = [{"role": "system", "content": sample.system}] if sample.system else []
    messages += [
        *sample.history,
        {"role": "user", "content": [{"type": "text", "text": text}, *images] if images else text},
    ]
    body = {"model": model, "messages": messages, "tools": sample.tools, "max_tokens": sample.max_tokens}
    request, _ = read_request(jsontext.decode(jsontext.encode(body)), CallOptions())  # Reading consumes the body.
    wanted = ResponseFormat(sample.schema, "reply") if sample.schema else None
    return replace(request, response_format=wanted, tool_mode=sample.tool_mode)


def parse_tools(given: list[Json]) -> list[Tool | OpaqueTool]:
    return build_request(Sample(index=0, id="", question="", tools=given), "any").tools


def generate(bench: EvalContext, model: str, *, stream: bool = False, **fields: object) -> Solver:
    """One call, to the sample's own model if it has one. `fields` are those of a `ChatRequest`."""

    async def solve(sample: Sample) -> Output:
        request = build_request(sample, sample.model or model)
        return await bench.call_model(replace(request, options=CallOptions(stream=stream), **fields))

    return solve


def refine(bench: EvalContext, generator: str) -> Solver:
    """Generate, review and refine."""

    async def solve(sample: Sample) -> Output:
        phases: list[Output] = []
        for role, wording in (("generator", ""), ("reviewer", _REVIEW), ("refiner", _REFINE)):
            earlier = dict(zip(("draft", "review"), (phase.response for phase in phases), strict=False))
            asked = (
                replace(sample, question=f"{sample.question}\n\n---\n{wording.format(**earlier)}") if phases else sample
            )
            asked = replace(asked, system=None, tools=[]) if role == "reviewer" else asked
            try:
                phases.append(await generate(bench, role if phases else generator, temperature=ROLES[role][1])(asked))
            except AttemptError as error:
                raise AttemptError(error, _joined([*phases, error.output])) from None
        return _joined(phases)

    return solve


def _joined(phases: list[Output]) -> Output:
    sums = {
        name: sum(getattr(one, name) for one in phases) for name in ("elapsed_s", "prompt_tokens", "completion_tokens")
    }
    kept = [
        {"phase": name, "model": one.answered_by, "response": one.response, "elapsed_s": one.elapsed_s}
        for name, one in zip(("generate", "review", "refine"), phases, strict=False)
    ]
    return replace(phases[-1], phases=kept, cost=add_costs(*(one.cost for one in phases)), **sums)


def agent(bench: EvalContext, run_request: Json, attempt: str) -> Solver:
    """An unattended run. Its id follows from `attempt`, so that after a crash the same run is waited for."""

    async def solve(sample: Sample) -> Output:
        attached = [f"The attached file is artifact:{Path(name).name}" for name in sample.files]
        task = "\n\n".join(filter(None, [sample.question, *attached, sample.system]))
        run_id, began = (
            f"run_{hashlib.sha256(f'{attempt} {sample.digest}'.encode()).hexdigest()[:24]}",
            time.monotonic(),
        )
        run = await bench.run_agent(run_id, run_request | {"task": task, "caller": bench.caller}, sample.files)
        output = Output(response=run["answer"] or "", run_id=run_id, elapsed_s=round(time.monotonic() - began, 4))
        output.prompt_tokens, output.completion_tokens = (
            run["usage"]["prompt_tokens"],
            run["usage"]["completion_tokens"],
        )
        output.cost = await _cost_of_run(bench, run)
        if run["planner"] and run["model"] != "none":
            raise AttemptError(
                GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"The run could not reach {run['model']}."), output
            )
        if run["error"] and run["error"]["code"] in list(ErrorCode):
            raise AttemptError(GatewayError(ErrorCode(run["error"]["code"]), run["error"]["message"]), output)
        return output

    return solve


async def _cost_of_run(bench: EvalContext, run: Json) -> float | None:
    """Price each of the run's calls by the model that answered it."""
    if "usage_by_model" not in run:  # Version 0.1.0 did not store who answered.
        return await bench.cost(run["model"], Usage(run["usage"]["prompt_tokens"], run["usage"]["completion_tokens"]))
    return add_costs(*[await bench.cost_of_calls(model, **usage) for model, usage in run["usage_by_model"].items()])


async def given(sample: Sample) -> Output:
    return Output(response=sample.response or "")
