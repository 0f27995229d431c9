"""This module expresses a custom tool, which takes free text, as a function with one argument."""

from adapters import jsontext
from adapters.request import Tool

ARGUMENT = "input"
_SCHEMA = {"type": "object", "properties": {ARGUMENT: {"type": "string"}}, "required": [ARGUMENT]}


def to_function(name: str, description: str | None, grammar: str | None) -> Tool:
    """Return the function for a custom tool. Its grammar is only described, since a schema cannot enforce one."""
    if grammar:
        description = f"{description or ''}\nThe {ARGUMENT} must fit this grammar:\n{grammar}".lstrip()
    return Tool(name, description, _SCHEMA)


def to_arguments(text: str) -> str:
    """Return the function's arguments for a custom tool's input."""
    return jsontext.to_text({ARGUMENT: text})


def to_input(arguments: str) -> str:
    """Return the text in the function's one argument, or all that the model wrote if it is not in that form."""
    text = (jsontext.decode_object(arguments) or {}).get(ARGUMENT)
    return text if isinstance(text, str) else arguments
