"""This module merges the environment, the env file and the defaults into one set of variables."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from adapters.variables import InvalidVariable, parse_variable
from gateway.config.files import ConfigError


class Variables(Mapping[str, str]):
    """This mapping gives each variable's value from the strongest source that sets it.

    An empty variable counts as unset, since Compose and CI systems pass unset ones that way.
    """

    def __init__(self, layers: Mapping[str, Mapping[str, str]]) -> None:
        """`layers` maps a description of each source to its variables, with the strongest source first."""
        self._layers = {source: _without_empty_values(layer) for source, layer in layers.items()}
        self._values: dict[str, str] = {}
        for layer in reversed(self._layers.values()):
            self._values.update(layer)

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def find_synonyms(self, *synonyms: str) -> list[str]:
        """Return those of several names for one setting that are set in the strongest source that has any of them."""
        for layer in self._layers.values():
            names = [name for name in synonyms if name in layer]
            if names:
                return names
        return []

    def list_overridden(self, source: str) -> list[str]:
        """Return the variables that `source` sets, and to which a stronger source gives another value."""
        return [name for name, value in self._layers.get(source, {}).items() if value != self._values[name]]

    def with_values_of(self, other: "Variables", names: Collection[str]) -> "Variables":
        """Return a copy in which the named variables are as in `other`: set to its values, or unset."""
        layers = {}
        for source, layer in self._layers.items():
            layers[source] = {name: value for name, value in layer.items() if name not in names}
        layers["the settings at the start"] = {name: other[name] for name in names if name in other}
        return Variables(layers)

    def parse(self, name: str, value_type: Any) -> Any:
        """Return a variable as a value of the given type, or raise `ConfigError`."""
        try:
            return parse_variable(name, self[name], value_type)
        except InvalidVariable as error:
            raise self.error(name, error.problem) from error

    def error(self, name: str, problem: str) -> ConfigError:
        """Return an error that names the variable and the source that set it."""
        source = next(source for source, layer in self._layers.items() if name in layer)
        return ConfigError(f"{name} in {source}: {problem}")


def server_address(text: str) -> str:
    """Return the root URL of a Hobgate, whose address people write with or without its scheme and its /v1."""
    url = text if "://" in text else f"http://{text}"
    return url.rstrip("/").removesuffix("/v1")


def _without_empty_values(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value.strip() for name, value in variables.items() if value.strip()}
