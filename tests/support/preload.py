"""The process that servers are forked from imports this module, to do once what each of them would do at its start."""

import gc
from importlib import import_module
from importlib.metadata import entry_points

from gateway.api.app import _create_fastapi_app

MODULES = [
    "gateway.cli.commands",
    "gateway.service.background_services",
    "agent.mcp.connection",
    "adapters.openai.adapter",
    "adapters.anthropic.adapter",
    "adapters.anthropic.listing",
    "adapters.gemini.adapter",
    "adapters.responses.adapter",
    "alembic.command",
    "genai_prices.data",
    "sqlalchemy.dialects.sqlite",
    "uvloop",
    *(point.module for point in entry_points(group="hobgate.tools")),
]

for name in MODULES:
    import_module(name)
_create_fastapi_app({})  # The routers keep part of the work that FastAPI does to include them.
gc.freeze()  # A collection in a fork would otherwise copy every page of this process.
