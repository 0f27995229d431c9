"""This module defines the row of data that describes a provider, and reads one from a table of settings."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from bridges.network.locality import is_loopback
from gateway.config.settings import Positive
from gateway.config.suggest import did_you_mean
from gateway.config.tables import Table
from gateway.providers.profiles import read_profile_fields
from gateway.providers.server_programs import find_built_in_prefix

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
INVALID_ADDRESS_MESSAGE = "Expected an address such as http://127.0.0.1:8000/v1."
_PROTOCOLS_THAT_NEED_AN_ADDRESS = ("openai", "responses", "anthropic", "gemini", "ollama", "azure")
DEFAULT_CONCURRENCY = 1024
DEFAULT_TOTAL_TIMEOUT_SECONDS = 7200
MAX_POOL_KEYS = 100
_RANDOM_RUN = re.compile(r"[A-Za-z0-9]{24}")
"""A variable's name is made of words, so a name with such a run is taken for a pasted key."""
PORT_PLACEHOLDER = "{port}"
_KEYS_THAT_NEED_A_COMMAND = ("env", "cwd", "models", "ready_path", "start_timeout", "stop_after_idle")
_COMMAND_EXAMPLE = '["llama-server", "-m", "model.gguf", "--port", "{port}"]'
_COMMAND_ADDRESS_EXAMPLE = "http://127.0.0.1:{port}/v1"
ServerKind = Literal["ollama", "hobgate", "litellm", "other"]


class ProviderRow(Struct, frozen=True, kw_only=True):
    """A row holds the keys of one `[providers.NAME]` table, whether it is built in, a plugin's or the user's."""

    protocol: str = "openai"
    """The provider speaks this protocol."""
    title: str = ""
    """Lists show this name."""
    also: tuple[str, ...] = ()
    """These prefixes mean the same provider."""
    replaceable: bool = False
    """True lets another row take the prefix. That row may be a user's or a plugin's."""
    bare_names: tuple[str, ...] = ()
    """Models that match these patterns need no prefix."""
    remote: bool | None = None
    """This overrides whether the address counts as remote."""
    remote_models: tuple[str, ...] = ()
    """Models that match these patterns are remote. Their local server passes their prompts on."""
    server: ServerKind | None = None
    """This program is at the local address. With None it is identified, and with `other` it is asked nothing."""
    unavailable: str | None = None
    """Clients get this message while there is no address."""
    listed_if_set: tuple[VariableName, ...] = ()
    """Models are listed only if one of these variables is set. If none is named, they are always listed."""
    priced_as: str | None = None
    """Prices are those of this id in genai-prices. If it is None, they are found by the model's name alone."""

    base_url: str = ""
    """The provider has this address."""
    base_url_env: VariableName | None = None
    """This variable overrides `base_url`."""
    api_key_env: VariableName | tuple[VariableName, ...] = ()
    """This variable holds the key. Several names are synonyms."""
    key_pool: Annotated[tuple[VariableName, ...], Meta(max_length=MAX_POOL_KEYS)] = ()
    """The keys in these variables take turns. They replace the one in `api_key_env`."""
    set_aside_seconds: Positive = 900
    """A pool's refused key rests this long. So does one that is out of credit."""
    key_optional: bool = False
    """True allows calls with no key."""
    api_version_env: VariableName | None = None
    """This variable holds the API's version."""
    numbered: bool = False
    """True reads numbered address and key variables, called slots. They are NAME_0, NAME_1 and so on."""
    slots: dict[str, int] = {}
    """This maps patterns of models to slots. Other models use the remaining slots."""
    paths: dict[str, str] = {}
    """This maps other protocols to their paths on the host. They serve the models whose profile needs them."""
    ca_bundle: str | None = None
    """This file or folder has a private authority's certificates."""

    command: tuple[str, ...] = ()
    """Hobgate starts this program on first use. `{port}` in it, in `env` and in `base_url` stands for a free port."""
    env: dict[VariableName, str] = {}
    """The program gets these variables. `${NAME}` in a value stands for one of Hobgate's own."""
    cwd: str = "."
    """The program runs in this folder. It is relative to that of the configuration file."""
    models: tuple[str, ...] = ()
    """These are listed as the program's models. Listing them does not start it."""
    ready_path: Annotated[str, Meta(pattern="^/($|[^/])")] | None = None
    """The program is ready once this path answers. With None, its `/health` or its list of models tells."""
    start_timeout: Positive = 600
    """The program may take this long to start."""
    stop_after_idle: Annotated[float, Meta(gt=0)] = 900
    """An unused program is stopped after this long. With `inf`, it runs as long as Hobgate does."""

    connect_timeout: Positive = 10
    """Connecting may take this long."""
    first_token_timeout: Positive = 600
    """The first token may take this long. So may all of a reply that does not stream."""
    idle_timeout: Positive = 300
    """A stream may then be silent this long."""
    total_timeout: Positive | None = None
    """A whole call may take this long, by default at least two hours. See `max_call_seconds`."""
    timeout_env: VariableName | None = None
    """This variable overrides `first_token_timeout` and `idle_timeout`."""
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    """A failed call is retried this often."""
    max_retry_wait: Positive = 5
    """A longer `Retry-After` goes to the client."""
    cooldown_seconds: Positive = 5
    """A failing model is tried last for this long."""
    max_concurrency: Annotated[int, Meta(ge=1)] = DEFAULT_CONCURRENCY
    """This many calls run at once."""
    max_queue: Annotated[int, Meta(ge=0)] = 256
    """This many more may wait."""
    queue_timeout: Positive = 120
    """Each may wait this long."""

    like: str | None = None
    """The models get this built-in provider's quirks. With None, a well-known `command` chooses one."""
    tools: Literal["native", "prompted"] | None = None
    """This is short for `profile.tools`."""
    repair_tools: bool | None = None
    """This is short for `profile.repair_tools`."""
    profile: dict[str, Any] = {}
    """These profile keys hold for all of the provider's models."""

    @property
    def max_call_seconds(self) -> float:
        """Return `total_timeout`. Its default grows with the other two timeouts, so that it never cuts them short."""
        return self.total_timeout or max(DEFAULT_TOTAL_TIMEOUT_SECONDS, self.first_token_timeout + self.idle_timeout)

    @property
    def single_key_variables(self) -> tuple[str, ...]:
        """Return the names in `api_key_env`, which are synonyms for one key, whether the row gives one or several."""
        return (self.api_key_env,) if isinstance(self.api_key_env, str) else self.api_key_env

    @property
    def key_variables(self) -> tuple[str, ...]:
        """Return the name of every variable that may hold one of the provider's keys."""
        return (*self.single_key_variables, *self.key_pool)


