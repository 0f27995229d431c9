"""Diagrams and QR codes are checked by reading the images back."""

import io
import re

import pytest
import zxingcpp
from PIL import Image

from bridges.work import WorkError
from bridges.work.diagrams import draw
from tests.support.documents import png


def test_a_qr_code_decodes_to_its_text(agent):
    text = "Grüße, 世界"
    image = agent.artifact(agent.result("make_qr_code", text=text)["artifact"])
    assert zxingcpp.read_barcode(Image.open(io.BytesIO(image))).text == text
    assert "2,331 bytes" in agent.tool("make_qr_code", text="a" * 3000)["message"]


def test_a_diagram_shows_its_nodes_or_names_its_fault(agent):
    result = agent.result("draw_diagram", dot='"Café" -> image; image -> ship', format="svg")
    labels = re.findall(r">([^<]+)</text>", agent.artifact(result["artifact"]).decode())
    assert (labels, result["edges"]) == (["Café", "image", "ship"], 2)
    drawn = agent.result("draw_diagram", dot="graph { a [style=filled, fillcolor=red] }")
    colours = Image.open(io.BytesIO(agent.artifact(drawn["artifact"]))).convert("RGB").getcolors(10_000)
    assert max(colours)[1] == (255, 0, 0)
    assert "syntax error in line 2" in agent.tool("draw_diagram", dot="digraph {\na -> }")["message"]


@pytest.mark.parametrize(
    "statement",
    [
        'a [image="FILE"]',
        'subgraph { node ["ima" + "ge"="FILE"]; a }',
        'a [shape=custom, shapefile="FILE"]',
        'a -> b [label=<<TABLE><TR><TD><Img SRC="FILE"/></TD></TR></TABLE>>]',
        'a [fontname="FILE"]',
    ],
)
def test_a_diagram_includes_no_file(statement, tmp_path):
    file = tmp_path / "private.png"
    file.write_bytes(png())
    with pytest.raises(WorkError, match="cannot include files"):
        draw(f"digraph {{ {statement.replace('FILE', file.as_posix())} }}", "png", "dot")
