"""A call's contract: preconditions, execution, postconditions."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import msgspec
from pydantic import ValidationError
from pydantic_core import to_json

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from adapters.translate.tools.check import json_problem
from agent.text import truncate_middle
from agent.tools import Context, Failure, Tool, ToolError
from agent.trace import Approval, Outcome

log = logging.getLogger(__name__)

_LARGEST_RESULT = 1_200_000
_FAILURE_OF: list[tuple[type[Exception], Failure]] = [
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
    tool: Tool
    arguments: Json
    context: Context
    redact: Callable[[str], str]

    async def run(self, approved: Approval | bool, on_start: Callable[[], Awaitable[None]] | None = None) -> Outcome:
        """Run the call, unless it needs an approval that it lacks. `on_start` is awaited before any side effect."""
        has_effects = self.tool.risk != "low"
        try:
            approval = await asyncio.to_thread(self._check)
            if approval and not (approved or self.context.policy.is_approved(self.tool.name)):
                return Outcome(approval=approval)
            if approval and isinstance(approved, Approval) and approval != approved:
                raise ToolError(
                    Failure.TOOL_ERROR, "Things changed after the approval, so nothing was done.", "Ask again."
                )
        except Exception as error:
            return self._failed(error, 1)
        if has_effects and on_start:
            await on_start()
        tries = 0
        while True:
            tries += 1
            try:
                return Outcome(result=await self._execute(), tries=tries)
            except Exception as error:
                outcome = self._failed(error, tries)
            if has_effects or tries > self.tool.retries or outcome.failure not in (Failure.TIMEOUT, Failure.TOOL_ERROR):
                return outcome

    def _check(self) -> Approval | None:
        tool, arguments, context = self.tool, self.arguments, self.context
        if obstacle := tool.obstacle(context):
            raise ToolError(Failure.COMMAND_MISSING, obstacle)
        if problem := json_problem(jsontext.to_text(arguments), tool.parameters, "arguments"):
            failure = Failure.MISSING_INPUT if problem.keyword == "required" else Failure.PARSE_ERROR
            raise ToolError(
                failure, f"The arguments are wrong: {problem.message}", "Call it again, as its schema says."
            )
        if isinstance(path := arguments.get("path"), str):
            self._check_path(path)
        reasons = [tool.needs_approval and tool.needs_approval(context, arguments)]
        if tool.risk == "high" and not reasons[0]:
            reasons = ["It changes a file." if "write" in tool.permissions else "Its risk is high."]
        if host := self._untrusted_host():
            reasons.append(f"{host} is not a trusted domain.")
        if not any(reasons):
            return None
        if tool.preview:
            preview = self.redact(tool.preview(context, arguments))
        else:
            preview = json.dumps(self._redact_strings(arguments), indent=2, ensure_ascii=False)
        return Approval(tool.name, arguments, preview, self.redact(" ".join(filter(None, reasons))))

    def _check_path(self, path: str) -> None:
        real = self.context.policy.path(path)
        if "read" in self.tool.permissions and not real.exists():
            beside = list(real.parent.iterdir()) if real.parent.is_dir() else []
            near = get_close_matches(real.name, [one.name for one in beside if not self.context.policy.is_secret(one)])
            fix = (
                f"Use {self.context.shown(real.with_name(near[0]))}, if that is meant."
                if near
                else "Use a path that exists."
            )
            raise _MissingPathError(Failure.MISSING_INPUT, f"{path} does not exist.", fix)

    def _untrusted_host(self) -> str | None:
        url = self.arguments.get("url")
        return self.context.policy.untrusted_host(url) if isinstance(url, str) else None

    async def _execute(self) -> Any:
        context = replace(self.context, approved_host=self._untrusted_host())
        async with asyncio.timeout(self.tool.timeout):
            result = await self.tool.run(context, self.arguments)
            if self.tool.postcondition:
                await asyncio.to_thread(self.tool.postcondition, context, self.arguments, result)
        try:
            return self._plain(result)
        except ValueError as error:
            raise ToolError(Failure.JSON_ERROR, f"The tool's result has no JSON form: {error}") from error

    def _plain(self, result: Any) -> Any:
        """Plain data of a bounded size, with no key in it."""
        value = self._redact_strings(msgspec.json.decode(to_json(result, inf_nan_mode="null")))
        text = jsontext.to_text(value)
        if len(text) > _LARGEST_RESULT:
            return truncate_middle(value if isinstance(value, str) else text, _LARGEST_RESULT)
        return value

    def _redact_strings(self, value: Any) -> Any:
        """Redact each string of a JSON value, the names of fields included, and keep its structure."""
        if isinstance(value, str):
            return self.redact(value)
        if isinstance(value, list):
            return [self._redact_strings(item) for item in value]
        if isinstance(value, dict):
            return {self.redact(name): self._redact_strings(item) for name, item in value.items()}
        return value

    def _failed(self, error: Exception, tries: int) -> Outcome:
        if not isinstance(error, ToolError):
            failure = next((failure for kind, failure in _FAILURE_OF if isinstance(error, kind)), Failure.TOOL_ERROR)
            if failure is Failure.TOOL_ERROR and not isinstance(error, OSError | GatewayError):
                log.warning("The tool %s raised %s", self.tool.name, type(error).__name__, exc_info=error)
            cause = f"It did not end within {self.tool.timeout:g} s." if failure is Failure.TIMEOUT else str(error)
            error = ToolError(failure, f"{type(error).__name__}: {cause}", "Try another way.")
        # Redaction comes first, since it would not recognize a key that had been cut in two.
        message = truncate_middle(self.redact(str(error)), 4000).encode(errors="replace").decode()
        outcome = Outcome.of(
            ToolError(error.failure, message, self.redact(error.fix), self._plain(error.result)), tries
        )
        return msgspec.structs.replace(outcome, is_missing_path=isinstance(error, _MissingPathError))
