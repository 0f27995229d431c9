"""This module implements `hobgate keys`. It works on the database itself, and running servers follow at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated

import typer

from adapters.errors import invalid_input
from gateway.accounts.keys.changes import change_key, key_to_json
from gateway.accounts.keys.key import Key, describe_budget, hash_secret, new_id, new_secret
from gateway.accounts.keys.periods import format_time
from gateway.accounts.keys.store import FOLLOW_SECONDS, KeyStore
from gateway.cli.chats import mention_chats
from gateway.cli.key_options import (
    BudgetOption,
    ExpiresOption,
    PeriodOption,
    RateLimitOption,
    RemoteOption,
    ScopeOption,
    TokenLimitOption,
    read_limits,
    read_rights,
)
from gateway.cli.options import AsJson, Config, EnvFile, ModelOption, load_command_settings
from gateway.cli.printing import print_blocks, print_json
from gateway.config.settings import Settings, make_home
from gateway.evals.reports import Table

_HEADER = ["Name", "Id", "Scopes", "Models", "Remote", "A minute", "Expires", "Spent"]

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Manage clients' keys. Once one exists, every request needs one.\n\nExample: hobgate keys create ci",
)


@app.command()
def create(
    name: Annotated[str | None, typer.Argument(help="Default: its id.")] = None,
    models: ModelOption = None,
    remote: RemoteOption = None,
    scope: ScopeOption = None,
    rate_limit: RateLimitOption = None,
    token_limit: TokenLimitOption = None,
    budget: BudgetOption = None,
    period: PeriodOption = None,
    expires: ExpiresOption = None,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Make a key, and print it. It cannot be shown again. By default it has the scope chat, and no limits.

    Example: hobgate keys create ci --model 'claude:*' --remote --budget 5 --period week
    """
    fields = read_rights(name, models, remote, scope) | read_limits(rate_limit, token_limit, budget, period, expires)
    key_id = new_id()
    secret = new_secret()
    key = change_key(fields, Key(id=key_id, name=key_id, created_at=time.time()))
    settings = load_command_settings(config, env_file)
    with _open_store_for_change(settings) as store:
        is_first = not store.all()
        store.add(key, hash_secret(secret.encode()))
    if as_json:
        print_json({"key": secret, **key_to_json(key)})
    else:
        typer.echo(secret)
        typer.echo(f"That is the key '{key.name}'. It is not shown again, and every request now needs a key.", err=True)
    if is_first:
        mention_chats(settings, "", key.id)
    _warn_if_expired(key)


@app.command()
def update(
    name: Annotated[str, typer.Argument(help="Its name or id.")],
    new_name: Annotated[str | None, typer.Option("--name", help="Rename it.")] = None,
    models: ModelOption = None,
    remote: RemoteOption = None,
    scope: ScopeOption = None,
    rate_limit: RateLimitOption = None,
    token_limit: TokenLimitOption = None,
    budget: BudgetOption = None,
    period: PeriodOption = None,
    expires: ExpiresOption = None,
    as_json: AsJson = False,
    config: Config = None,
    env_file: EnvFile = None,
) -> None:
    """Change what is given, and keep the rest, the secret and the spending. The value none removes a limit.

    Example: hobgate keys update ci --budget 20 --expires none
    """
    limits = read_limits(rate_limit, token_limit, budget, period, expires)
    fields = read_rights(new_name, models, remote, scope) | limits
    if not fields:
        raise invalid_input("Say what to change, such as `--budget 20`. `hobgate keys update --help` has the options.")
    with _open_store_for_change(load_command_settings(config, env_file)) as store:
        key = store.update(name, partial(change_key, fields))
    if as_json:
        print_json(key_to_json(key))
    else:
        print_blocks([Table(_HEADER, [_format_key(key)])])
    _warn_if_expired(key)


@app.command("list")
def list_keys(as_json: AsJson = False, config: Config = None, env_file: EnvFile = None) -> None:
    """Show each key's rights, and what it has spent in its budget's period.

    Example: hobgate keys list --json
    """
    settings = load_command_settings(config, env_file)
    keys = KeyStore(settings.home, settings.database_url).all()
    if as_json:
        print_json({"data": list(map(key_to_json, keys))})
    elif keys:
        print_blocks([Table(_HEADER, list(map(_format_key, keys)))])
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
    settings = load_command_settings(config, env_file)
    with _open_store_for_change(settings) as store:
        keys = store.revoke(name, forget=forget)
    for key in keys:
        typer.echo(f"The key '{key.name}' ({key.id}) is {'removed' if forget else 'revoked'}.")
        mention_chats(settings, key.id)


@contextmanager
def _open_store_for_change(settings: Settings) -> Iterator[KeyStore]:
    """Yield the key store, and afterwards wait until every node of a cluster has seen the change."""
    make_home(settings)
    yield KeyStore(settings.home, settings.database_url)
    if settings.database_url:
        time.sleep(2 * FOLLOW_SECONDS)


def _warn_if_expired(key: Key) -> None:
    if key.expires_at is not None and key.expires_at <= time.time():
        typer.echo(f"The key expired on {format_time(key.expires_at)}, so its requests are refused.", err=True)


def _format_key(key: Key) -> list[str]:
    rates = {"requests": key.requests_per_minute, "tokens": key.tokens_per_minute}
    return [
        key.name,
        key.id,
        "revoked" if key.revoked else ", ".join(key.scopes),
        ", ".join(key.models) or "all",
        "yes" if key.remote else "no",
        ", ".join(f"{limit} {unit}" for unit, limit in rates.items() if limit),
        _format_expiry(key),
        _format_spending(key),
    ]


def _format_expiry(key: Key) -> str:
    if key.expires_at is None:
        return ""
    return "expired" if key.expires_at <= time.time() else format_time(key.expires_at)


def _format_spending(key: Key) -> str:
    spent = f"${key.period_spent:.4f}"
    return spent if key.budget is None else f"{spent} of {describe_budget(key)}"
