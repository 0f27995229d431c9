"""This module implements `hobgate keys`. It works on the database itself, and running servers follow at once."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
import typer

from adapters.errors import invalid_input
from gateway.accounts.keys.key import Key, KeyScope, hash_secret, new_id, new_secret
from gateway.accounts.keys.store import FOLLOW_SECONDS, KeyStore
from gateway.cli.options import AsJson, Config, EnvFile, ModelOption, load_command_settings, split_names
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import make_home
from gateway.evals.reports import Table

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Manage clients' keys. Once one exists, every request needs one.\n\nExample: hobgate keys create ci",
)


@app.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Default: its id.")] = None,
    models: ModelOption = None,
    remote: Annotated[
        bool, typer.Option("--remote", help="Let it use the remote models that the gate allows.")
    ] = False,
    scope: Annotated[
        list[str] | None, typer.Option(help="chat, agent or admin. Repeat it, or use commas. Default: chat.")
    ] = None,
    rate_limit: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Requests a minute.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, metavar="DOLLARS", help="For its whole life.")] = None,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Make a key, and print it. It cannot be shown again.

    Example: hobgate keys create ci --model 'claude:*' --remote --budget 5
    """
    scopes: Any = tuple(dict.fromkeys(split_names(scope))) or ("chat",)
    if not set(scopes) <= set(get_args(KeyScope)):
        raise invalid_input("A scope is chat, agent or admin.")
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= 64):
        raise invalid_input("A key's name has 1 to 64 printable characters.")
    if budget is not None and not math.isfinite(budget):
        raise invalid_input("A budget is a number of US dollars.")
    key_id = new_id()
    secret = new_secret()
    key = Key(
        id=key_id,
        name=name or key_id,
        created_at=time.time(),
        scopes=scopes,
        models=tuple(split_names(models)),
        remote=remote,
        requests_per_minute=rate_limit,
        budget=budget,
    )
    with _open_store_for_change(config, env_file) as store:
        store.add(key, hash_secret(secret.encode()))
    if as_json:
        print_json({"key": secret, **msgspec.to_builtins(key)})
    else:
        typer.echo(secret)
        typer.echo(f"That is the key '{key.name}'. It is not shown again, and every request now needs a key.", err=True)


@app.command("list")
def list_keys(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Show each key's rights, and what it has spent.

    Example: hobgate keys list --json
    """
    settings = load_command_settings(config, env_file)
    keys = KeyStore(settings.home, settings.database_url).all()
    if as_json:
        print_json({"data": msgspec.to_builtins(keys)})
    elif keys:
        header = ["Name", "Id", "Scopes", "Models", "Remote", "A minute", "Spent"]
        print_blocks([Table(header, list(map(_format_key, keys)))])
    else:
        typer.echo("There are no keys. `hobgate keys create NAME` makes one.")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="Its name or id.")],
    forget: Annotated[bool, typer.Option("--forget", help="Remove it too. With no key left, none is needed.")] = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Stop a key from working.

    Example: hobgate keys revoke ci
    """
    with _open_store_for_change(config, env_file) as store:
        keys = store.revoke(name, forget=forget)
    for key in keys:
        typer.echo(f"The key '{key.name}' ({key.id}) is {'removed' if forget else 'revoked'}.")


@contextmanager
def _open_store_for_change(config: Path | None, env_file: Path | None) -> Iterator[KeyStore]:
    """Yield the key store, and afterwards wait until every node of a cluster has seen the change."""
    settings = load_command_settings(config, env_file)
    make_home(settings)
    yield KeyStore(settings.home, settings.database_url)
    if settings.database_url:
        time.sleep(2 * FOLLOW_SECONDS)


def _format_key(key: Key) -> list[str]:
    return [
        key.name,
        key.id,
        "revoked" if key.revoked else ", ".join(key.scopes),
        ", ".join(key.models) or "all",
        "yes" if key.remote else "no",
        str(key.requests_per_minute or ""),
        f"${key.spent:.4f}" + ("" if key.budget is None else f" of ${key.budget:g}"),
    ]
