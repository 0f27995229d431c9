"""How a worker runs its model. The server imports this: keep it light."""

from typing import Annotated

from msgspec import Meta, Struct


class Options(Struct, frozen=True):
    execution_provider: str | None = None
    """One of onnxruntime-genai's, such as `cuda` or `dml`. None leaves it to the model's folder."""
    threads: Annotated[int, Meta(ge=1, le=256)] | None = None
    prompt_cache_mb: Annotated[int, Meta(ge=0)] | None = None
    speculation: bool = True
