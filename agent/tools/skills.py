"""This tool reads the files that come with an installed skill."""

from adapters.errors import GatewayError
from agent.text import truncate_middle
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.reading import MAX_TEXT_CHARACTERS, read_bytes
from bridges.text.decoding import decode_text


def _why_no_resources(context: Context) -> str | None:
    return None if (context.skills.folder / "installed").is_dir() else "No skill is installed."


@tool(risk="low", obstacle=_why_no_resources, keywords="reference")
def read_skill_resource(context: Context, skill: str, name: str) -> str:
    """Get a file that a skill refers to, by its name in the skill."""
    try:
        _, skill_folder = context.skills.find(skill)
    except GatewayError as error:
        raise ToolError(Failure.MISSING_INPUT, error.message) from None
    file = (skill_folder / name).resolve()
    if not file.is_relative_to(skill_folder):
        raise ToolError(Failure.POLICY_BLOCK, f"{name} is outside the skill.")
    return truncate_middle(decode_text(read_bytes(file, name)), MAX_TEXT_CHARACTERS)
