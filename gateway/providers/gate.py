"""This module decides which remote providers may be sent a prompt."""

from collections.abc import Collection
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError
from gateway.providers.provider import Provider

MAY_BE_REMOTE = "may_be_remote"
"""An error of this type says that a request with `must_stay_local` was held back. It never reaches a client."""


class Refused(GatewayError):
    """The gate or the caller's key refused a target, so nothing was sent to it."""


class GateClosed(Refused):
    """A remote model was refused because the gate is shut for its provider."""

    def __init__(self, prefix: str, env_file: Path) -> None:
        super().__init__(
            ErrorCode.PERMISSION_DENIED,
            "This model is remote and the gate is shut, so nothing was sent. To open it for this provider, put "
            f"HOBGATE_ALLOW_REMOTE={prefix} in {env_file}, which is reloaded when you save it. To open it for "
            "all, start Hobgate with --allow-remote, HOBGATE_ALLOW_REMOTE=1 or PROMPTEVAL_ALLOW_REMOTE=1.",
            param="model",
        )


class RemotePolicy:
    """This class says for which providers the gate is open. By default it is shut for all."""

    def __init__(self, allow_remote: bool | Collection[str], env_file: Path) -> None:
        """`allow_remote` is True to open the gate for all providers, or else the prefixes to open it for."""
        self.env_file = env_file
        """A refusal names this file as the place to open the gate."""
        self.open_for_all = allow_remote is True
        prefixes = () if isinstance(allow_remote, bool) else allow_remote
        self.open_for = frozenset(prefix.lower().removesuffix(":") for prefix in prefixes)

    def allows(self, provider: Provider, model: str = "") -> bool:
        """Return whether the gate lets a request through to the model, or with no `model` to the provider."""
        if provider.is_unavailable:
            return True  # Nothing can be sent to it, and its own error helps more than the gate's would.
        return not provider.is_remote(model) or self.is_open_for(provider)

    def is_open_for(self, provider: Provider) -> bool:
        """Return whether the gate is open for all, for the provider's prefix, or for one of its synonyms."""
        if self.open_for_all:
            return True
        return any(prefix.lower() in self.open_for for prefix in (provider.prefix, *provider.row.also))

    def check(self, provider: Provider, model: str = "") -> None:
        """Raise `GateClosed` unless the gate lets the request through."""
        if not self.allows(provider, model):
            raise GateClosed(provider.prefix, self.env_file)

    def __str__(self) -> str:
        if self.open_for_all:
            return "open"
        if self.open_for:
            return f"open for {', '.join(sorted(self.open_for))}"
        return "shut"
