"""This module defines the row of data that describes a provider, and reads one from a table of settings."""

from collections.abc import Collection
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from gateway.config.settings import Positive
from gateway.config.suggest import did_you_mean
from gateway.config.tables import Table
from gateway.providers.profiles import read_profile_fields

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
INVALID_ADDRESS_MESSAGE = "Expected an address such as http://127.0.0.1:8000/v1."
_PROTOCOLS_THAT_NEED_AN_ADDRESS = ("openai", "responses", "anthropic", "gemini", "ollama", "azure")
DEFAULT_CONCURRENCY = 1024
DEFAULT_TOTAL_TIMEOUT_SECONDS = 7200
ServerKind = Literal["ollama", "hobgate", "litellm", "other"]


class ProviderRow(Struct, frozen=True, kw_only=True):
    """A row holds the keys of one `[providers.NAME]` table, whether it is built in, a plugin's or the user's."""

    protocol: str = "openai"
    title: str = ""
    also: tuple[str, ...] = ()
    """This lists other prefixes that mean the same provider."""
    bare_names: tuple[str, ...] = ()
    """A model whose name matches one of these patterns needs no prefix."""
    remote: bool | None = None
    """If this is None, the host in the address decides whether the provider is remote."""
    remote_models: tuple[str, ...] = ()
    """A model whose name matches one of these patterns is remote, since its local server passes its prompts on."""
    server: ServerKind | None = None
    """This names the program at a local address. With None it is identified, and with `other` it is asked nothing."""
    unavailable: str | None = None
    """A client gets this message for as long as the row has no address."""
    listed_if_set: tuple[VariableName, ...] = ()
    """If any variables are named, the provider is asked for its models only when one of them is set."""
    priced_as: str | None = None
    """This is the provider's id in genai-prices. If it is None, prices are found by the model's name alone."""

    base_url: str = ""
    base_url_env: VariableName | None = None
    """If this variable is set, it overrides `base_url`."""
    api_key_env: VariableName | tuple[VariableName, ...] = ()
    key_optional: bool = False
    api_version_env: VariableName | None = None
    numbered: bool = False
    """If this is true, the address and key variables may come in numbered slots, as NAME_0, NAME_1 and so on."""
    slots: dict[str, int] = {}
    """This maps patterns of model names to the slot that serves them. Other models use the remaining slots."""
    paths: dict[str, str] = {}
    """This maps another protocol to its path on the same host, for the models whose profile needs that protocol."""
    ca_bundle: str | None = None

    connect_timeout: Positive = 10
    first_token_timeout: Positive = 600
    """This bounds a stream's silence before its first token, or the wait for all of a reply that does not stream."""
    idle_timeout: Positive = 300
    total_timeout: Positive | None = None
    """This bounds the seconds of a whole call, however much the provider sends. See `max_call_seconds`."""
    timeout_env: VariableName | None = None
    """If this variable is set, it overrides both `first_token_timeout` and `idle_timeout`."""
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    max_retry_wait: Positive = 5
    """A `Retry-After` longer than this goes to the client instead."""
    cooldown_seconds: Positive = 5
    max_concurrency: Annotated[int, Meta(ge=1)] = DEFAULT_CONCURRENCY
    max_queue: Annotated[int, Meta(ge=0)] = 256
    queue_timeout: Positive = 120

    tools: Literal["native", "prompted"] | None = None
    repair_tools: bool | None = None
    """`tools` and `repair_tools` are short for the fields of `profile` that have the same names."""
    profile: dict[str, Any] = {}
    """This sets fields of `Profile` for every model of the provider."""

    @property
    def max_call_seconds(self) -> float:
        """Return `total_timeout`. Its default grows with the other two timeouts, so that it never cuts them short."""
        return self.total_timeout or max(DEFAULT_TOTAL_TIMEOUT_SECONDS, self.first_token_timeout + self.idle_timeout)

    @property
    def key_variables(self) -> tuple[str, ...]:
        """Return the names of the variables that may hold the key, whether the row gives one or several."""
        return (self.api_key_env,) if isinstance(self.api_key_env, str) else self.api_key_env


def read_row(table: Table, base: ProviderRow | None, protocols: Collection[str]) -> ProviderRow:
    """Return the `base` row of the same prefix with the keys of `table` set. Raise `ConfigError` for a mistake."""
    base = base or ProviderRow()
    fields = table.fields(ProviderRow)
    profile = base.profile | read_profile_fields(table.table("profile"), protocols)
    for shorthand in ("tools", "repair_tools"):
        if shorthand in fields:
            profile[shorthand] = fields[shorthand]
    fields["profile"] = profile
    row = replace(base, **fields)
    _check_row(row, table, protocols)
    return row


def is_address(text: str) -> bool:
    """Return whether the text is an HTTP or HTTPS URL with a host, and with a valid port if it has one."""
    try:
        url = urlsplit(text)
        port = url.port
    except ValueError:
        return False
    return url.scheme in ("http", "https") and bool(url.hostname) and port != 0 and " " not in url.netloc


def _check_row(row: ProviderRow, table: Table, protocols: Collection[str]) -> None:
    """Raise `ConfigError` if the row's protocol is unknown, or if its address is missing or malformed."""
    if row.protocol not in protocols:
        hint = did_you_mean(row.protocol, protocols)
        raise table.error("protocol", f"Unknown protocol.{hint} Known: {', '.join(sorted(protocols))}.")
    if row.protocol in _PROTOCOLS_THAT_NEED_AN_ADDRESS and not (row.base_url or row.base_url_env or row.unavailable):
        raise table.error("base_url", f"A new provider needs one. {INVALID_ADDRESS_MESSAGE}")
    if row.base_url and not is_address(row.base_url):
        raise table.error("base_url", INVALID_ADDRESS_MESSAGE)
