"""This module draws diagrams with the Graphviz that PyGraphviz's wheels contain."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pygraphviz

from bridges.work import Json, WorkError, new_artifact

MAX_NODES = 1000
MAX_EDGES = 5000
MAX_SIDE_INCHES = 60
MAX_MESSAGE_CHARACTERS = 500
_DOTS_PER_INCH = 96
_STANDARD_ERROR = 2
_FILE_ATTRIBUTES = {"image", "imagepath", "shapefile", "fontpath", "stylesheet"}
_FILE_REFERENCE = re.compile(r'<\s*img\b|\b(?:fontname|face)\s*=\s*["<\'][^"\'>]*[/\\]', re.IGNORECASE)
"""This matches an image in an HTML label, and a font that is named by its path."""
_GRAPH_HEADER = re.compile(r"\b(?:di)?graph\b[^{\[]*\{", re.IGNORECASE)
_DOT_ADVICE = 'Write DOT, with each name in quotes: digraph { "first step" -> "second step" }'


def draw(dot: str, image_format: str, layout: str) -> Json:
    """Save a drawing of the graph as an artifact. A list of edges with no header is taken as a directed graph."""
    if not _GRAPH_HEADER.search(dot):
        dot = f"digraph {{ {dot}\n}}"
    with _capture_messages() as messages:
        try:
            graph = pygraphviz.AGraph().from_string(dot)
            _check_graph(graph)
            graph.graph_attr["size"] = f"{MAX_SIDE_INCHES},{MAX_SIDE_INCHES}"
            graph.graph_attr["dpi"] = _DOTS_PER_INCH if image_format == "png" else ""
            image = graph.draw(format=image_format, prog=layout)
        except ValueError as error:
            raise WorkError(f"Graphviz cannot draw this. {_read(messages) or error}", _DOT_ADVICE) from None
        warnings = _read(messages)
    artifact = new_artifact(f"diagram.{image_format}")
    artifact.write_bytes(image)
    result = {"artifact": artifact.name, "nodes": graph.number_of_nodes(), "edges": graph.number_of_edges()}
    if warnings:
        result["warnings"] = warnings
    return result


def _check_graph(graph: pygraphviz.AGraph) -> None:
    """Refuse a graph that is empty or too large, or that names a file. Graphviz opens files only in the layout."""
    if not graph.number_of_nodes():
        raise WorkError("The graph has no nodes.", _DOT_ADVICE)
    if graph.number_of_nodes() > MAX_NODES or graph.number_of_edges() > MAX_EDGES:
        raise WorkError(f"A diagram can have {MAX_NODES:,} nodes and {MAX_EDGES:,} edges.", "Draw a part of it.")
    # The root graph declares every attribute that any of its parts has.
    attributes = {*graph.graph_attr, *graph.node_attr, *graph.edge_attr}
    if attributes & _FILE_ATTRIBUTES or _FILE_REFERENCE.search(graph.to_string()):
        advice = f"Leave out <IMG>, paths of fonts, and the attributes {', '.join(sorted(_FILE_ATTRIBUTES))}."
        raise WorkError("A diagram cannot include files.", advice, "policy_block")


@contextmanager
def _capture_messages() -> Iterator[IO[bytes]]:
    """Send the standard error to a file, since Graphviz says only there what is wrong."""
    original = os.dup(_STANDARD_ERROR)
    with tempfile.TemporaryFile() as messages:
        os.dup2(messages.fileno(), _STANDARD_ERROR)
        try:
            yield messages
        finally:
            os.dup2(original, _STANDARD_ERROR)
            os.close(original)


def _read(messages: IO[bytes]) -> str:
    messages.seek(0)
    lines = messages.read().decode(errors="replace").splitlines()
    return " ".join(line for line in lines if not line.startswith("Fontconfig"))[:MAX_MESSAGE_CHARACTERS].strip()
