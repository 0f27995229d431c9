"""A tool: a function, its schema, and what policy needs to know of it."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_type_hints

from pydantic import ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema

from adapters.request import CallOptions, Json
from agent.policy import ARTIFACT, Policy
from agent.ports import Models
from agent.sandbox.sandbox import Sandbox
from agent.settings import AgentSettings
from agent.tool_spec import ToolSpec
from agent.trace import Failure, ToolError

if TYPE_CHECKING:
    from agent.browser import Browsers
    from agent.knowledge.index import Knowledge
    from agent.skills.library import SkillLibrary

FEW_TOOLS = 8
"""A model that is offered no more than this many counts as small."""
Risk: TypeAlias = Literal["low", "medium", "high"]
Permission: TypeAlias = Literal["read", "write", "execute", "network"]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a tool is given, if its first parameter has this type."""

    policy: Policy
    sandbox: Sandbox
    artifacts: Path
    """The run's own folder. It may not exist yet."""
    cache: Path
    settings: AgentSettings
    models: Models
    knowledge: "Knowledge"
    browsers: "Browsers"
    skills: "SkillLibrary"
    model: str | None = None
    """The run's own, if it has one."""
    options: CallOptions = field(default_factory=CallOptions)
    """For a tool's requests to `models`."""
    run_id: str | None = None
    """None in a direct call."""
    session: str = ""
    progress: Callable[[str], None] = lambda text: None
    """Shows text to whoever watches the run. Any thread may call it."""
    approved_host: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The server's proxy and certificate variables."""

    @property
    def is_small(self) -> bool:
        return bool(self.model and self.models.profile(self.model).most_tools <= FEW_TOOLS)

    @property
    def page_characters(self) -> int:
        """How much text the reader of a result takes at a time."""
        return 2000 if self.run_id and self.is_small else 20_000

    def file(self, path: str) -> Path:
        """A plain file that policy allows. It blocks."""
        if not (real := self.policy.path(path)).is_file():
            raise ToolError(Failure.MISSING_INPUT, f"{path} is not a file.", "Name a file. list_files shows them.")
        return real

    def shown(self, path: Path) -> str:
        if path.is_relative_to(self.artifacts):
            return ARTIFACT + path.relative_to(self.artifacts).as_posix()
        return path.relative_to(self.policy.workspace).as_posix()


@dataclass(frozen=True, kw_only=True)
class Tool(ToolSpec):
    run: Callable[[Context, Json], Awaitable[Any]]
    owner: str = ""
    risk: Risk = "high"
    """A high one waits for approval. Any but a low one may have side effects, so it runs alone and never twice."""
    permissions: tuple[Permission, ...] = ()
    """With `read`, the argument `path` must exist. Policy checks every `path` and `url` in any case."""
    timeout: float = 30
    retries: int = 0
    topic: str = ""
    """If there are any, a small model is offered the tool only for a task with one of these words."""
    rare: tuple[str, ...] = ()
    """Parameters that a small model is shown only once the task or a result names them."""
    obstacle: Callable[[Context], str | None] = lambda context: None
    """Why it cannot run here, if it cannot. It is then not offered."""
    preview: Callable[[Context, Json], str] | None = None
    """What the user is shown to approve. It may raise `ToolError`, as a precondition."""
    needs_approval: Callable[[Context, Json], str | None] | None = None
    """The reason, if this call must wait although the tool's risk is not high."""
    postcondition: Callable[[Context, Json, Any], None] | None = None
    """Raises `ToolError` if the call has not done what it should."""

    def without(self, parameters: Collection[str]) -> "Tool":
        if not parameters:
            return self
        kept = {name: schema for name, schema in self.parameters["properties"].items() if name not in parameters}
        return replace(self, parameters=self.parameters | {"properties": kept})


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
