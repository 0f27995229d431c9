"""The `[agent]` table. The server imports this at start: keep it light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]

EMBEDDING_MODEL = "local:minilm"


class AgentSettings(Struct, frozen=True):
    trusted_domains: tuple[str, ...] = ()
    approved_tools: tuple[str, ...] = ()
    """Patterns of tools that run without asking."""
    max_steps: Count = 1000
    """The most that a request may ask for."""
    max_seconds: Annotated[float, Meta(gt=0)] = 3600
    max_tokens: Count = 5_000_000
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"] = "auto"
    sandbox_memory_mb: Count = 2048
    sandbox_readable: tuple[str, ...] = ()
    """Further folders that code may read."""
    mcp_file: str | None = None
    vision_model: str | None = None
    """Describes images and reads scans. None uses the run's own model."""
    speech_model: str = "local:whisper-tiny"
    image_model: str | None = None
    searxng_url: str | None = None
    browser: str | None = None
    """Chromium's path, or `none` for plain requests. None looks for one."""
    skills: Literal["learn", "use", "off"] = "learn"
    skills_dir: str | None = None
