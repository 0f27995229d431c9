"""This module writes a workbook as Markdown, for reading and searching. Every row is kept, and every text as it is."""

from pathlib import Path

from bridges.work.tables.stacked import find_tables
from bridges.work.tables.workbook import Sheet, open_workbook, read_sheet


def workbook_to_markdown(file: Path) -> str:
    """Return a heading for each sheet, followed by its tables."""
    parts = []
    with open_workbook(file) as workbook:
        for name in workbook.sheet_names:
            sheet = read_sheet(file, workbook, name)
            parts.append(f"## {name}")
            if any(cell.strip() for row in sheet.texts for cell in row):
                for table in find_tables(sheet.texts):
                    parts += _write_table(sheet, table)
            parts += [f"[{note}]" for note in sheet.notes]
    return "\n\n".join(parts)


def _write_table(sheet: Sheet, table: range) -> list[str]:
    """Return a paragraph for each title above the table, and one for the table."""
    header = sheet.find_header(table)
    rows = sheet.texts[table.start : table.stop]
    titles = [" ".join(filter(None, row)) for row in rows[: header.rows.start] if any(row)]
    lines = [header.names, ["---"] * len(header.names), *filter(any, rows[header.rows.stop :])]
    return [*titles, "\n".join(f"| {' | '.join(map(_escape, cells))} |" for cells in lines)]


def _escape(cell: str) -> str:
    return " ".join(cell.split()).replace("|", "\\|")