def read_row(table: Table, base: ProviderRow | None, protocols: Collection[str]) -> ProviderRow:
    """Return the `base` row of the same prefix with the keys of `table` set. Raise `ConfigError` for a mistake."""
    base = base or ProviderRow()
    if isinstance(table.values.get("command"), str):
        raise table.error("command", f"Expected a list, since no shell reads it, such as {_COMMAND_EXAMPLE}.")
    fields = table.fields(ProviderRow)
    profile = base.profile | read_profile_fields(table.table("profile"), protocols)
    for shorthand in ("tools", "repair_tools"):
        if shorthand in fields:
            profile[shorthand] = fields[shorthand]
    fields["profile"] = profile
    row = replace(base, **fields)
    _check_command(row, table)
    _check_row(row, table, protocols)
    _check_key_pool(row, table)
    if row.command:
        # A built-in row's variable names a server that runs already, and not the one that the command starts.
        row = replace(row, base_url_env=None)
    if "command" in fields and "first_token_timeout" not in fields:
        row = replace(row, first_token_timeout=row.first_token_timeout + row.start_timeout)
    return row


def inherit_quirks(row: ProviderRow, table: Table, known_rows: Mapping[str, ProviderRow]) -> ProviderRow:
    """Return the row with the profile of the known row that it is `like`, or whose program its command runs."""
    like = row.like
    if like is None:
        like = find_built_in_prefix(row.command)
        if like is None or known_rows[like].protocol != row.protocol:
            return row
    if like not in known_rows:
        raise table.error("like", f"Expected a built-in prefix, such as llamacpp.{did_you_mean(like, known_rows)}")
    return replace(row, like=like, profile=known_rows[like].profile | row.profile)


