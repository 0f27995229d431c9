"""This module defines the `[agent]` table of the configuration. The server imports it at start, so keep it light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]

EMBEDDING_MODEL = "local:minilm"
LOCAL_VISION_MODEL = "local:smolvlm-256m"


class AgentSettings(Struct, frozen=True):
    """This class holds the settings that apply to every run and every tool."""

    trusted_domains: tuple[str, ...] = ()
    """The domains that tools may reach without approval, with their subdomains."""
    approved_tools: tuple[str, ...] = ()
    """The glob patterns of the tools that run without approval."""
    max_steps: Count = 1000
    """The highest number of steps that a request may ask for."""
    max_seconds: Annotated[float, Meta(gt=0)] = 3600
    max_tokens: Count = 5_000_000
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"] = "auto"
    sandbox_memory_mb: Count = 2048
    sandbox_readable: tuple[str, ...] = ()
    """Further folders that code in the sandbox may read."""
    mcp_file: str | None = None
    vision_model: str | None = None
    """The model that describes images and reads scans. If it is None, the run's own model does."""
    speech_model: str = "local:whisper-tiny"
    image_model: str | None = None
    searxng_url: str | None = None
    browser: str | None = None
    """Chromium's path, or `none` for plain requests. If it is None, an installed browser is looked for."""
    skills: Literal["learn", "use", "off"] = "learn"
    skills_dir: str | None = None
