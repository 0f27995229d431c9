"""The `[agent]` table. The server imports this at start: keep it light."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]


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
