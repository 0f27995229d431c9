"""This module defines the settings of a model's worker. The server imports it, so it must stay light."""

from typing import Annotated

from msgspec import Meta, Struct


class Options(Struct, frozen=True):
    execution_provider: str | None = None
    """This is an onnxruntime-genai provider, such as `cuda` or `dml`. None leaves it to the model's folder."""
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None
    prompt_cache_mb: Annotated[int, Meta(ge=0)] | None = None
    speculation: bool = True
