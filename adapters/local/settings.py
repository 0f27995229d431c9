"""This module reads the variables that say how local models run."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from adapters.errors import invalid_input
from adapters.variables import InvalidVariable, from_variables
from bridges.onnx.options import Options


class LocalSettings(Options, frozen=True):
    """Each field is set by `HOBGATE_` and its name in capitals."""

    idle_seconds: Annotated[float, Meta(gt=0)] = 900
    """An unused local model is unloaded after this long."""


def read_settings(variables: Mapping[str, str]) -> LocalSettings:
    """Return the settings that the variables give, or raise `GatewayError` for a value that does not fit."""
    try:
        return LocalSettings(**from_variables(LocalSettings, "HOBGATE_", variables))
    except InvalidVariable as error:
        raise invalid_input(str(error)) from None
