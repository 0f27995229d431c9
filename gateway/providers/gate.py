"""Decides which remote providers may be sent a prompt."""

from collections.abc import Collection

from adapters.errors import ErrorCode, GatewayError
from gateway.providers.provider import Provider


class Refused(GatewayError):
    """A target that was not tried."""


class GateClosed(Refused):
    def __init__(self, prefix: str) -> None:
        super().__init__(
            ErrorCode.PERMISSION_DENIED,
            "This model is remote and the gate is shut, so nothing was sent. To open it, restart Hobgate with "
            f"HOBGATE_ALLOW_REMOTE={prefix} for this provider, or for all with --allow-remote, "
            "HOBGATE_ALLOW_REMOTE=1 or PROMPTEVAL_ALLOW_REMOTE=1.",
            param="model",
        )


class RemotePolicy:
    def __init__(self, allow_remote: bool | Collection[str]) -> None:
        self.open_for_all = allow_remote is True
        names = () if isinstance(allow_remote, bool) else allow_remote
        self.open_for = frozenset(name.lower().removesuffix(":") for name in names)

    def allows(self, provider: Provider, model: str = "") -> bool:
        return provider.is_unavailable or not provider.is_remote(model) or self.is_open_for(provider)

    def is_open_for(self, provider: Provider) -> bool:
        if self.open_for_all:
            return True
        return any(name.lower() in self.open_for for name in (provider.prefix, *provider.row.also))

    def check(self, provider: Provider, model: str = "") -> None:
        if not self.allows(provider, model):
            raise GateClosed(provider.prefix)

    def __str__(self) -> str:
        if self.open_for_all:
            return "open"
        return f"open for {', '.join(sorted(self.open_for))}" if self.open_for else "shut"
