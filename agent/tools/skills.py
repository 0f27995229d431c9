"""The files that come with a skill."""

from adapters.errors import GatewayError
from agent.text import truncate_middle
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.reading import read_bytes
from bridges.text.decoding import decode_text


def _why_no_files(context: Context) -> str | None:
    return None if (context.skills.folder / "installed").is_dir() else "No skill is installed."


@tool(risk="low", obstacle=_why_no_files, keywords="reference")
def read_skill_resource(context: Context, skill: str, name: str) -> str:
    """Get a file that a skill refers to, by its name in the skill."""
    try:
        folder = context.skills.find(skill)[1]
    except GatewayError as error:
        raise ToolError(Failure.MISSING_INPUT, error.message) from None
    if not (file := (folder / name).resolve()).is_relative_to(folder):
        raise ToolError(Failure.POLICY_BLOCK, f"{name} is outside the skill.")
    return truncate_middle(decode_text(read_bytes(file, name)), 200_000)
