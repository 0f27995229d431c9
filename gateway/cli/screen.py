"""This module shows an agent's run in a terminal. What a model or a file says stays text."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from adapters.request import Json

# A terminal would act on these, or show a command in another order than it runs in.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def escape_control_characters(text: str) -> str:
    """Replace each control character with its escape sequence, such as `\\x1b`."""
    return _CONTROL_CHARACTER.sub(lambda found: ascii(found[0])[1:-1], text)


class Screen:
    """A screen prints finished steps, and below them a spinner with the text that is still arriving."""

    def __init__(self) -> None:
        self.is_raw = False
        self._console = Console(highlight=False)
        self._spinner = Spinner("dots")
        self._text = ""
        self._activity = ""

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(escape_control_characters(text), style), soft_wrap=True)

    def note(self, text: str) -> None:
        self.say(text, "dim")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Show the spinner for the length of the block, if the output is a terminal."""
        self._clear_progress()
        if not self._console.is_terminal:
            yield
            return
        with Live(console=self._console, get_renderable=self._render_progress, transient=True, refresh_per_second=8):
            yield

    def show(self, event: Json) -> None:
        """Show one event of a run."""
        match event["type"]:
            case "text":
                self._text += event["text"]
            case "call":
                self._activity = event["tool"]
            case "progress":
                self._activity = event["text"].strip().rpartition("\n")[2][:100]
            case "planner":
                self.note(f"Going on with no model. {event['reason']}")
            case "step":
                self._clear_progress()
                self._show_step(event)
            case _:
                pass

    def show_approval(self, approval: Json) -> None:
        """Show what a tool is about to do. A diff is shown in colour."""
        self.say(f"{approval['tool']} needs your approval. {approval['reason']}", "yellow")
        is_diff = approval["preview"].startswith("--- a/")
        for line in approval["preview"].split("\n"):
            self.say(f"  {line}", _DIFF_COLOURS.get(line[:1], "") if is_diff else "bold")

    def show_check(self, state: Json) -> None:
        """Show whether the answer of a run that has ended is checked, and the doubts about it."""
        self.note("The answer is checked." if state.get("checked") else "The answer is not checked.")
        for doubt in state.get("doubts", ()):
            self.say(f"  {doubt}", "yellow")

    def _clear_progress(self) -> None:
        self._text = ""
        self._activity = ""

    def _show_step(self, step: Json) -> None:
        if step["mode"] == "FINAL":
            self._console.print(self._render_answer(step["observation"]), soft_wrap=self.is_raw)
        elif step["tool"]:
            self.note(f"· {step['tool']} {json.dumps(step['arguments'], ensure_ascii=False)[:200]}")
        elif step["mode"] == "REASON" and not step["failure"]:
            self.note(step["observation"])
        if step["failure"]:
            self.say(f"  {step['failure']}: {step['verdict']['message']}", "red")

    def _render_answer(self, text: str) -> RenderableType:
        return (
            Text(escape_control_characters(text))
            if self.is_raw
            else Markdown(escape_control_characters(text), hyperlinks=False)
        )

    def _render_progress(self) -> RenderableType:
        self._spinner.text = Text(escape_control_characters(self._activity), "dim")
        return Group(self._render_answer(self._text), self._spinner) if self._text else self._spinner
