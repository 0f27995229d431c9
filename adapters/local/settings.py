"""The variables that say how local models run."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta

from adapters.errors import invalid_input
from bridges.onnx.options import Options


class LocalSettings(Options, frozen=True):
    """Each field is set by `HOBGATE_` and its name in capitals."""

    idle_seconds: Annotated[float, Meta(gt=0)] = 900


def read_settings(variables: Mapping[str, str]) -> LocalSettings:
    values = {}
    for field in msgspec.structs.fields(LocalSettings):
        if (name := f"HOBGATE_{field.name.upper()}") in variables:
            try:
                values[field.name] = msgspec.convert(variables[name], field.type, strict=False)
            except msgspec.ValidationError as error:
                raise invalid_input(f"{name}: {error}.") from None
    return LocalSettings(**values)
