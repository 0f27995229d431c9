"""This module holds the part of a tool that is only data, for code that describes tools and never runs them."""

from dataclasses import dataclass

from adapters.request import Json


@dataclass(frozen=True, kw_only=True)
class ToolSpec:
    """This class says what a tool is for and which arguments it takes. Every `Tool` is a `ToolSpec`."""

    name: str
    description: str
    parameters: Json
    """The JSON Schema of the arguments."""
    keywords: str = ""
    """Further words that a task may use for the tool, separated by spaces."""
    suffixes: tuple[str, ...] = ()
    """The suffixes of the files that the tool is for."""
