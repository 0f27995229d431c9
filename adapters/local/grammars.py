"""This module refuses a schema whose grammar would stall or crash the model's worker, which all clients share."""

from adapters.errors import invalid_input
from adapters.limited import LimitExceeded, run_limited
from adapters.request import Json
from bridges.protocol import Chat


async def refuse_costly_grammars(chat: Chat) -> None:
    """Build the request's grammars in a limited process, and raise `GatewayError` if one exceeds the limits."""
    if chat.tools:
        await _refuse_if_costly([{**tool.parameters, "type": "object"} for tool in chat.tools], "tools")
    if chat.schema:
        await _refuse_if_costly([chat.schema], "response_format")


async def _refuse_if_costly(schemas: list[Json], param: str) -> None:
    try:
        await run_limited(_compile_in_worker, schemas)
    except LimitExceeded as error:
        message = f"A schema is too complex for the model to follow: building its grammar {error}."
        raise invalid_input(message, param) from None


def _compile_in_worker(schemas: list[Json]) -> None:
    """Build the grammars of the schemas. This function runs in the limited process."""
    from bridges.onnx.llm.trial_compile import (
        trial_compile,  # llguidance is native code, which the server does not load.
    )

    trial_compile(schemas)
