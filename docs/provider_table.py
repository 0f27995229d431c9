"""Writes the table in providers.md from the built-in rows: uv run python docs/provider_table.py"""

import re
from pathlib import Path

from gateway.providers.built_in import ROWS
from gateway.providers.plugins import Plugins
from gateway.providers.row import ProviderRow

PAGE = Path(__file__).with_name("providers.md")
_TABLE = re.compile(r"(?<=<!-- rows -->\n).*(?=<!-- /rows -->)", re.DOTALL)


def updated_page() -> str:
    rows = Plugins().rows
    lines = ["| Prefix | Provider | Protocol | Address | Variables |", "|---|---|---|---|---|"]
    lines += [_line(prefix, rows[prefix]) for prefix in ROWS]
    return _TABLE.sub("\n".join(lines) + "\n", PAGE.read_text("utf-8"))


def _line(prefix: str, row: ProviderRow) -> str:
    names = _codes(*(f"{name}:" for name in (prefix, *row.also)))
    if row.bare_names:
        names += f"; bare {_codes(*row.bare_names)}"
    slotted = [f"{name}_n" if row.numbered else name for name in (row.base_url_env, *row.key_variables) if name]
    variables = _codes(*slotted, row.api_version_env, row.timeout_env)
    title = f"{row.title} (remote)" if row.remote else row.title
    return f"| {names} | {title} | `{row.protocol}` | {_codes(row.base_url)} | {variables} |"


def _codes(*texts: str | None) -> str:
    return ", ".join(f"`{text}`" for text in texts if text)


if __name__ == "__main__":
    PAGE.write_text(updated_page(), "utf-8")
