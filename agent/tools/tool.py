"""This module defines a tool, the context that it is given, and the decorator that makes a tool of a function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema

from adapters.request import CallOptions, Json
from agent.policy import ARTIFACT_PREFIX, Policy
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
"""A model that can be offered no more tools than this counts as small."""
_MAX_PAGE_CHARACTERS = 20_000
_MAX_PAGE_CHARACTERS_FOR_SMALL_MODEL = 2000

Risk: TypeAlias = Literal["low", "medium", "high"]
Permission: TypeAlias = Literal["read", "write", "execute", "network"]


@dataclass(frozen=True, kw_only=True)
class Context:
    """This class holds everything that a tool may use. A tool is given one if its first parameter has this type."""

    policy: Policy
    sandbox: Sandbox
    artifacts: Path
    """The run's own folder, for the files that tools produce. It may not exist yet."""
    cache: Path
    settings: AgentSettings
    models: Models
    knowledge: "Knowledge"
    browsers: "Browsers"
    skills: "SkillLibrary"
    model: str | None = None
    """The run's model, if it has one."""
    options: CallOptions = field(default_factory=CallOptions)
    """The options that a tool puts in its requests to `models`."""
    run_id: str | None = None
    """The run's id. It is None when a client calls the tool directly."""
    session: str = ""
    progress: Callable[[str], None] = lambda text: None
    """This function shows text to whoever watches the run. Any thread may call it."""
    approved_host: str | None = None
    """The untrusted host that the user has allowed this call to reach."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The server's proxy and certificate variables."""
    redact: Callable[[str], str] = str
    """This function takes the server's keys out of a text, as is done to every result before the model sees it."""

    @property
    def is_small(self) -> bool:
        """Return whether the model is a small one, which needs short results and few tools."""
        return bool(self.model and self.models.profile(self.model).most_tools <= FEW_TOOLS)

    @property
    def page_characters(self) -> int:
        """Return the length of one page of a long result."""
        if self.run_id and self.is_small:
            return _MAX_PAGE_CHARACTERS_FOR_SMALL_MODEL
        return _MAX_PAGE_CHARACTERS

    def file(self, path: str) -> Path:
        """Return the real path of a regular file that policy allows, or raise `ToolError`. This method blocks."""
        real_path = self.policy.path(path)
        if not real_path.is_file():
            raise ToolError(Failure.MISSING_INPUT, f"{path} is not a file.", "Name a file. list_files shows them.")
        return real_path

    def shown(self, path: Path) -> str:
        """Return the name that the model knows a real path by: relative to the workspace, or `artifact:NAME`."""
        if path.is_relative_to(self.artifacts):
            return ARTIFACT_PREFIX + path.relative_to(self.artifacts).as_posix()
        return path.relative_to(self.policy.workspace).as_posix()


@dataclass(frozen=True, kw_only=True)
class Tool(ToolSpec):
    """This class adds to a `ToolSpec` the function that runs the tool, and what policy and selection need to know."""

    run: Callable[[Context, Json], Awaitable[Any]]
    owner: str = ""
    """The package or MCP server that provides the tool."""
    risk: Risk = "high"
    """A high risk needs approval. Any risk but a low one may mean side effects, so a call runs alone and only once."""
    permissions: tuple[Permission, ...] = ()
    """With `read`, the argument `path` must exist. Policy checks every `path` and `url` in any case."""
    timeout: float = 30
    retries: int = 0
    topic: str = ""
    """If this holds any words, a small model is offered the tool only for a task that has one of them."""
    rare: tuple[str, ...] = ()
    """The parameters that a small model is shown only once the task or a result names them."""
    obstacle: Callable[[Context], str | None] = lambda context: None
    """This function returns why the tool cannot run here, or None if it can. A tool that cannot run is not offered."""
    preview: Callable[[Context, Json], str] | None = None
    """This function returns the text that the user is shown to approve. It may raise `ToolError` to refuse the call."""
    needs_approval: Callable[[Context, Json], str | None] | None = None
    """This function returns why a call needs approval even if the tool's risk is not high, or None."""
    postcondition: Callable[[Context, Json, Any], None] | None = None
    """This function raises `ToolError` if the call has not done what it should."""

    def without(self, parameters: Collection[str]) -> "Tool":
        """Return the tool with these parameters left out of its schema."""
        if not parameters:
            return self
        kept = {name: schema for name, schema in self.parameters["properties"].items() if name not in parameters}
        return replace(self, parameters=self.parameters | {"properties": kept})


class _SchemaWithoutTitles(GenerateJsonSchema):
    """This generator leaves out the title of each field, which would only repeat its name."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_schema(arguments_model: type[BaseModel]) -> Json:
    """Return the JSON Schema that a model is shown for these arguments."""
    schema = arguments_model.model_json_schema(schema_generator=_SchemaWithoutTitles)
    del schema["title"]
    return schema


def tool(**facts: Any) -> Callable[[Callable[..., Any]], Tool]:
    """Return a decorator that makes a `Tool` of a function.

    The function's docstring describes the tool to the model, its typed parameters give the schema, and `facts` set
    any other field of `Tool`. A function that is not async runs in a thread. The result must be text, or have a JSON
    form.
    """

    def decorate(function: Callable[..., Any]) -> Tool:
        arguments_model, takes_context = _inspect_parameters(function)
        schema = build_schema(arguments_model)

        async def run(context: Context, arguments: Json) -> Any:
            positional = [context] if takes_context else []
            validated = dict(arguments_model.model_validate(arguments))
            if inspect.iscoroutinefunction(function):
                return await function(*positional, **validated)
            return await asyncio.to_thread(function, *positional, **validated)

        description = " ".join((inspect.getdoc(function) or "").split())
        return replace(Tool(name=function.__name__, description=description, parameters=schema, run=run), **facts)

    return decorate


def _inspect_parameters(function: Callable[..., Any]) -> tuple[type[BaseModel], bool]:
    """Return a Pydantic model of the arguments that a caller gives, and whether the function also takes a `Context`."""
    hints = get_type_hints(function, include_extras=True)
    fields: Json = {}
    takes_context = False
    for name, parameter in inspect.signature(function).parameters.items():
        if hints[name] is Context:
            takes_context = True
        elif parameter.default is parameter.empty:
            fields[name] = (hints[name], ...)
        else:
            fields[name] = (hints[name], parameter.default)
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields), takes_context
