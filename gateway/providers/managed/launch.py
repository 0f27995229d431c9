"""This module tells whether two rows would start the same server."""

from typing import NamedTuple

from gateway.providers.provider import Provider


class Launch(NamedTuple):
    """This holds all that a server is started with. Two rows whose launches are equal can use the same server."""

    prefix: str
    base_url: str
    command_digest: str
    environment: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, provider: Provider) -> "Launch":
        command = provider.command
        assert command
        environment = frozenset(command.environment_for(port="").items())
        return cls(provider.prefix, provider.row.base_url, command.digest, environment)
