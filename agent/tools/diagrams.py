"""The tools here draw diagrams and QR codes."""

from typing import Annotated, Literal

from pydantic import Field

from adapters.request import Json
from agent.tools import Context, tool
from agent.tools.offload import needs_extra, offload

MAX_DOT_CHARACTERS = 100_000
MAX_QR_CHARACTERS = 5596
"""A QR code holds this many digits, and fewer of any other character."""

ImageFormat = Literal["png", "svg", "pdf"]
Dot = Annotated[
    str,
    Field(
        min_length=1,
        max_length=MAX_DOT_CHARACTERS,
        description='The graph in the DOT language, such as: digraph { "A" -> "B"; "B" -> "C" }',
    ),
]


@tool(
    risk="low",
    timeout=60,
    obstacle=needs_extra("diagrams"),
    keywords="flowchart graphviz digraph",
    topic="diagram flowchart graphviz digraph",
    rare=("layout",),
)
async def draw_diagram(
    context: Context,
    dot: Dot,
    format: ImageFormat = "png",
    layout: Literal["dot", "neato", "fdp", "circo", "twopi"] = "dot",
) -> Json:
    """Draw a diagram of boxes and arrows, such as a flowchart, with Graphviz."""
    result: Json = await offload(context, "diagrams:draw", dot=dot, image_format=format, layout=layout)
    return result


@tool(risk="low", timeout=60, obstacle=needs_extra("media"), keywords="qrcode", topic="qr qrcode")
async def make_qr_code(
    context: Context,
    text: Annotated[str, Field(min_length=1, max_length=MAX_QR_CHARACTERS, description="The text or URL to encode.")],
    format: ImageFormat = "png",
) -> Json:
    """Make an image of a QR code."""
    result: Json = await offload(context, "qr_codes:draw", text=text, image_format=format)
    return result
