"""Writes the lists in settings.md and commands.md from the code: uv run python docs/reference_pages.py

A list stands between `<!--NAME-->` and `<!--/NAME-->`, and the rest of each page is written by hand. A setting's
meaning is the first sentence of its field's docstring, and a command's is the first sentence of its help.
"""

import ast
import inspect
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec
import typer
from msgspec.structs import FieldInfo, fields

from adapters.local.settings import LocalSettings
from adapters.profile import Profile
from agent.mcp.servers import Server
from agent.settings import AgentSettings
from gateway.cli.commands import app
from gateway.config.privacy import PrivacySettings
from gateway.config.settings import AGENT_VARIABLE_KEYS, CacheSettings, LogSettings, ServerSettings
from gateway.providers.row import ProviderRow

PAGES = [Path(__file__).with_name("settings.md"), Path(__file__).with_name("commands.md")]
MIN_COMMANDS_OF_A_SHARED_FLAG = 5
_LIST = re.compile(r"(?<=<!--)(\w+)-->\n.*?(?=<!--/\1-->)", re.DOTALL)
_USUAL_PROFILE_KEYS = (
    *("protocol", "drop", "images", "tools", "repair_tools"),
    *("input_price", "output_price", "context_tokens", "most_tools", "writes_code"),
)
"""The page explains these keys, and only names the others, which describe the rules of vendors' protocols."""


def updated_page(page: Path) -> str:
    """Return the page's text with each of its lists as the code now gives it."""
    lists = _list_settings() | _list_commands()
    return _LIST.sub(lambda found: f"{found[1]}-->\n{lists[found[1]]}\n", page.read_text("utf-8"))


def _list_settings() -> dict[str, str]:
    serve_flags = {option.name: option.opts[0] for option in typer.main.get_command(app).commands["serve"].params}
    server = _name_variables("HOBGATE_", ServerSettings.__struct_fields__)
    server["allow_remote"].append("PROMPTEVAL_ALLOW_REMOTE")
    for key in server.keys() & serve_flags.keys():
        server[key].append(serve_flags[key])
    cache = _name_variables("HOBGATE_CACHE_", CacheSettings.__struct_fields__)
    cache["enabled"].append("PROMPTS_CACHE_ENABLED")
    log = _name_variables("HOBGATE_LOG_", LogSettings.__struct_fields__)
    log["otel_endpoint"] = ["HOBGATE_OTEL_ENDPOINT"]
    agent = _name_variables("HOBGATE_", AGENT_VARIABLE_KEYS)
    agent.update(searxng_url=["SEARXNG_URL"], mcp_file=["HOBGATE_MCP_CONFIG"])
    local_lines = [_describe(LocalSettings, field, f"HOBGATE_{field.name.upper()}") for field in fields(LocalSettings)]
    other_profile_keys = [key for key in Profile.__struct_fields__ if key not in _USUAL_PROFILE_KEYS]
    return {
        "server": _list_keys(ServerSettings, server),
        "cache": _list_keys(CacheSettings, cache),
        "log": _list_keys(LogSettings, log),
        "privacy": _list_keys(PrivacySettings, {"hide": ["HOBGATE_HIDE", serve_flags["hide"]]}),
        "agent": _list_keys(AgentSettings, agent),
        "mcp": _list_keys(Server, {}),
        "providers": _list_keys(ProviderRow, {}),
        "profiles": _list_keys(Profile, {}, _USUAL_PROFILE_KEYS),
        "quirks": _as_code(other_profile_keys) + ".",
        "local": "\n".join(local_lines),
    }


def _name_variables(prefix: str, keys: Collection[str]) -> dict[str, list[str]]:
    return {key: [prefix + key.upper()] for key in keys}


def _list_keys(struct: type[msgspec.Struct], synonyms: Mapping[str, list[str]], only: Collection[str] = ()) -> str:
    """Return a line for each key, with the variables and flags that `synonyms` gives for it."""
    listed = [field for field in fields(struct) if not only or field.name in only]
    return "\n".join(_describe(struct, field, field.name, *synonyms.get(field.name, ())) for field in listed)


def _describe(struct: type[msgspec.Struct], field: FieldInfo, *names: str) -> str:
    meaning = _read_docstrings(struct).get(field.name)
    if meaning is None:
        raise ValueError(f"{struct.__name__}.{field.name} needs a docstring that says what it means.")
    return f"- {_as_code(names)}{_describe_values(field)}: {_first_sentence(meaning)}"


def _describe_values(field: FieldInfo) -> str:
    """Return the field's default in brackets, followed by its other choices. An empty default is left out."""
    if field.default in (None, msgspec.NODEFAULT, "", ()):
        return ""
    default = field.default if isinstance(field.default, str) else json.dumps(field.default)
    if get_origin(field.type) is Literal:
        return f" (`{default}`, or {_as_code([value for value in get_args(field.type) if value != default])})"
    return f" (`{default}`)"


def _read_docstrings(struct: type[msgspec.Struct]) -> dict[str, str]:
    """Return the docstrings of the fields, inherited ones too. Python keeps none, so they are read from the source."""
    docstrings = {}
    for owner in struct.__mro__[: struct.__mro__.index(msgspec.Struct)]:
        statements = ast.parse(inspect.getsource(owner)).body[0].body
        for statement, following in pairwise(statements):
            if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
                docstrings[statement.target.id] = following.value.value
    return docstrings


def _list_commands() -> dict[str, str]:
    commands = dict(_walk_commands(typer.main.get_command(app), "hobgate"))
    uses = Counter((option.opts[0], option.help) for command in commands.values() for option in command.params)
    shared = [flag for flag, count in uses.items() if count >= MIN_COMMANDS_OF_A_SHARED_FLAG]
    everywhere = [flag for flag in shared if uses[flag] == len(commands)]
    sections = []
    for name, command in commands.items():
        words = [_spell(option) for option in command.params if (option.opts[0], option.help) not in everywhere]
        sections.append(f"**`{name}`**: {_first_sentence(command.help)}\\\n{_as_code(words, ' ')}")
    return {
        "shared": "\n".join(f"- `{flag}`: {meaning}" for flag, meaning in shared),
        "commands": "\n\n".join(sections),
    }


def _walk_commands(group: Any, name: str) -> Iterator[tuple[str, Any]]:
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _walk_commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def _spell(option: Any) -> str:
    """Return an argument or a flag as it is typed. A flag that takes a value shows its default, if it has one."""
    if option.param_type_name == "argument":
        return option.metavar or option.name.upper()
    spellings = "/".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return spellings
    if option.default is None:
        return f"{spellings}={option.metavar or 'VALUE'}"
    return f"{spellings}={option.default.as_posix() if isinstance(option.default, Path) else option.default}"


def _first_sentence(text: str) -> str:
    return " ".join(re.split(r"(?<=\.)\s", text, maxsplit=1)[0].split())


def _as_code(texts: Collection[str], separator: str = ", ") -> str:
    return separator.join(f"`{text}`" for text in texts)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated_page(path), "utf-8")
