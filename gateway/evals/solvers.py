"""This module holds the solvers, which are the ways to get an answer to a sample."""

import base64
import hashlib
import mimetypes
import time
from pathlib import Path

from msgspec.structs import asdict, replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.events import Usage
from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool
from agent.loop.planner import NO_MODEL
from bridges.text.decoding import decode_text
from gateway.agents.requests import RunRequest
from gateway.dialects.openai_chat.request import read_request
from gateway.evals.context import AttemptError, EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.stored_requests import AgentOptions
from gateway.evals.types import Output, Sample, Solver
from gateway.providers.names import ROLES

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_REVIEW_PROMPT = "Review the answer below to the task above. Name its mistakes and gaps, briefly.\n\nAnswer:\n{draft}"
_REFINE_PROMPT = (
    "Below are a first answer to the task above, and a review of it. Write the better answer, and nothing else."
    "\n\nFirst answer:\n{draft}\n\nReview:\n{review}"
)
_PHASE_NAMES = ("generate", "review", "refine")


def build_request(sample: Sample, model: str) -> ChatRequest:
    """Return the request that puts the sample to the model. Raise `GatewayError` for a mistake in the sample."""
    messages: list[Json] = []
    if sample.system:
        messages.append({"role": "system", "content": sample.system})
    messages += sample.history
    messages.append({"role": "user", "content": _build_user_content(sample)})
    body = {"model": model, "messages": messages, "tools": sample.tools, "max_tokens": sample.max_tokens}
    body_copy = jsontext.decode(jsontext.encode(body))  # `read_request` empties the objects that it reads.
    request, _ = read_request(body_copy, CallOptions())
    response_format = ResponseFormat(sample.schema, "reply") if sample.schema else None
    return replace(request, response_format=response_format, tool_mode=sample.tool_mode)


def _build_user_content(sample: Sample) -> str | list[Json]:
    """Return the question in OpenAI's form, with attached text files after it and images as further parts."""
    text = sample.question
    images: list[Json] = []
    for name, data in sample.files.items():
        media_type, _ = mimetypes.guess_type(name)
        if media_type in _IMAGE_TYPES:
            url = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
            images.append({"type": "image_url", "image_url": url})
            continue
        content = decode_text(data)
        if "\0" in content or content.startswith("%PDF-"):
            raise invalid_input(f"The attached file {name} is neither text nor an image. Only the agent can read it.")
        text += f"\n\nThe attached file {name}:\n{content}"
    if not images:
        return text
    return [{"type": "text", "text": text}, *images]


def parse_tools(tools: list[Json]) -> list[Tool | OpaqueTool]:
    """Convert tools from OpenAI's form. Raise `GatewayError` for a malformed one."""
    return build_request(Sample(index=0, id="", question="", tools=tools), "any").tools


def generate_solver(context: EvalContext, model: str = "", *, stream: bool = False, **request_fields: object) -> Solver:
    """Return a solver that makes one call, to the sample's own model if it has one, and otherwise to `model`.

    `request_fields` are set on each `ChatRequest`.
    """

    async def solve(sample: Sample) -> Output:
        request = build_request(sample, sample.model or model)
        return await context.call_model(replace(request, options=CallOptions(stream=stream), **request_fields))

    return solve


def refine_solver(context: EvalContext, generator_model: str) -> Solver:
    """Return a solver in which one model writes a draft, `reviewer` reviews it, and `refiner` rewrites it."""
    generate = generate_solver(context, generator_model, temperature=_role_temperature("generator"))
    review = generate_solver(context, "reviewer", temperature=_role_temperature("reviewer"))
    refine = generate_solver(context, "refiner", temperature=_role_temperature("refiner"))

    async def solve(sample: Sample) -> Output:
        phases: list[Output] = []
        try:
            draft = await generate(sample)
            phases.append(draft)

            review_sample = _append_to_question(sample, _REVIEW_PROMPT.format(draft=draft.response))
            feedback = await review(replace(review_sample, system=None, tools=[]))
            phases.append(feedback)

            refine_prompt = _REFINE_PROMPT.format(draft=draft.response, review=feedback.response)
            phases.append(await refine(_append_to_question(sample, refine_prompt)))
        except AttemptError as error:
            raise AttemptError(error, _merge_phases([*phases, error.output])) from None
        return _merge_phases(phases)

    return solve


def _role_temperature(role: str) -> float:
    _, temperature = ROLES[role]
    return temperature


def _append_to_question(sample: Sample, text: str) -> Sample:
    return replace(sample, question=f"{sample.question}\n\n---\n{text}")


def _merge_phases(phases: list[Output]) -> Output:
    """Return the last phase's output, with the time, tokens and cost of all the phases, and a record of each."""
    records = [
        {"phase": name, "model": phase.answered_by, "response": phase.response, "elapsed_s": phase.elapsed_s}
        for name, phase in zip(_PHASE_NAMES, phases, strict=False)
    ]
    return replace(
        phases[-1],
        phases=records,
        cost=add_costs(*(phase.cost for phase in phases)),
        elapsed_s=sum(phase.elapsed_s for phase in phases),
        prompt_tokens=sum(phase.prompt_tokens for phase in phases),
        completion_tokens=sum(phase.completion_tokens for phase in phases),
    )


def agent_solver(context: EvalContext, options: AgentOptions, attempt_id: str) -> Solver:
    """Return a solver that gives each sample to an unattended run of the agent.

    The run's id is derived from `attempt_id` and the sample, so that after a crash the same run is waited for.
    """

    async def solve(sample: Sample) -> Output:
        run_digest = hashlib.sha256(f"{attempt_id} {sample.digest}".encode()).hexdigest()
        run_id = f"run_{run_digest[:24]}"
        request = RunRequest(task=_build_agent_task(sample), caller=context.caller, **asdict(options))
        start_time = time.monotonic()
        run = await context.run_agent(run_id, request, sample.files)
        output = Output(
            response=run["answer"] or "",
            run_id=run_id,
            elapsed_s=round(time.monotonic() - start_time, 4),
            prompt_tokens=run["usage"]["prompt_tokens"],
            completion_tokens=run["usage"]["completion_tokens"],
        )
        output.cost = await _price_run(context, run)
        failure = _find_model_failure(run)
        if failure:
            raise AttemptError(failure, output)
        return output

    return solve


def _build_agent_task(sample: Sample) -> str:
    attachments = [f"The attached file is artifact:{Path(name).name}" for name in sample.files]
    paragraphs = [sample.question, *attachments, sample.system]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def _find_model_failure(run: Json) -> GatewayError | None:
    """Return the error if the run's model failed. A run that ends for a reason of its own is just a wrong answer."""
    if run["planner"] and run["model"] != NO_MODEL:  # The rule-based planner stood in for the model.
        return GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"The run could not reach {run['model']}.")
    error = run["error"]
    if error and error["code"] in list(ErrorCode):
        return GatewayError(ErrorCode(error["code"]), error["message"])
    return None


async def _price_run(context: EvalContext, run: Json) -> float | None:
    """Price each of the run's calls by the model that answered it."""
    if "usage_by_model" not in run:  # Version 0.1.0 did not store who answered.
        usage = Usage(run["usage"]["prompt_tokens"], run["usage"]["completion_tokens"])
        return await context.price_usage(run["model"], usage)
    costs = [await context.price_calls(model, **counts) for model, counts in run["usage_by_model"].items()]
    return add_costs(*costs)


async def use_given_response(sample: Sample) -> Output:
    """Solve a sample with the response that came in the data set, and call no model."""
    return Output(response=sample.response or "")
