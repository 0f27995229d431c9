"""This module defines the settings of a model's worker. The server imports it, so it must stay light."""

from typing import Annotated

from msgspec import Meta, Struct


class Options(Struct, frozen=True):
    execution_provider: str | None = None
    """Local models run on this device, such as `cuda` or `dml`. None leaves it to the model's folder."""
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None
    """A local model uses this many threads. None goes by the processors that are available."""
    prompt_cache_mb: Annotated[int, Meta(ge=0)] | None = None
    """Ended conversations may keep this much memory. None means half the weights' size, or 256 MB if that is more."""
    speculation: bool = True
    """False turns speculative decoding off."""
