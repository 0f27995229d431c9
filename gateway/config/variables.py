"""The environment over the env file."""

from collections.abc import Iterator, Mapping
from typing import Any, get_origin

import msgspec

from gateway.config.files import ConfigError

TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)


class Variables(Mapping[str, str]):
    """An empty variable counts as unset, since Compose and CI systems pass unset ones that way."""

    def __init__(self, layers: Mapping[str, Mapping[str, str]]) -> None:
        """`layers` maps a description of each source to its variables, strongest first."""
        self._layers = {
            source: {name: value.strip() for name, value in layer.items() if value.strip()}
            for source, layer in layers.items()
        }
        self._values = {name: value for layer in reversed(self._layers.values()) for name, value in layer.items()}

    def __getitem__(self, name: str) -> str:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def among(self, *synonyms: str) -> list[str]:
        """Those of `synonyms` that are set in the strongest source that has any of them."""
        found = ([name for name in synonyms if name in layer] for layer in self._layers.values())
        return next(filter(None, found), [])

    def parse(self, name: str, kind: Any) -> Any:
        """The variable as a `kind`. A list is written with commas."""
        text = self[name]
        if kind is bool and text.lower() not in TRUTH:
            raise self.error(name, "Expected 1 or 0.")
        value = TRUTH[text.lower()] if kind is bool else split_list(text) if get_origin(kind) is tuple else text
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            raise self.error(name, f"{error}.") from error

    def error(self, name: str, problem: str) -> ConfigError:
        source = next(source for source, layer in self._layers.items() if name in layer)
        return ConfigError(f"{name} in {source}: {problem}")


def split_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def server_address(given: str) -> str:
    """Of a Hobgate, as people write it: with or without its scheme, and with or without /v1."""
    return (given if "://" in given else f"http://{given}").rstrip("/").removesuffix("/v1")
