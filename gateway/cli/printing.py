"""This module prints a command's tables, sentences and JSON."""

from collections.abc import Iterable

import typer

from adapters import jsontext
from gateway.evals.reports import Block, Table

MAX_COLUMN_WIDTH = 60


def print_blocks(blocks: Iterable[Block], *, err: bool = False) -> None:
    """Print each sentence or table, with the control characters in a model's text made visible."""
    from gateway.cli.screen import escape_control_characters  # Its libraries would slow every other command.

    for block in blocks:
        if not isinstance(block, Table):
            typer.echo(escape_control_characters(block), err=err)
            continue
        rows = [
            [escape_control_characters(" ".join(cell.split())) for cell in row] for row in (block.header, *block.rows)
        ]
        widths = [min(max(map(len, column)), MAX_COLUMN_WIDTH) for column in zip(*rows, strict=True)]
        for row in rows:
            typer.secho("  ".join(map(str.ljust, row, widths)).rstrip(), bold=row is rows[0], err=err)
        typer.echo(err=err)


def print_json(value: object) -> None:
    typer.echo(jsontext.encode(value))
