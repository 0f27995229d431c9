"""The data that describes a provider."""

from collections.abc import Collection
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from gateway.config.settings import Positive
from gateway.config.suggest import did_you_mean
from gateway.config.tables import Table
from gateway.providers.profiles import profile_fields

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
NOT_AN_ADDRESS = "Expected an address such as http://127.0.0.1:8000/v1."
_NEED_AN_ADDRESS = ("openai", "responses", "anthropic", "gemini", "ollama", "azure")
DEFAULT_CONCURRENCY = 1024
ServerKind = Literal["ollama", "hobgate", "litellm", "other"]


class ProviderRow(Struct, frozen=True, kw_only=True):
    protocol: str = "openai"
    title: str = ""
    also: tuple[str, ...] = ()
    """Other prefixes that mean the same provider."""
    bare_names: tuple[str, ...] = ()
    """Patterns of model names that need no prefix."""
    remote: bool | None = None
    """None leaves it to the host of the address."""
    remote_models: tuple[str, ...] = ()
    """Patterns of model names whose prompts a local server passes on to a cloud."""
    server: ServerKind | None = None
    """The program at a local address, which is asked what it passes on. None finds out, and `other` asks nothing."""
    unavailable: str | None = None
    """What to tell a client, for as long as the row has no address."""
    listed_if_set: tuple[VariableName, ...] = ()
    """If any variables are named, the provider is asked for its models only when one of them is set."""
    priced_as: str | None = None
    """The provider's id in genai-prices. None goes by the model's name."""

    base_url: str = ""
    base_url_env: VariableName | None = None
    """A variable that beats `base_url`."""
    api_key_env: VariableName | tuple[VariableName, ...] = ()
    key_optional: bool = False
    api_version_env: VariableName | None = None
    numbered: bool = False
    """Whether the address and key variables come in slots, as NAME_0, NAME_1 and so on."""
    slots: dict[str, int] = {}
    """Patterns of model names, and the slot that serves them. Other models use the slots that are not named here."""
    paths: dict[str, str] = {}
    """Where on the same host another protocol is served, for models whose profile needs it."""
    ca_bundle: str | None = None

    connect_timeout: Positive = 10
    first_token_timeout: Positive = 600
    """Seconds until the first token of a stream, or until the whole of a reply that does not stream."""
    idle_timeout: Positive = 300
    timeout_env: VariableName | None = None
    """A variable that beats both `first_token_timeout` and `idle_timeout`."""
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    max_retry_wait: Positive = 5
    """A `Retry-After` longer than this goes to the client instead."""
    cooldown_seconds: Positive = 5
    max_concurrency: Annotated[int, Meta(ge=1)] = DEFAULT_CONCURRENCY
    max_queue: Annotated[int, Meta(ge=0)] = 256
    queue_timeout: Positive = 120

    tools: Literal["native", "prompted"] | None = None
    repair_tools: bool | None = None
    """Each is short for the same field of `profile`."""
    profile: dict[str, Any] = {}
    """Fields of `Profile` that hold for every model here."""

    @property
    def key_variables(self) -> tuple[str, ...]:
        return (self.api_key_env,) if isinstance(self.api_key_env, str) else self.api_key_env


def read_row(table: Table, earlier: ProviderRow | None, protocols: Collection[str]) -> ProviderRow:
    """The row in `table`, over the `earlier` one of the same prefix. Raises `ConfigError`."""
    row = earlier or ProviderRow()
    fields = table.fields(ProviderRow) | {"profile": row.profile | profile_fields(table.table("profile"), protocols)}
    fields["profile"] |= {name: fields[name] for name in ("tools", "repair_tools") if name in fields}
    row = replace(row, **fields)
    if row.protocol not in protocols:
        known = f"Known: {', '.join(sorted(protocols))}."
        raise table.error("protocol", f"Unknown protocol.{did_you_mean(row.protocol, protocols)} {known}")
    if row.protocol in _NEED_AN_ADDRESS and not (row.base_url or row.base_url_env or row.unavailable):
        raise table.error("base_url", f"A new provider needs one. {NOT_AN_ADDRESS}")
    if row.base_url and not is_address(row.base_url):
        raise table.error("base_url", NOT_AN_ADDRESS)
    return row


def is_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and " " not in url.netloc
    except ValueError:
        return False
