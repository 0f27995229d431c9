"""One module for each dialect. It plays the client's part, and has these members.

- `LACKS` names what the dialect cannot say, in the generator's words.
- `write(conversation, model)` returns the path and the body of the request.
- `read(documents, stream)` returns the `Answer` in a reply's JSON documents.
- `extend(body, answer, result)` appends the answer to the history as that dialect's clients do, and gives each of its
  calls the text `result`. After an answer with no calls, the user says that text.
"""

from dataclasses import dataclass


@dataclass
class Answer:
    text: str
    calls: list
    """`(name, arguments)` for each call. A custom tool's arguments are text."""
    history: object
    """The answer in the form in which a client sends it back."""


def pick(settings, **names):
    """Return the settings that are set, each under the dialect's name for it."""
    return {own_name: settings[name] for name, own_name in names.items() if name in settings}


def first_function(conversation):
    return next(tool for tool in conversation.tools if not tool.is_custom)
