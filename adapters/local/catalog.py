"""The models that Hobgate knows how to install."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CatalogEntry:
    repository: str
    revision: str
    download_mb: int
    temperature: float
    """Used when the client sends none."""


DEFAULT_MODEL = "smollm2-360m"
CATALOG = {
    "smollm2-360m": CatalogEntry(
        repository="HuggingFaceTB/SmolLM2-360M-Instruct",
        revision="a10cc1512eabd3dde888204e902eca88bddb4951",
        download_mb=726,
        # Even at the model card's 0.2, it declines to name the capital of France about one time in eight.
        temperature=0,
    ),
}
