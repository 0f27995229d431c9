"""This module defines the `[agent]` table of the configuration. The server imports it at start, so keep it light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]

EMBEDDING_MODEL = "local:minilm"
LOCAL_VISION_MODEL = "local:smolvlm-256m"


class AgentSettings(Struct, frozen=True):
    """This class holds the settings that apply to every run and every tool."""

    trusted_domains: tuple[str, ...] = ()
    """Tools reach these domains without approval. Their subdomains count too."""
    approved_tools: tuple[str, ...] = ()
    """Tools that match these patterns need no approval."""
    max_steps: Count = 1000
    """A run may ask for this many steps."""
    max_seconds: Annotated[float, Meta(gt=0)] = 3600
    """A run may last this long."""
    max_tokens: Count = 5_000_000
    """A run may use this many tokens."""
    sandbox: Literal["auto", "bubblewrap", "landlock", "seatbelt", "none"] = "auto"
    """Code runs in this sandbox."""
    sandbox_memory_mb: Count = 2048
    """Code may use this much memory."""
    sandbox_readable: tuple[str, ...] = ()
    """Code may read these folders too."""
    mcp_file: str | None = None
    """This file lists MCP servers, in place of `mcp.json` in the home folder."""
    vision_model: str | None = None
    """This model reads images, in place of the run's own."""
    speech_model: str = "local:whisper-tiny"
    """This model transcribes."""
    image_model: str | None = None
    """This model makes images."""
    searxng_url: str | None = None
    """Web searches go to this SearXNG server."""
    browser: str | None = None
    """This is Chromium's path, or `none` for plain requests. If it is None, an installed browser is looked for."""
    skills: Literal["learn", "use", "off"] = "learn"
    """Runs learn skills, only use them, or ignore them."""
    skills_dir: str | None = None
    """Skills are kept here, in place of the home folder."""
    voice_model: str = "local:piper-ljspeech"
    """This model reads text aloud."""