def is_address(text: str) -> bool:
    """Return whether the text is an HTTP or HTTPS URL with a host, and with a valid port if it has one."""
    try:
        url = urlsplit(text)
        port = url.port
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and port != 0 and " " not in url.netloc


def with_any_port(address: str) -> str:
    """Return a valid address in place of one whose port is chosen only when its server starts."""
    return address.replace(PORT_PLACEHOLDER, "1")


def has_loopback_address(row: ProviderRow) -> bool:
    """Return whether the row's own `base_url` leads to this machine."""
    return is_loopback(urlsplit(with_any_port(row.base_url)).hostname or "")


def _check_command(row: ProviderRow, table: Table) -> None:
    """Raise `ConfigError` unless the row's command, its address and the keys that go with them fit together."""
    if not row.command:
        if "command" in table.values:
            raise table.error("command", f"Expected a program and its arguments, such as {_COMMAND_EXAMPLE}.")
        if PORT_PLACEHOLDER in row.base_url:
            raise table.error("base_url", f"Only a row with a `command` can have {PORT_PLACEHOLDER}.")
        for key in _KEYS_THAT_NEED_A_COMMAND:
            if key in table.values:
                raise table.error(key, "Only a row with a `command` can have this key.")
        return
    if row.protocol in ("local", "windows-ai"):
        raise table.error("command", f"The protocol '{row.protocol}' speaks to no server. Give the command a new row.")
    if "base_url_env" in table.values:
        raise table.error("base_url_env", "A row with a `command` takes its address from `base_url` alone.")
    _check_command_address(row, table)


def _check_command_address(row: ProviderRow, table: Table) -> None:
    """Raise `ConfigError` unless `base_url` can lead to the server that the row's command starts."""
    expected_address = f"Expected the address of the command's server, such as {_COMMAND_ADDRESS_EXAMPLE}."
    if not is_address(with_any_port(row.base_url)):
        raise table.error("base_url", expected_address)
    is_told_port = any(PORT_PLACEHOLDER in text for text in (*row.command, *row.env.values()))
    if is_told_port and not urlsplit(row.base_url).netloc.endswith(f":{PORT_PLACEHOLDER}"):
        raise table.error("base_url", f"It lacks the command's {PORT_PLACEHOLDER}. {expected_address}")
    if PORT_PLACEHOLDER in row.base_url and not is_told_port:
        advice = f"Add {PORT_PLACEHOLDER} to it or to `env`, as in {_COMMAND_EXAMPLE}."
        raise table.error("command", f"The server is not told which port `base_url` will have. {advice}")
    if row.remote is False and not has_loopback_address(row):
        raise table.error("remote", "A row with a `command` is local only if its address is loopback, as 127.0.0.1 is.")


def _check_key_pool(row: ProviderRow, table: Table) -> None:
    """Raise `ConfigError` unless the row's `key_pool` can be used. No message quotes an entry, which may be a key."""
    if not row.key_pool:
        return
    if any(_RANDOM_RUN.search(name) and not name.isalpha() and not name.isupper() for name in row.key_pool):
        raise table.error("key_pool", "An entry looks like a key. Put each key in a variable, and list their names.")
    if len(set(row.key_pool)) < len(row.key_pool):
        raise table.error("key_pool", "It names a variable twice. Give each key a variable of its own.")
    if row.command or row.protocol in ("local", "windows-ai"):
        raise table.error("key_pool", "Hobgate runs this provider's models itself, so there are no keys to pool.")


def _check_row(row: ProviderRow, table: Table, protocols: Collection[str]) -> None:
    """Raise `ConfigError` if the row's protocol is unknown, or if its address is missing or malformed."""
    if row.protocol not in protocols:
        hint = did_you_mean(row.protocol, protocols)
        raise table.error("protocol", f"Unknown protocol.{hint} Known: {', '.join(sorted(protocols))}.")
    if row.protocol in _PROTOCOLS_THAT_NEED_AN_ADDRESS and not (row.base_url or row.base_url_env or row.unavailable):
        raise table.error("base_url", f"A new provider needs one. {INVALID_ADDRESS_MESSAGE}")
    if row.base_url and not is_address(with_any_port(row.base_url)):
        raise table.error("base_url", INVALID_ADDRESS_MESSAGE)
