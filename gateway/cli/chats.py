"""This module implements `hobgate chats`, which reaches the chats that no working key can. It shows no chat's text."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.store import KeyStore
from gateway.cli.options import AsJson, Config, EnvFile, load_command_settings
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import Settings, make_home
from gateway.evals.reports import Table

if TYPE_CHECKING:
    from sqlalchemy import Connection

NO_KEY = "none"
"""This word names the chats of HOBGATE_API_KEY and of a server with no keys."""
_OWNER_HELP = f"A key's name or id, or {NO_KEY} for the chats that were made without a stored key."

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Hand over or delete a key's chats in the console.\n\nExample: hobgate chats move none me",
)


@app.command("list")
def list_owners(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Show how many chats each key has, even one that was revoked or removed.

    Example: hobgate chats list
    """
    from gateway.chats.owners import list_holdings

    settings = load_command_settings(config, env_file)
    names = {key.id: f"{key.name} (revoked)" if key.revoked else key.name for key in _read_keys(settings)}
    names[""] = "(no stored key)"
    with _open_chats(settings) as connection:
        holdings = list_holdings(connection)
    owners = [
        {"id": owner or NO_KEY, "key": names.get(owner, "(removed)"), "chats": held.chats, "bytes": held.bytes}
        for owner, held in holdings.items()
    ]
    if as_json:
        print_json({"data": owners})
    elif owners:
        print_blocks([Table(["Id", "Key", "Chats", "Bytes"], [list(map(str, owner.values())) for owner in owners])])
    else:
        typer.echo("There are no chats.")


@app.command()
def move(
    source: Annotated[str, typer.Argument(metavar="FROM", help=_OWNER_HELP)],
    target: Annotated[str, typer.Argument(metavar="TO", help=_OWNER_HELP)],
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Give all of one key's chats to another, which keeps its own too.

    Example: hobgate chats move none me
    """
    from gateway.chats.owners import list_holdings, move_chats

    settings = load_command_settings(config, env_file)
    keys = _read_keys(settings)
    target_owner = _find_owner(target, [key for key in keys if not key.revoked], [])
    with _open_chats(settings) as connection:
        source_owner = _find_owner(source, keys, list(list_holdings(connection)), besides=target_owner)
        count = move_chats(connection, source_owner, target_owner)
    typer.echo(f"Chats moved from '{source}' to '{target}': {count}.")


@app.command()
def delete(
    owner: Annotated[str, typer.Argument(metavar="KEY", help=_OWNER_HELP)],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Delete all of a key's chats, with their images.

    Example: hobgate chats delete ci
    """
    from gateway.chats.owners import delete_chats, list_holdings

    settings = load_command_settings(config, env_file)
    keys = _read_keys(settings)
    with _open_chats(settings) as connection:
        found_owner = _find_owner(owner, keys, list(list_holdings(connection)))
    if not yes:
        typer.confirm(f"Delete every chat of '{owner}'? This cannot be undone.", abort=True)
    with _open_chats(settings) as connection:
        count = delete_chats(connection, found_owner)
    typer.echo(f"Chats of '{owner}' deleted: {count}.")


def mention_chats(settings: Settings, owner: str, target: str = "KEY") -> None:
    """Say how to reach the owner's chats, if it has any. A change of keys has just put them out of reach."""
    if not (settings.database_url or (settings.home / "chats.db").exists()):
        return
    from gateway.chats.owners import count_chats

    command = f"hobgate chats move {owner or NO_KEY} {target}"
    try:
        with _open_chats(settings) as connection:
            count = count_chats(connection, owner)
    except GatewayError as error:
        typer.echo(f"The console's chats could not be counted. {error.message}", err=True)
        return
    if count:
        whose = "The key's chats" if owner else "The chats made without a key"
        typer.echo(f"{whose} are kept ({count}). `{command}` hands them over.", err=True)


def _read_keys(settings: Settings) -> list[Key]:
    return KeyStore(settings.home, settings.database_url).all()


@contextmanager
def _open_chats(settings: Settings) -> Iterator["Connection"]:
    from gateway.chats.tables import SCHEMA
    from gateway.storage.sql.blocking import open_database

    make_home(settings)
    with open_database(settings.home, settings.database_url, SCHEMA).transaction() as connection:
        yield connection


def _find_owner(name: str, keys: list[Key], stored_owners: list[str], besides: str | None = None) -> str:
    """Return the one owner that `name` stands for. A removed key is known only by its id, among `stored_owners`."""
    if name == NO_KEY:
        return ""
    found = {key.id for key in keys if name in (key.id, key.name)}
    if name and name in stored_owners:
        found.add(name)
    if len(found) > 1:
        found.discard(besides or "")  # A key that replaces a revoked one often takes its name.
    if len(found) > 1:
        raise invalid_input(f"Several keys have that name. Give one of their ids: {', '.join(sorted(found))}.")
    if not found:
        message = "No key that fits has that name or id. See `hobgate chats list` and `hobgate keys list`."
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, message)
    return found.pop()
