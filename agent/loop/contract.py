"""This module runs one tool call: it checks the preconditions, runs the tool, and checks the postcondition."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
from pydantic import ValidationError
from pydantic_core import to_json

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from adapters.translate.tools.check import json_problem
from agent.text import replace_surrogates, truncate_middle
from agent.tools import Context, Failure, Tool, ToolError
from agent.trace import Approval, Outcome

log = logging.getLogger(__name__)

MAX_RESULT_CHARACTERS = 1_200_000
MAX_ERROR_CHARACTERS = 4000
_RETRYABLE_FAILURES = (Failure.TIMEOUT, Failure.TOOL_ERROR)
_FAILURE_BY_EXCEPTION: list[tuple[type[Exception], Failure]] = [
    (TimeoutError, Failure.TIMEOUT),
    (FileNotFoundError, Failure.MISSING_INPUT),
    (ModuleNotFoundError, Failure.COMMAND_MISSING),
    (json.JSONDecodeError, Failure.JSON_ERROR),
    (ValidationError, Failure.PARSE_ERROR),
    (UnicodeError, Failure.PARSE_ERROR),
]


class _MissingPathError(ToolError):
    """The call's `path` does not exist."""


@dataclass(frozen=True)
class CheckedCall:
    """This class runs one call under policy, and turns its result or its exception into a redacted `Outcome`."""

    tool: Tool
    arguments: Json
    context: Context
    redact: Callable[[str], str]

    async def run(self, approved: Approval | bool, on_start: Callable[[], Awaitable[None]] | None = None) -> Outcome:
        """Run the call, unless it needs an approval that it lacks.

        `approved` is the approval that the user saw and gave, or True to approve whatever the call does.
        `on_start` is awaited before any side effect.
        """
        try:
            approval = await asyncio.to_thread(self._check_preconditions)
            if approval and not (approved or self.context.policy.is_approved(self.tool.name)):
                return Outcome(approval=approval)
            if approval and isinstance(approved, Approval) and approval != approved:
                message = "Things changed after the approval, so nothing was done."
                raise ToolError(Failure.TOOL_ERROR, message, "Ask again.")
        except Exception as error:
            return self._to_failed_outcome(error, tries=1)
        if self._has_side_effects and on_start:
            await on_start()
        return await self._execute_with_retries()

    @property
    def _has_side_effects(self) -> bool:
        return self.tool.risk != "low"

    def _check_preconditions(self) -> Approval | None:
        """Raise `ToolError` if the call cannot run. Return the approval that it needs, or None if it needs none."""
        why_unavailable = self.tool.obstacle(self.context)
        if why_unavailable:
            raise ToolError(Failure.COMMAND_MISSING, why_unavailable)
        self._check_arguments()
        path = self.arguments.get("path")
        if isinstance(path, str):
            self._check_path(path)
        reasons = self._list_approval_reasons()
        if not reasons:
            return None
        return Approval(self.tool.name, self.arguments, self._build_preview(), self.redact(" ".join(reasons)))

    def _check_arguments(self) -> None:
        """Raise `ToolError` if the arguments do not fit the tool's schema."""
        problem = json_problem(jsontext.to_text(self.arguments), self.tool.parameters, "arguments")
        if problem:
            failure = Failure.MISSING_INPUT if problem.keyword == "required" else Failure.PARSE_ERROR
            message = f"The arguments are wrong: {problem.message}"
            raise ToolError(failure, message, "Call it again, as its schema says.")

    def _check_path(self, path: str) -> None:
        """Raise `ToolError` if policy forbids the path, or if the tool reads it and it does not exist."""
        real_path = self.context.policy.path(path)
        if "read" in self.tool.permissions and not real_path.exists():
            raise _MissingPathError(Failure.MISSING_INPUT, f"{path} does not exist.", self._suggest_path(real_path))

    def _suggest_path(self, missing_path: Path) -> str:
        """Return advice that names a similar file in the same folder, if there is one that is not secret."""
        folder = missing_path.parent
        siblings = list(folder.iterdir()) if folder.is_dir() else []
        names = [sibling.name for sibling in siblings if not self.context.policy.is_secret(sibling)]
        similar_names = get_close_matches(missing_path.name, names)
        if not similar_names:
            return "Use a path that exists."
        return f"Use {self.context.shown(missing_path.with_name(similar_names[0]))}, if that is meant."

    def _list_approval_reasons(self) -> list[str]:
        """Return each reason why the user must approve this call."""
        tool = self.tool
        reasons = []
        tool_reason = tool.needs_approval(self.context, self.arguments) if tool.needs_approval else None
        if tool_reason:
            reasons.append(tool_reason)
        elif tool.risk == "high":
            reasons.append("It changes a file." if "write" in tool.permissions else "Its risk is high.")
        host = self._find_untrusted_host()
        if host:
            reasons.append(f"{host} is not a trusted domain.")
        return reasons

    def _build_preview(self) -> str:
        """Return the text that the user is shown to approve: the tool's own preview, or else the arguments."""
        if self.tool.preview:
            return self.redact(self.tool.preview(self.context, self.arguments))
        return json.dumps(self._redact_strings(self.arguments), indent=2, ensure_ascii=False)

    def _find_untrusted_host(self) -> str | None:
        """Return the host of the argument `url`, if reaching it needs approval."""
        url = self.arguments.get("url")
        return self.context.policy.untrusted_host(url) if isinstance(url, str) else None

    async def _execute_with_retries(self) -> Outcome:
        """Run the tool, and retry a failure that may be transient. A tool with side effects is never retried."""
        tries = 0
        while True:
            tries += 1
            try:
                return Outcome(result=await self._execute(), tries=tries)
            except Exception as error:
                outcome = self._to_failed_outcome(error, tries)
            if self._has_side_effects or tries > self.tool.retries or outcome.failure not in _RETRYABLE_FAILURES:
                return outcome

    async def _execute(self) -> Any:
        """Run the tool and its postcondition within the tool's timeout, and return the sanitized result."""
        context = replace(self.context, approved_host=self._find_untrusted_host())
        async with asyncio.timeout(self.tool.timeout):
            result = await self.tool.run(context, self.arguments)
            if self.tool.postcondition:
                await asyncio.to_thread(self.tool.postcondition, context, self.arguments, result)
        try:
            return self._sanitize_result(result)
        except ValueError as error:
            raise ToolError(Failure.JSON_ERROR, f"The tool's result has no JSON form: {error}") from error

    def _sanitize_result(self, result: Any) -> Any:
        """Return the result as JSON data of a bounded size, with every key redacted."""
        json_value = msgspec.json.decode(to_json(result, inf_nan_mode="null"))
        redacted = self._redact_strings(json_value)
        text = jsontext.to_text(redacted)
        if len(text) <= MAX_RESULT_CHARACTERS:
            return redacted
        return truncate_middle(redacted if isinstance(redacted, str) else text, MAX_RESULT_CHARACTERS)

    def _redact_strings(self, value: Any) -> Any:
        """Redact each string of a JSON value, the names of fields included, and keep its structure."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, list):
            return [self._redact_strings(item) for item in value]
        if isinstance(value, dict):
            return {self.redact(name): self._redact_strings(item) for name, item in value.items()}
        return value

    def _to_failed_outcome(self, exception: Exception, tries: int) -> Outcome:
        """Return the outcome that reports an exception, redacted and of a bounded size."""
        error = exception if isinstance(exception, ToolError) else self._to_tool_error(exception)
        # Redaction comes first, since it would not recognize a key that had been cut in two.
        message = replace_surrogates(truncate_middle(self.redact(str(error)), MAX_ERROR_CHARACTERS))
        redacted = ToolError(error.failure, message, self.redact(error.fix), self._sanitize_result(error.result))
        outcome = Outcome.of(redacted, tries)
        return msgspec.structs.replace(outcome, is_missing_path=isinstance(error, _MissingPathError))

    def _to_tool_error(self, error: Exception) -> ToolError:
        """Convert an exception that the tool did not expect, and log it if it looks like a bug."""
        failure = _classify_exception(error)
        if failure is Failure.TOOL_ERROR and not isinstance(error, OSError | GatewayError):
            log.warning("The tool %s raised %s", self.tool.name, type(error).__name__, exc_info=error)
        cause = f"It did not end within {self.tool.timeout:g} s." if failure is Failure.TIMEOUT else str(error)
        return ToolError(failure, f"{type(error).__name__}: {cause}", "Try another way.")


def _classify_exception(error: Exception) -> Failure:
    for exception_type, failure in _FAILURE_BY_EXCEPTION:
        if isinstance(error, exception_type):
            return failure
    return Failure.TOOL_ERROR
