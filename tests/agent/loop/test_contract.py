"""What a tool's result and failure look like after redaction."""

from dataclasses import fields

from agent.loop.contract import CheckedCall
from agent.tools import Context, Failure, ToolError, tool
from gateway.config.redaction import Redactor
from tests.gateway.config.test_redaction import WITHOUT_SECRETS

SECRET = 'pass"word\\0123456789'


async def outcome_of(function):
    checked = tool(risk="low")(function)
    context = Context(**{field.name: None for field in fields(Context)})  # These tools use none of it.
    return await CheckedCall(checked, {}, context, Redactor([SECRET, "123456"])).run(True)


def test_a_file_without_a_secret_is_read_unchanged(agent):
    text = "\n".join(WITHOUT_SECRETS)
    agent.write("contacts.txt", text)
    assert agent.result("read_code_file", path="contacts.txt") == text


async def test_each_string_of_a_result_is_redacted_and_its_structure_is_kept():
    contact = {"sites": ["https://acme.com"], "email": "bob@acme.com", "orders": 91234567}

    async def look_up():
        """Give a contact, and a secret in every place."""
        return [contact, {SECRET: [f"It is {SECRET}."]}]

    assert (await outcome_of(look_up)).result == [contact, {"[redacted]": ["It is [redacted]."]}]


async def test_a_failure_is_redacted_whole_before_it_is_shortened():
    async def fail():
        """Fail with a long message."""
        raise ToolError(Failure.TOOL_ERROR, "." * 2655 + SECRET + "." * 5000, f"Do not use {SECRET}.")

    verdict = (await outcome_of(fail)).verdict
    assert SECRET[:8] not in verdict.message
    assert verdict.suggested_fix == "Do not use [redacted]."


def test_wrong_arguments_are_classed_by_the_rule_that_they_break(agent):
    assert agent.tool("read_code_span", path="notes.txt")["failure"] == "missing_input"
    misleading = agent.tool("read_code_span", path="notes.txt", start_line="is a required property", end_line=2)
    assert misleading["failure"] == "parse_error"
