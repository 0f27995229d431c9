"""This module counts the tokens that a run has used."""

from copy import deepcopy

from adapters.request import Json
from agent.loop.deciding import Decision


class RunUsage:
    """This class holds a run's tokens in all, and the calls and tokens of each model that answered."""

    def __init__(self) -> None:
        self._prompt_tokens = 0
        self._completion_tokens = 0
        self._by_model: dict[str, dict[str, int]] = {}

    @property
    def total_tokens(self) -> int:
        """Return the tokens of all the prompts and replies."""
        return self._prompt_tokens + self._completion_tokens

    def add(self, decision: Decision, asked_model: str) -> None:
        """Count a decision. It goes to `asked_model` if it does not say which model answered."""
        self._prompt_tokens += decision.prompt_tokens
        self._completion_tokens += decision.completion_tokens
        if decision.error:
            return
        model = decision.answered_by or asked_model
        usage = self._by_model.setdefault(model, {"calls": 0, "prompt_tokens": 0, "completion_tokens": 0})
        usage["calls"] += 1
        usage["prompt_tokens"] += decision.prompt_tokens
        usage["completion_tokens"] += decision.completion_tokens

    def to_state(self) -> Json:
        """Return the counts as the job's fields `usage` and `usage_by_model`."""
        usage = {
            "prompt_tokens": self._prompt_tokens,
            "completion_tokens": self._completion_tokens,
            "total_tokens": self.total_tokens,
        }
        return {"usage": usage, "usage_by_model": deepcopy(self._by_model)}
