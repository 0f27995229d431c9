"""A tool: a function, its schema, and what policy needs to know of it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_type_hints

from pydantic import ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema

from adapters.request import Json
from agent.policy import Policy
from agent.sandbox.sandbox import Sandbox

Risk: TypeAlias = Literal["low", "medium", "high"]
Permission: TypeAlias = Literal["read", "write", "execute", "network"]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a tool is given, if its first parameter has this type."""

    policy: Policy
    sandbox: Sandbox
    artifacts: Path
    """The run's own folder. It may not exist yet."""
    progress: Callable[[str], None] = lambda text: None
    """Shows text to whoever watches the run. Any thread may call it."""
    approved_host: str | None = None

    def shown(self, path: Path) -> str:
        return path.relative_to(self.policy.workspace).as_posix()


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    description: str
    parameters: Json
    run: Callable[[Context, Json], Awaitable[Any]]
    owner: str = ""
    risk: Risk = "high"
    """A high one waits for approval. Any but a low one may have side effects, so it runs alone and never twice."""
    permissions: tuple[Permission, ...] = ()
    """With `read`, the argument `path` must exist. Policy checks every `path` and `url` in any case."""
    timeout: float = 30
    retries: int = 0
    keywords: str = ""
    """Further words that a task may use for it."""
    preview: Callable[[Context, Json], str] | None = None
    """What the user is shown to approve. It may raise `ToolError`, as a precondition."""
    needs_approval: Callable[[Context, Json], str | None] | None = None
    """The reason, if this call must wait although the tool's risk is not high."""
    postcondition: Callable[[Context, Json, Any], None] | None = None
    """Raises `ToolError` if the call has not done what it should."""


class _WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def tool(**facts: Any) -> Callable[[Callable[..., Any]], Tool]:
    """Make a `Tool` of a function. Its docstring describes it to the model, and `facts` are the other fields.

    A plain function runs in a thread. The result must be text, or have a JSON form.
    """

    def make(function: Callable[..., Any]) -> Tool:
        hints, parameters = get_type_hints(function, include_extras=True), inspect.signature(function).parameters
        fields: Json = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in parameters.items()
            if hints[name] is not Context
        }
        model = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
        del schema["title"]

        async def run(context: Context, arguments: Json) -> Any:
            given, typed = [context] * (len(fields) < len(parameters)), dict(model.model_validate(arguments))
            if inspect.iscoroutinefunction(function):
                return await function(*given, **typed)
            return await asyncio.to_thread(function, *given, **typed)

        description = " ".join((inspect.getdoc(function) or "").split())
        return replace(Tool(name=function.__name__, description=description, parameters=schema, run=run), **facts)

    return make
