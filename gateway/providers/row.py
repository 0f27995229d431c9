"""The data that describes a provider."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from gateway.config.settings import Positive

VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Row(Struct, frozen=True, kw_only=True):
    protocol: str = "openai"
    title: str = ""
    base_url: str = ""
    base_url_env: VariableName | None = None
    """A variable that beats `base_url`."""
    api_key_env: VariableName | tuple[VariableName, ...] = ()
    """Where the key is. If any is named, one of them must be set."""
    remote: bool | None = None
    """None leaves it to the host of the address."""
    tools: Literal["native"] = "native"
    bare_names: tuple[str, ...] = ()
    """Patterns of model names that need no prefix."""
    ca_bundle: str | None = None
    connect_timeout: Positive = 10
    first_token_timeout: Positive = 600
    """Seconds until the first token of a stream, or until the whole of a reply that does not stream."""
    idle_timeout: Positive = 300
    timeout_env: VariableName | None = None
    """A variable that beats both `first_token_timeout` and `idle_timeout`."""
    profile: dict[str, Any] = {}
    """Fields of `Profile` that hold for every model here."""

    @property
    def key_variables(self) -> tuple[str, ...]:
        return (self.api_key_env,) if isinstance(self.api_key_env, str) else self.api_key_env
